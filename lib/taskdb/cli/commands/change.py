"""Commands that change tasks."""

from typing import Any

import click

from taskdb.cli import fact_views, task_views
from taskdb.cli.field_options import field_options, given_fields
from taskdb.cli.options import (
    attempt_option,
    client,
    comma_separated,
    given,
    json_option,
    key_option,
    no_notify_option,
    reason_option,
    statuses,
    task_argument,
    task_ids,
    text_or_stdin,
    together,
    words,
)
from taskdb.cli.output import show
from taskdb.cli.sections import EVERYDAY, Sectioned, option

selection = together(
    click.argument("ids", metavar="ID...", nargs=-1, callback=comma_separated, shell_complete=task_ids),
    click.option("--by-correlation", metavar="TEXT", help="The one task with this correlation id."),
)
short_form = together(selection, reason_option, attempt_option, no_notify_option, json_option)
on_argument = click.argument("on", metavar="ON", shell_complete=task_ids)
link_type_option = click.option(
    "--type",
    "link_type",
    metavar="TYPE",
    help="relates, discovered-from or duplicates: a link that never blocks.",
    shell_complete=words("blocks", "relates", "discovered-from", "duplicates"),
)


def _update(ids: tuple[str, ...], as_json: bool, **options: Any) -> None:
    if bool(ids) == bool(options["by_correlation"]):
        raise click.UsageError("Give one or more task ids, or --by-correlation, but not both.")
    page = client().update_many(ids, **given_fields(options))
    show(page, as_json, lambda page: task_views.changed(page["items"]))


@click.command(cls=Sectioned)
@selection
@option(
    EVERYDAY, "--status", "-s", help="pending, in_progress, paused, completed or cancelled.", shell_complete=statuses
)
@reason_option
@option(EVERYDAY, "--content", "--title", "content", help="A new title.")
@field_options
@option(
    EVERYDAY, "--untag", "remove_tags", metavar="NAME", multiple=True, callback=comma_separated, help="Remove a tag."
)
@attempt_option
@json_option
def update(ids: tuple[str, ...], tags: tuple[str, ...] | None, as_json: bool, **options: Any) -> None:
    """Change the status or the fields of tasks, all or none.

    A field that you leave out keeps its value, and "" clears it. --tag and --depends-on add to what
    the task has.

    \b
    Examples:
      task-db update 3f2a --status paused --reason "waiting for the API key"
      task-db update 3f2a 9c1e --priority urgent --due ""
      task-db update 3f2a --status in_progress --reason reopen
      task-db update --by-correlation job-17 --status completed
    """
    if not tags and given(options).keys() <= {"by_correlation", "no_notify", "attempt"}:
        raise click.UsageError("Say what to change, such as --status or --priority.")
    _update(ids, as_json, add_tags=tags, **options)


@click.command()
@short_form
def start(**options: Any) -> None:
    """Start tasks, or resume paused ones.

    \b
    Examples:
      task-db start 3f2a
      task-db start 3f2a --reason reopen
    """
    _update(status="in_progress", **options)


@click.command()
@short_form
def done(**options: Any) -> None:
    """Complete tasks.

    \b
    Example:
      task-db done 3f2a 9c1e
    """
    _update(status="completed", **options)


@click.command()
@short_form
def cancel(**options: Any) -> None:
    """Cancel tasks, failed ones too. A story takes its open slices with it.

    It lists what else it cancelled, and what is now unblocked or stuck.

    \b
    Example:
      task-db cancel 3f2a --reason "fixed upstream"
    """
    _update(status="cancelled", **options)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True, callback=comma_separated, shell_complete=task_ids)
@click.option("--note", metavar="TEXT", help="For the agent's next prompt; - reads it from standard input.")
@no_notify_option
@json_option
def retry(ids: tuple[str, ...], note: str | None, no_notify: bool, as_json: bool) -> None:
    """Give failed, expired or held tasks fresh tries, all or none.

    On a running task it stops the agent, which then begins again with your note. A held fact is let go.

    \b
    Examples:
      task-db retry 3f2a 9c1e
      task-db retry 3f2a --note "Leave the old API in place"
    """
    page = client().retry_many(ids, note and text_or_stdin(note), no_notify=no_notify)

    def lines(page: Any) -> list[str]:
        return [*(task_views.changed(page["items"]) if page["items"] else ()), *fact_views.let_go(page["facts"])]

    show(page, as_json, lines)


@click.command()
@task_argument
@reason_option
@no_notify_option
@json_option
def switch(task_id: str, reason: str | None, no_notify: bool, as_json: bool) -> None:
    """Pause the task in progress and start another.

    It pauses this session's task (see TASKS_SESSION), or else the one that you started last.

    \b
    Example:
      task-db switch 9c1e
    """
    show(client().switch(task_id, reason=reason, no_notify=no_notify), as_json, task_views.switched)


@click.command()
@task_argument
@click.argument("text", nargs=-1, required=True)
@attempt_option
@key_option
@json_option
def note(task_id: str, text: tuple[str, ...], attempt: int | None, idempotency_key: str | None, as_json: bool) -> None:
    """Add a note to a task, for the next session to read.

    \b
    Examples:
      task-db note 3f2a "The cause is the retry loop; the fix is half done"
      git diff --stat | task-db note 3f2a -
    """
    added = client().note(task_id, text_or_stdin(" ".join(text)), attempt=attempt, idempotency_key=idempotency_key)
    show(added, as_json, lambda added: [f"Noted on {added['task_id'][:8]}."])


@click.group()
def dep() -> None:
    """Add or remove a dependency or a link between tasks, or draw their graph.

    \b
    Examples:
      task-db dep add 3f2a 9c1e                      3f2a waits until 9c1e is completed
      task-db dep add 3f2a 9c1e --type duplicates    3f2a duplicates 9c1e, and waits for nothing
      task-db dep tree 7b40                          the slices of the story 7b40, in order
    """


@dep.command("add")
@task_argument
@on_argument
@link_type_option
@json_option
def add_dependency(task_id: str, on: str, link_type: str | None, as_json: bool) -> None:
    """Block ID until ON is completed, or with --type only link them."""
    show(client().add_dependency(task_id, on, type=link_type), as_json, task_views.one_changed)


@dep.command("remove")
@task_argument
@on_argument
@link_type_option
@json_option
def remove_dependency(task_id: str, on: str, link_type: str | None, as_json: bool) -> None:
    """Stop ID from waiting for ON, or remove their link."""
    show(client().remove_dependency(task_id, on, type=link_type), as_json, task_views.one_changed)


@dep.command("tree")
@task_argument
@click.option("--all", "show_all", is_flag=True, help="Show every one.")
@json_option
def tree(task_id: str, show_all: bool, as_json: bool) -> None:
    """Draw a story's slices stage by stage, or all that another task waits for and that waits for it."""
    from taskdb.cli.graph_view import graph_lines

    show(client().graph(task_id), as_json, lambda graph: graph_lines(graph, show_all))
