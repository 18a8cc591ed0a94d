"""Options that the queue's commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from taskdb.cli.options import all_repos_option, comma_separated, given, key_option, repo_here, task_ids, together
from taskdb.cli.sections import option

if TYPE_CHECKING:
    from taskdb.client import Client

QUEUE = "For workers: a type, limits and inputs"


def json_value(_context: click.Context, parameter: click.Parameter, given: str | tuple[str, ...] | None) -> Any:
    """Inline, `@file`, or `-` for standard input."""
    if isinstance(given, tuple):
        return [json_value(_context, parameter, one) for one in given]
    if given is None:
        return None
    from taskdb.base.textfile import MAX_VALUE_BYTES, parse_json, read_json

    if given == "-" or given.startswith("@"):
        return read_json(given.removeprefix("@"), limit=MAX_VALUE_BYTES)
    return parse_json(given, parameter.opts[0], "Quote it for the shell, or pass @FILE, or - for standard input.")


def with_attachments(store: Client, options: dict[str, Any]) -> dict[str, Any]:
    """Stage each --attach, and add a reference that binds it."""
    for path in options.pop("attach"):
        from taskdb.cli.files import read_upload

        content, title, content_type = read_upload(path)
        staged = store.stage_artifact(content, content_type=content_type)
        options["references"].append({"artifact": {"cid": staged["cid"], "title": title}})
    return options


def claim_filters(options: dict[str, Any], names_a_task: bool = False) -> Any:
    all_repos = options.pop("all_repos") or names_a_task
    return given(options | {"repo": repo_here(options["repo"], all_repos)})


usage_option = click.option("--usage", metavar="JSON", callback=json_value, help="What it cost, such as token counts.")
lease_option = click.option("--lease", metavar="SECONDS", help="How long the claim lasts without a heartbeat.")
limit_options = together(
    option(QUEUE, "--max-attempts", metavar="N", help="How many claims it gets (typed: 1)."),
    option(QUEUE, "--dispatch-timeout", metavar="SECONDS", help="From a claim to its first heartbeat (typed: 300)."),
    option(QUEUE, "--running-timeout", metavar="SECONDS", help="The most that an attempt may run (typed: 7200)."),
    option(QUEUE, "--claim-within", metavar="SECONDS", help="It expires if nobody claims it by then (typed: 90d)."),
)
source_options = together(
    option(
        QUEUE,
        "--reference",
        "references",
        metavar="JSON",
        multiple=True,
        callback=json_value,
        help='What it builds on: {"taskId": ID}, or {"artifact": {"cid": CID}}. Repeatable.',
    ),
    option(QUEUE, "--attach", metavar="FILE", multiple=True, type=click.Path(), help="An input file. Repeatable."),
    key_option,
)
filter_options = together(
    click.option(
        "--type",
        "--task-type",
        "types",
        metavar="NAME",
        multiple=True,
        callback=comma_separated,
        help="Only these types.",
    ),
    click.option(
        "--tag", "tags", metavar="NAME", multiple=True, callback=comma_separated, help="Only with these tags."
    ),
    click.option("--project", metavar="NAME", help="Only of this project."),
    click.option("--team", metavar="NAME", help="Only of this team."),
    click.option("--target", metavar="NAME", help="Only for this host or service."),
    click.option("--correlation-id", metavar="TEXT", help="Only of this group."),
    click.option("--parent", "parent_id", metavar="ID", shell_complete=task_ids, help="Only slices of this story."),
    click.option("--mine", "only_mine", is_flag=True, help="Not tasks that are open to a whole team or the fleet."),
    click.option("--repo", metavar="NAME", help="Keep to this repository instead of the current one."),
    all_repos_option,
)
