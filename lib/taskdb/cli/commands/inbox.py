"""Taking in bus messages."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from taskdb.base.terminal_text import one_line
from taskdb.base.textfile import read_text
from taskdb.cli.inbox_messages import receive_text
from taskdb.cli.options import client, json_option, no_notify_option
from taskdb.cli.output import show


@click.command()
@click.argument("file", required=False, type=click.Path(readable=False, allow_dash=True))
@no_notify_option
@json_option
def inbox(file: str | None, no_notify: bool, as_json: bool) -> None:
    """Turn bus messages into untrusted inbox tasks.

    FILE, or standard input, holds JSON or JSON Lines with subject, body, correlation_id and from.
    EXEC, UPDATE_REQUEST, TASK_REQUEST (or "Task: ..."), PROPOSAL, ISSUES and IMPROVEMENTS make one
    task for each correlation id. EXEC_RESULT and UPDATE_RESULT complete it.

    \b
    Example:
      echo '{"subject": "EXEC", "body": "run the check", "correlation_id": "j1"}' | task-db inbox
    """
    if file is None and sys.stdin.isatty():
        raise click.UsageError("Give a file, or pipe messages in.")
    # A stray byte then costs only the message that holds it.
    text = read_text(file or "-", errors="surrogateescape")
    show(receive_text(client(), text, no_notify), as_json, _report)


def _report(result: dict[str, Any]) -> Iterator[str]:
    for item in result["items"]:
        task = f" {item['id'][:8]}" if "id" in item else ""
        reason = f": {one_line(item['reason'])}" if "reason" in item else ""
        yield f"Message {item['message']} (line {item['line']}) {item['outcome']}{task}{reason}"
    yield ", ".join(f"{result[name]} {name}" for name in ("created", "existed", "completed", "skipped")) + "."
