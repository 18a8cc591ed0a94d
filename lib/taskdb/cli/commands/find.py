"""Commands that list tasks."""

from typing import Any

import click

from taskdb.cli import fact_views, task_views
from taskdb.cli.field_options import label_options
from taskdb.cli.options import (
    all_repos_option,
    client,
    comma_separated,
    given,
    json_option,
    paging_options,
    repo_here,
    statuses,
)
from taskdb.cli.output import show

type_option = click.option("--type", "--task-type", "type", metavar="NAME", help="The task type.")
status_option = click.option(
    "--status",
    "-s",
    multiple=True,
    callback=comma_separated,
    shell_complete=statuses,
    help="One or more statuses, or open.",
)


@click.command("list")
@status_option
@label_options
@type_option
@click.option("--created-by", "--agent", "created_by", metavar="AGENT", help="The agent who added it.")
@click.option("--due-before", metavar="WHEN", help="Only tasks due before then: today finds the overdue.")
@click.option("--blocked", is_flag=True, help="Only tasks that wait for another.")
@click.option("--archived", is_flag=True, help="List the archive instead.")
@paging_options
@json_option
def list_tasks(as_json: bool, **options: Any) -> None:
    """List the tasks that you can see, open ones first.

    \b
    Examples:
      task-db list
      task-db list --status pending,paused --project website
      task-db list --archived --tag release --json
    """
    filters = given(options)
    nothing = "No tasks match." if filters else 'No tasks. Add one with: task-db add "What to do"'
    show(client().list(**filters), as_json, lambda page: task_views.task_page(page, nothing))


@click.command()
@label_options
@type_option
@all_repos_option
@paging_options
@json_option
def ready(repo: str | None, all_repos: bool, as_json: bool, **options: Any) -> None:
    """List what you can start now, by priority and then age.

    Inside a git repository it keeps to that repository's tasks and those that have none.

    \b
    Examples:
      task-db ready
      task-db ready --all-repos --limit 1 --json
    """
    here = repo_here(repo, all_repos)
    nothing = f"Nothing is ready in {here}. --all-repos looks everywhere." if here else "Nothing is ready."
    show(client().ready(repo=here, **given(options)), as_json, lambda page: task_views.ready_page(page, nothing))


@click.command()
@label_options
@type_option
@click.option("--limit", "-n", type=int, metavar="N", help="How many to show in each column (default 10).")
@click.option("--all", is_flag=True, help="Show every one.")
@json_option
def board(as_json: bool, **options: Any) -> None:
    """Show tasks by column: todo, doing, paused, done.

    \b
    Example:
      task-db board --project website
    """
    show(client().board(**given(options)), as_json, task_views.board)


@click.command()
@click.argument("words", nargs=-1, required=True)
@status_option
@label_options
@paging_options
@json_option
def search(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search ids, titles, descriptions, notes and facts, archive included.

    \b
    Examples:
      task-db search health check
      task-db search app.py --status open
      task-db search '"exact phrase" or retry -flaky'
    """
    page = client().search(" ".join(words), **given(options))
    show(page, as_json, lambda page: [*task_views.matches(page), *fact_views.found(page["facts"])])
