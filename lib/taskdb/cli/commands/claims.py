"""Commands of an agent that takes a task and ends its attempt."""

from typing import Any

import click

from taskdb.cli import queue_views, task_views
from taskdb.cli.options import (
    attempt_option,
    client,
    given,
    json_option,
    no_notify_option,
    reason_option,
    task_argument,
    task_ids,
    text_or_stdin,
)
from taskdb.cli.output import fail as print_error
from taskdb.cli.output import show, warn
from taskdb.cli.queue_options import claim_filters, filter_options, json_value, lease_option, usage_option
from taskdb.client import Client
from taskdb.errors import NotFound

NOTHING_TO_CLAIM = 3


@click.command()
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@filter_options
@click.option("--trusted-only", is_flag=True, help="Skip inbox tasks.")
@lease_option
@click.option("--wait", is_flag=True, help="Wait until there is a task.")
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Wait, but no longer than this.")
@click.option("--start", is_flag=True, help="Count this as a typed task's first heartbeat.")
@click.option("--another", is_flag=True, help="Take one more, although this session holds a claim.")
@click.option("--take-over", is_flag=True, help="Take ID from another session of yours, at no cost in tries.")
@no_notify_option
@json_option
def claim(task_id: str | None, wait: bool, timeout: float | None, as_json: bool, **options: Any) -> int:
    """Take the best ready task, or a named one, under a lease.

    It exits 3 if there is nothing to claim. Inside a git repository it keeps to that repository's
    tasks and those that have none.

    \b
    Examples:
      task-db claim
      task-db claim --type fulfill_brief --wait --lease 600
      task-db claim 3f2a --json
    """
    filters = claim_filters(options, names_a_task=task_id is not None)
    with Client() if wait or timeout else client() as store:
        task = store.claim(task_id, wait=wait if timeout is None else timeout, **filters)
    if task is None:
        where = f" in {filters['repo']}" if "repo" in filters else ""
        hint = f"--wait waits for one{', and --all-repos looks everywhere' if where else ''}."
        print_error(NotFound(f"there is no task to claim{where}", hint), as_json)
        return NOTHING_TO_CLAIM
    show(task, as_json, queue_views.claimed)
    return 0


@click.command()
@task_argument
@click.option("--progress", metavar="0-1", help="How much is done, such as 0.5.")
@click.option("--message", "-m", help="What is happening.")
@lease_option
@attempt_option
@json_option
def heartbeat(task_id: str, as_json: bool, **options: Any) -> None:
    """Start your attempt, or renew its lease.

    If the task was cancelled it says so, and with --json gives "cancelled": true.

    \b
    Example:
      task-db heartbeat 3f2a --progress 0.5 --message "tests written"
    """
    task = client().heartbeat(task_id, **given(options))
    show(task, as_json, queue_views.heartbeat)
    if task["cancelled"]:
        warn(f"Stop working on it. It was cancelled{': ' + task['cancel_reason'] if task['cancel_reason'] else '.'}")


@click.command()
@task_argument
@click.option("--summary", help="What you did; - reads it from standard input.")
@click.option("--output", metavar="JSON", callback=json_value, help="The result: inline, @FILE, or -.")
@usage_option
@attempt_option
@no_notify_option
@json_option
def submit(task_id: str, summary: str | None, as_json: bool, **options: Any) -> None:
    """Hand in the result of a task that you hold.

    \b
    Examples:
      task-db submit 3f2a --summary "Fixed, and the tests pass"
      task-db submit 3f2a --output @result.json --attempt 2
    """
    task = client().submit(task_id, summary=summary and text_or_stdin(summary), **options)
    show(task, as_json, task_views.one_changed)


@click.command()
@task_argument
@click.option("--code", metavar="NAME", help="A short name for the cause.")
@reason_option
@click.option("--retryable", is_flag=True, help="Put it back in the queue while it has attempts left.")
@usage_option
@attempt_option
@no_notify_option
@json_option
def fail(task_id: str, as_json: bool, **options: Any) -> None:
    """Report that a task that you hold has failed.

    \b
    Example:
      task-db fail 3f2a --code api_down --reason "503 for an hour" --retryable
    """
    show(client().fail(task_id, **options), as_json, task_views.one_changed)


@click.command()
@task_argument
@reason_option
@usage_option
@attempt_option
@no_notify_option
@json_option
def release(task_id: str, as_json: bool, **options: Any) -> None:
    """Give back a task that you hold. If it ran, that uses up an attempt.

    \b
    Example:
      task-db release 3f2a --reason "out of time"
    """
    show(client().release(task_id, **options), as_json, task_views.one_changed)
