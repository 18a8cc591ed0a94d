"""Adding a task."""

import sys
from functools import partial
from typing import Any

import click

from taskdb.cli import task_views
from taskdb.cli.field_options import field_options, given_fields
from taskdb.cli.options import (
    client,
    comma_separated,
    given,
    json_option,
    no_notify_option,
    statuses,
    task_argument,
    text_or_stdin,
    together,
    words,
)
from taskdb.cli.output import show
from taskdb.cli.queue_options import QUEUE, json_value, limit_options, source_options, with_attachments
from taskdb.cli.sections import EVERYDAY, Sectioned, option
from taskdb.git_repo import current_repo

input_option = option(QUEUE, "--input", metavar="JSON", callback=json_value, help="A typed task's input.")

term = partial(option, "An order, which only a verdict completes (any of these makes one)")
term_options = together(
    term("--review", is_flag=True, help="Make it an order, with no other terms."),
    term("--criteria", metavar="JSON", callback=json_value, help='Up to 10 sentences or {"text", "check"}.'),
    term(
        "--participant",
        "participants",
        metavar="AGENT",
        multiple=True,
        callback=comma_separated,
        help="An agent who may take it. Repeatable.",
    ),
    term("--reviewer", metavar="AGENT", help="Gives the verdict in your place."),
    term("--reassignable", is_flag=True, help="Its worker may back out, and leave it to the others."),
    term("--require-output", is_flag=True, help="A summary alone is not enough."),
    term("--deadline", metavar="WHEN", help="It expires then: 2h, friday, 2027-01-31T17:00Z."),
    term("--price", metavar="CREDITS", help="Held now, and paid on acceptance."),
    term("--bond", metavar="CREDITS", help="What the worker puts up; at most half the price."),
    term("--bids", is_flag=True, help="You choose among bidders."),
    term("--public", is_flag=True, help="Its terms and receipt are no secret."),
    term("--delegated-from", metavar="ID", help="The order that you hold, and this is a part of."),
    term("--no-redelegate", is_flag=True, help="Its worker may not delegate parts of it."),
    term("--attempt", type=int, metavar="N", help="With --delegated-from: your attempt at that order."),
)


@click.command(cls=Sectioned)
@click.argument("text", nargs=-1)
@field_options
@option(EVERYDAY, "--status", "-s", help="Add it already in_progress, paused or completed.", shell_complete=statuses)
@option(QUEUE, "--type", "--task-type", "type", metavar="NAME", help="A task type; `task-db schemas` lists them.")
@input_option
@limit_options
@option(QUEUE, "--claim-condition", metavar="JSON", callback=json_value, help="Blocked until this holds.")
@source_options
@term_options
@json_option
def add(text: tuple[str, ...], no_redelegate: bool, as_json: bool, **options: Any) -> None:
    """Add a task.

    It is tagged with the current git repository, unless --repo names another or is "". A slice takes
    its story's project, repository and scope. Put -- before a TEXT that starts with a hyphen. TEXT is
    the brief of a type that needs one; with --input you can leave it out. JSON is inline, @FILE, or -
    for standard input.

    \b
    Examples:
      task-db add "Fix the dashboard health check" --priority high --due tomorrow
      task-db add "Password reset" --kind story
      task-db add "Send the e-mail" --parent 3f2a --depends-on 9c1e
      task-db add "Update the dependencies" --every week --not-before "monday 2am"
      task-db add "Add a --json flag" --type fulfill_brief --max-attempts 3
      task-db add "Fix the login" --assignee bob --criteria '["The tests pass"]'
    """
    if not text and options["input"] is None:
        if not options["type"] or sys.stdin.isatty():
            raise click.UsageError("Give the task's TEXT, or --type and --input.")
        from taskdb.base.textfile import MAX_VALUE_BYTES, read_json

        options["input"] = read_json("-", limit=MAX_VALUE_BYTES)
    options["review"] = options["review"] or options["criteria"] is not None
    store = client()
    fields = given_fields(with_attachments(store, options), is_new=True)
    if no_redelegate:
        fields["allow_redelegate"] = False
    task = store.add(text_or_stdin(" ".join(text)) if text else None, default_repo=current_repo(), **fields)
    show(task, as_json, task_views.added)


@click.command("continue")
@task_argument
@click.argument("text", nargs=-1)
@click.option("--brief", help="The same as TEXT.")
@click.option("--mode", metavar="MODE", help="extend (the default) or fork.", shell_complete=words("extend", "fork"))
@input_option
@click.option("--priority", "-p", metavar="0-3", help="Instead of its parent's.")
@click.option("--assignee", metavar="AGENT", help="The agent who is to do it.")
@click.option(
    "--allow-profile",
    "allowed_profiles",
    metavar="AGENT",
    multiple=True,
    callback=comma_separated,
    help="Only these agents may take it. Repeatable.",
)
@limit_options
@source_options
@no_notify_option
@json_option
def continue_task(task_id: str, text: tuple[str, ...], brief: str | None, as_json: bool, **options: Any) -> None:
    """Add a task that goes on from a completed one.

    An extend works on the same branch, and a fork on a new one. Both resume its checkpoint.

    \b
    Examples:
      task-db continue 3f2a "Now update the docs"
      task-db continue 3f2a "Try it with a cache" --mode fork
    """
    if text and brief:
        raise click.UsageError("Give TEXT or --brief, but not both.")
    store = client()
    brief = text_or_stdin(brief or " ".join(text)) or None
    show(store.continue_task(task_id, brief, **given(with_attachments(store, options))), as_json, task_views.added)
