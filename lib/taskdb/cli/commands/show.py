"""Commands that show one task, or what has happened."""

import json
from typing import Any

import click

from taskdb.cli import detail_views, output
from taskdb.cli.diff_view import print_diff
from taskdb.cli.options import client, given, json_option, paging_options, task_argument, task_ids
from taskdb.client import Client


@click.command()
@task_argument
@click.option("--all", "everything", is_flag=True, help="Every note, event and related task, however many.")
@click.option("--diff", is_flag=True, help="Print the stored change of a checked task instead.")
@json_option
def show(task_id: str, everything: bool, diff: bool, as_json: bool) -> None:
    """Show a task with its slices, dependencies, notes and events.

    \b
    Examples:
      task-db show 3f2a
      task-db show 3f2a --diff
    """
    if not diff:
        output.show(client().show(task_id, all=everything), as_json, detail_views.detail)
    elif as_json:
        print(output.json_text(client().diff(task_id)))
    else:
        print_diff(client().diff(task_id))


@click.command()
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events; with --json, one object a line.")
@click.option("--since", metavar="WHEN", help='Only those since then: 8h, 22:00, "yesterday 6pm" or a date.')
@paging_options
@json_option
def events(task_id: str | None, follow: bool, since: str | None, as_json: bool, **paging: Any) -> None:
    """Show what happened to one task, or to all (newest first).

    \b
    Examples:
      task-db events 3f2a
      task-db events --since 8h
      task-db events --follow
    """
    if not follow:
        output.show(client().events(task_id, since=since, **given(paging)), as_json, detail_views.event_page)
        return
    with Client() as store:
        recent = 10 if paging["limit"] is None else paging["limit"]
        after = "0" if paging["all"] else paging["after"]
        for event in store.follow_events(task_id, after=after, since=since, recent=recent):
            print(json.dumps(event) if as_json else next(detail_views.event_rows([event])), flush=True)
