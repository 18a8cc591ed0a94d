"""Commands that follow a task's attempts: what they say, and what came of them."""

import json
from typing import Any

import click

from taskdb.base.terminal_text import one_line, safe_json
from taskdb.cli import queue_views
from taskdb.cli.options import (
    attempt_option,
    client,
    given,
    json_option,
    key_option,
    paging_options,
    task_argument,
    text_or_stdin,
)
from taskdb.cli.output import json_text, show
from taskdb.cli.queue_options import json_value
from taskdb.cli.transcript_view import TranscriptView
from taskdb.client import Client
from taskdb.errors import NotFound
from taskdb.wording.prompt import field_at


@click.command()
@task_argument
@click.option("--accepted-only", is_flag=True, help="Only the accepted attempt; exits 1 if there is none.")
@click.option("--field", metavar="PATH", help="Print just this field as JSON, such as output or output.branch.")
@paging_options
@json_option
def attempts(task_id: str, field: str | None, as_json: bool, **options: Any) -> None:
    """List a task's attempts, with their results.

    \b
    Examples:
      task-db attempts 3f2a
      task-db attempts 3f2a --accepted-only --field output
    """
    page = client().attempts(task_id, **given(options))
    if field is None:
        show(page, as_json, queue_views.attempts)
        return
    values, found = [], False
    for attempt in page["items"]:
        try:
            values.append(field_at(attempt, field))
            found = True
        except LookupError:
            values.append(None)
    if values and not found:
        raise NotFound(f"no attempt has the field {field[:100]}", "Use --json without --field to see them all.")
    for value in values:
        print(json_text(value))


@click.command()
@task_argument
@click.option("--after", type=click.IntRange(0), default=0, metavar="N", help="Skip the messages up to this number.")
@json_option
def tail(task_id: str, after: int, as_json: bool) -> int:
    """Print a task's messages until it ends. Exits 0 if it completed.

    With --json it prints one message a line.

    \b
    Example:
      task-db tail 3f2a
    """
    with Client() as store:
        task, view = store.show(task_id), TranscriptView()
        for item in store.tail(task["id"], after=after):
            text = safe_json(json.dumps(item, ensure_ascii=False)) + "\n" if as_json else view.text_of(item)
            print(text, end="", flush=True)
        print(view.ending(), end="", flush=True)
        task = store.show(task["id"])
    attempt = task["latest_attempt"]
    why = attempt and (attempt["summary"] or attempt["reason"])
    click.echo(f"{task['id'][:8]} {task['status']}{': ' + one_line(why[:500]) if why else ''}", err=as_json)
    return 0 if task["status"] == "completed" else 1


@click.command()
@task_argument
@click.option("--attempt", type=int, metavar="N", help="Only this attempt's.")
@paging_options
@json_option
def messages(task_id: str, as_json: bool, **options: Any) -> None:
    """List the messages of a task's attempts.

    \b
    Example:
      task-db messages 3f2a --attempt 1
    """
    show(client().messages(task_id, **given(options)), as_json, queue_views.messages)


@click.command()
@task_argument
@click.argument("text", nargs=-1)
@click.option("--kind", help="info (the default), text_delta, tool_call_start, tool_call_end, turn_end or error.")
@click.option("--payload", metavar="JSON", callback=json_value, help="An object to store with it.")
@attempt_option
@key_option
@json_option
def message(
    task_id: str, text: tuple[str, ...], attempt: int | None, idempotency_key: str | None, as_json: bool, **fields: Any
) -> None:
    """Add a message to your attempt, for whoever follows it.

    \b
    Example:
      task-db message 3f2a "Running the tests"
    """
    if not (item := given(fields | {"text": text_or_stdin(" ".join(text)) or None})):
        raise click.UsageError("Give the message's TEXT.")
    number = client().add_messages(task_id, [item], attempt=attempt, idempotency_key=idempotency_key)
    show({"seq": number}, as_json, lambda _: [f"Added message {number}."])
