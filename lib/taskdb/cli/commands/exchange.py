"""Commands that move tasks in and out."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from taskdb.base.terminal_text import lines, one_line
from taskdb.cli.options import client, json_option
from taskdb.cli.output import count, show
from taskdb.git_repo import current_repo

if TYPE_CHECKING:
    from taskdb.exchange import Imported

# Repeated here so that other commands don't load the readers.
_SOURCES = (
    *("beads", "taskwarrior", "taskmaster", "backlog", "github", "claude", "ralph", "speckit", "kiro"),
    *("todoist", "linear", "trello", "todotxt", "markdown", "csv", "jsonl"),
)


@click.command("import")
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option(
    "--from",
    "file_format",
    type=click.Choice(_SOURCES, case_sensitive=False),
    metavar="FORMAT",
    help=f"Where it is not recognised: {', '.join(_SOURCES)}.",
)
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--project", metavar="NAME", help="For tasks that have none. It also keeps two lists' namesakes apart.")
@click.option("--repo", metavar="NAME", help='For tasks that have none. Default: the current one; "" for none.')
@click.option("--date-order", type=click.Choice(("dmy", "mdy"), case_sensitive=False), help="How to read 01/02/2027.")
@click.option("--encoding", metavar="NAME", help="For a file that is not Unicode, such as cp1252.")
@click.option("--trust", is_flag=True, help="You vouch for these GitHub issues' text, so workers may take them.")
@json_option
def import_(file: str, as_json: bool, **options: Any) -> None:
    """Bring in tasks from another tool, a checklist, CSV or an export.

    FILE is in one of the formats of --from, or is the folder of Backlog.md or of a Claude Code task list;
    - reads standard input. It imports all or nothing, reports each repair, and is safe to repeat.

    \b
    Examples:
      task-db import .beads/issues.jsonl --dry-run
      task export | task-db import -
    """
    from taskdb.exchange import import_tasks

    with _tuned_for_bulk(), _progress_bar() as progress:
        result = import_tasks(client(), file, default_repo=current_repo(), progress=progress, **options)
    show(result, as_json, _imported)


@click.command()
@click.option(
    "--format",
    "file_format",
    type=click.Choice(("jsonl", "markdown", "csv"), case_sensitive=False),
    default="jsonl",
    show_default=True,
)
@json_option
def export(file_format: str, as_json: bool) -> None:
    """Print every task that you can see, the archive included.

    \b
    Examples:
      task-db export > tasks.jsonl
      task-db export --format csv > tasks.csv
    """
    from taskdb.exchange import export_text

    if as_json and file_format != "jsonl":
        raise click.UsageError(f"--json prints JSON Lines, so it can't go with --format {file_format}.")
    # CSV has no way to escape a control character, so a terminal gets them replaced.
    to_terminal = file_format == "csv" and sys.stdout.isatty()
    with _tuned_for_bulk():
        for text in export_text(client(), file_format):
            sys.stdout.write("↵".join(lines(text)) + "\n" if to_terminal else text)


@contextmanager
def _tuned_for_bulk() -> Iterator[None]:
    """These settings belong to the whole process, so the library leaves them to its caller."""
    interval = sys.getswitchinterval()
    # The collector would walk the growing graph again and again, and find nothing to free.
    gc.disable()
    # The thread that talks to the store must not wait for the one that prepares the next batch.
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.freeze()
        gc.enable()


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    with ExitStack() as stack:
        bars: list[Any] = []

        def advance(done: int, total: int) -> None:
            if not bars:
                bars.append(stack.enter_context(click.progressbar(length=total, label="Importing", file=sys.stderr)))
            bars[0].update(done - bars[0].pos)

        yield advance if sys.stderr.isatty() else None


def _imported(result: Imported) -> Iterator[str]:
    for repair in result["repairs"]:
        name = f" ({repair['id'][:40]})" if repair["id"] and not repair["where"].endswith(repair["id"]) else ""
        yield one_line(f"{repair['where']}{name}: {repair['message']}")
    yield (
        f"{'Would import' if result['dry_run'] else 'Imported'} {count(result['created'], 'task')} from "
        f"{result['format']}; {result['existing']:,} already here, {result['skipped']:,} skipped."
    )
