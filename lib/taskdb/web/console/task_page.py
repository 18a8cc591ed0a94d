"""One task's page."""

import re
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from taskdb.client import Client
from taskdb.errors import Forbidden, TaskDBError
from taskdb.receipts import canonical, verify_receipt
from taskdb.types import TaskDetail
from taskdb.web import api_files
from taskdb.web.console.cards import decision_parts
from taskdb.web.console.graph import MOST_ROWS, draw
from taskdb.web.console.log import stretch_of
from taskdb.web.rendering import page
from taskdb.web.site import client_of
from taskdb.wording.related import more_words

router = APIRouter()
router.get("/tasks/{id}/artifacts/{cid}")(api_files.download_artifact)

MOST_RELATED = 20
_MORE_TASKS = "more tasks must be completed"
# The reasons of `blocked_by` that the page shows in a place of their own.
_SHOWN_ELSEWHERE = re.compile(
    rf"task \w+ must be completed|{_MORE_TASKS}|(it|its story) is deferred|it is held|the owner must answer"
)


@router.get("/tasks/{task_id}")
def task(request: Request, task_id: str, all: bool = False, slices: int | None = None) -> Response:
    client = client_of(request)
    shown = client.show(task_id, all=all)
    skipped = max((shown["attempt"] or 0) - (100 if all else 5), 0)
    return page(
        request,
        "task",
        task=shown,
        order=shown["terms"] and client.order(shown["id"]),
        attempts=client.attempts(shown["id"], limit=100, after=str(skipped))["items"] if shown["attempt"] else [],
        log=stretch_of(client, shown["id"]),
        only=None,
        from_start=False,
        graph=shown["slices"] and draw(client.graph(shown["id"]), slices and max(slices, 0)),
        page_size=MOST_ROWS,
        blockers=_blockers(shown),
        most_related=None if all else MOST_RELATED,
        more={key: not all and more_words(shown, key, MOST_RELATED) for key in ("depends_on", "blocks", "links")},
        artifacts=client.artifacts(shown["id"], limit=200, all=all),
        **decision_parts(client, shown, request.state.agent["name"]),
        aftermath=_aftermath(request),
        **_receipt(client, shown),
    )


@router.get("/tasks/{task_id}/receipt")
def receipt(request: Request, task_id: str) -> Response:
    return api_files.download(canonical(_chain(client_of(request), task_id)), f"receipt-{task_id[:8]}.json")


def _aftermath(request: Request) -> str:
    """What a cancel did to other tasks, from the counts that it redirected with."""
    labels = {"also": "Also cancelled", "unblocked": "No longer blocked", "stuck": "Stuck behind a cancelled task"}
    counts = {label: request.query_params.get(name, "")[:10] for name, label in labels.items()}
    return " ".join(f"{label}: {int(count):,}." for label, count in counts.items() if count.isdecimal())


def _blockers(task: TaskDetail) -> dict[str, Any]:
    """The store says which tasks hold it up, since the reader may not see their status. Those have no title either."""
    waits = {reason.split()[1] for reason in task["blocked_by"] if reason.startswith("task ")}
    return {
        "tasks": [other for other in task["depends_on"] if other["id"][:8] in waits],
        "is_cut": any(reason.startswith(_MORE_TASKS) for reason in task["blocked_by"]),
        "others": [reason for reason in task["blocked_by"] if not _SHOWN_ELSEWHERE.match(reason)],
    }


def _chain(client: Client, task_id: str) -> dict[str, Any]:
    with suppress(Forbidden):
        return client.receipt(task_id, chain=True)
    return client.receipt(task_id)


def _receipt(client: Client, task: TaskDetail) -> dict[str, Any]:
    if not (task["terms"] and task["status"] == "completed"):
        return {"chain": None, "chain_problem": None}
    try:
        document = _chain(client, task["id"])
        keys = [key["public_key"] for key in client.call("receipt_key_list")["items"]]
        return {"chain": verify_receipt(document, keys), "chain_problem": None}
    except TaskDBError as error:
        return {"chain": None, "chain_problem": f"{error.message}. {error.hint}"}
