"""Commands for one-shot model tasks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from taskdb.brief import local_time
from taskdb.cli.options import client, given, json_option, paging_options
from taskdb.cli.output import json_text, show
from taskdb.cli.queue_options import json_value
from taskdb.cli.table import Cell, table
from taskdb.cli.task_views import STATUS_STYLES, page_footer
from taskdb.client import Client

if TYPE_CHECKING:
    from taskdb.owner_types import Run
    from taskdb.types import Page


@click.command()
@click.argument("name")
@click.option("--input", "arguments", metavar="JSON", callback=json_value, help="Inline, @FILE, or -.")
@click.option("--tasks-dir", metavar="DIR", help="The folder of your model tasks; or set TASKS_MODEL_DIR.")
@click.option("--model", metavar="PROVIDER/NAME", help="Instead of the task's own.")
@json_option
def run(name: str, arguments: Any, tasks_dir: str | None, model: str | None, as_json: bool) -> None:
    """Run a model task, and print its output; with --json, the run's record.

    \b
    Examples:
      task-db run extract_entities --tasks-dir tasks --input '{"text": "Oslo is cold"}'
      task-db run review_order --input '{"order_id": "3f2a"}'
    """
    from taskdb.models import Runner

    # A hook may print.
    with Client() as store, redirect_stdout(sys.stderr):
        record = Runner(store, tasks_dir).run(name, {} if arguments is None else arguments, model=model)
    print(json_text(record if as_json else record["output"]))


@click.command()
@click.argument("run_id", metavar="[ID]", required=False)
@click.option("--task", metavar="NAME", help="Only of this model task.")
@click.option("--session", help="Only of this session.")
@click.option("--agent", metavar="AGENT", help="Only this agent's.")
@click.option("--status", help="running, completed or failed.")
@paging_options
@json_option
def runs(run_id: str | None, as_json: bool, **filters: Any) -> None:
    """List the runs of model tasks, or show one as JSON.

    \b
    Example:
      task-db runs --task review_order --status failed
    """
    if run_id:
        print(json_text(client().show_run(run_id)))
    else:
        show(client().runs(**given(filters)), as_json, _runs)


def _runs(page: Page[Run]) -> Iterator[str]:
    rows: list[list[Cell]] = [
        [
            (item["id"][:8], "dim"),
            (item["status"], STATUS_STYLES.get(item["status"])),
            item["task"],
            item["agent"],
            local_time(item["started_at"]),
            "" if item["duration_ms"] is None else f"{item['duration_ms'] / 1000:.1f} s",
            str((item["usage"] or {}).get("total_tokens", "")),
            f"{item['model']}{': ' + str(item['error'].get('message')) if item['error'] else ''}",
        ]
        for item in page["items"]
    ]
    headings = ("ID", "STATUS", "TASK", "AGENT", "STARTED", "TOOK", "TOKENS", "MODEL")
    yield from table(headings, rows) if rows else ["No runs."]
    yield from page_footer(page, "run")
