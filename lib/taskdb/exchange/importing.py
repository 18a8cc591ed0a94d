"""An import from start to end: read, repair, and send in batches inside one transaction."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import Any, Literal, TypedDict

from taskdb.client import Client
from taskdb.db import driver
from taskdb.db.database import statement_for
from taskdb.errors import Invalid
from taskdb.exchange.formats import IN_LOCAL_TIME, open_entries
from taskdb.exchange.formats.github import UNTRUSTED
from taskdb.exchange.head_start import read_and_send_ahead
from taskdb.exchange.node import Node
from taskdb.exchange.sending import send
from taskdb.exchange.staging import BATCH_TASKS, IN_REPO, Defaults, Staging
from taskdb.exchange.transaction import transaction
from taskdb.exchange.values import Conventions

_NOT_CREATED = {
    "differs": "It is already here, and stays as it is, although the file now says something else of it.",
    "gone": "Skipped, because it was here before and was pruned or is no longer yours.",
    "not_plain": "Skipped, because a copy of an order or a typed task would pass for the real one.",
}


class Repair(TypedDict):
    where: str
    # The task's id in the file.
    id: str | None
    message: str


class Imported(TypedDict):
    format: str
    dry_run: bool
    created: int
    existing: int
    skipped: int
    repairs: list[Repair]


def import_tasks(
    client: Client,
    path: str | os.PathLike[str],
    file_format: str | None = None,
    *,
    dry_run: bool = False,
    project: str | None = None,
    repo: str | None = None,
    default_repo: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    encoding: str | None = None,
    trust: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Imported:
    """Import a file, a Backlog.md folder or `-`, all or nothing. `progress` gets the tasks sent and their total.

    Tasks that name no repository get `repo`, or none if that is "". Without it they get `default_repo`, as with `add`,
    except those of our own export.
    """
    if date_order not in (None, "dmy", "mdy"):
        raise Invalid(f"unknown date order {date_order!r}", "Use dmy or mdy.")
    importer = client.whoami()["profile"]
    defaults = Defaults(project, default_repo if repo is None else repo or None, repo_for_exports=repo)
    shared = {"session": client.session, "default_repo": default_repo if repo is None else None}
    outcomes: Counter[str] = Counter()
    with (
        tempfile.TemporaryFile() as spool,
        open_entries(os.fspath(path), file_format, encoding, trust) as (file_format, entries),
        # A dry run does everything and takes it back, so it can't disagree with the real one.
        transaction(client, keep=not dry_run) as connection,
    ):
        conventions = Conventions(importer, date_order, in_utc=file_format not in IN_LOCAL_TIME)
        staging = Staging(spool, file_format, defaults, conventions)
        sent, unsent = read_and_send_ahead(connection, staging, entries, shared)
        staging.keep_former_keys(lambda keys: _known(connection, keys))
        for nodes, result in chain(sent, send(connection, staging.batches(unsent), shared)):
            _note_outcomes(nodes, result)
            outcomes.update(result["outcomes"])
            if progress:
                progress(outcomes.total(), len(staging.nodes))
        staging.check_namesakes()
        _send_links(connection, staging, client.session)
    found = [(node.where, node.ref, node.repairs) for node in staging.nodes if node.repairs]
    found += [(entry.where, entry.ref, entry.repairs) for entry in staging.left_out]
    if file_format == "github" and outcomes["created"] and not trust:
        found.append(("every issue", "", [UNTRUSTED]))
    return {
        "format": file_format,
        "dry_run": dry_run,
        "created": outcomes["created"],
        "existing": outcomes["existing"] + outcomes["differs"],
        "skipped": outcomes["gone"] + outcomes["not_plain"] + len(staging.left_out),
        "repairs": [
            {"where": where, "id": ref or None, "message": text} for where, ref, texts in found for text in texts
        ],
    }


def _note_outcomes(nodes: list[Node], result: dict[str, Any]) -> None:
    for repair in result["repairs"]:
        nodes[repair["entry"] - 1].repairs.append(repair["message"])
    for node, outcome in zip(nodes, result["outcomes"], strict=True):
        node.outcome = outcome
        if outcome != "created":
            node.repairs = [_NOT_CREATED[outcome]] if outcome in _NOT_CREATED else []


def _known(connection: driver.Connection, keys: list[str]) -> list[bool]:
    """Whether the store has or had each. An entry that is not plain makes no task, so this only asks."""
    args = {"tasks": [{"key": key, "lifecycle": "typed"} for key in keys]}
    outcomes = driver.run_on(connection, *statement_for("task_import", args, None))["outcomes"]
    return [outcome != "not_plain" for outcome in outcomes]


def _send_links(connection: driver.Connection, staging: Staging, session: str | None) -> None:
    links = list(staging.links())
    for start in range(0, len(links), BATCH_TASKS):
        batch = links[start : start + BATCH_TASKS]
        args = {"links": [link for _, link in batch], "session": session}
        for place in driver.run_on(connection, *statement_for("task_import", args, None))["lost_links"]:
            node, link = batch[place - 1]
            other = link["to"].partition(IN_REPO)[0]
            node.repairs.append(f"Dropped its link to {other[:80]!r}, which is no other task in this store.")
