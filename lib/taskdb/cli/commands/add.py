"""Adding a task."""

from typing import Any

import click

from taskdb.cli import task_views
from taskdb.cli.options import client, field_options, given_fields, json_option, statuses, text_or_stdin
from taskdb.cli.output import show
from taskdb.git_repo import current_repo


@click.command()
@click.argument("text", nargs=-1, required=True)
@field_options
@click.option("--status", "-s", help="Add it already in_progress or completed.", shell_complete=statuses)
@json_option
def add(text: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Add a task.

    It is tagged with the current git repository, unless --repo names another or is "". A slice takes
    its story's project, repository and scope. Put -- before a TEXT that starts with a hyphen.

    \b
    Examples:
      task-db add "Fix the dashboard health check" --priority high --due tomorrow
      task-db add "Password reset" --kind story
      task-db add "Send the e-mail" --parent 3f2a --depends-on 9c1e
    """
    task = client().add(text_or_stdin(" ".join(text)), default_repo=current_repo(), **given_fields(options))
    show(task, as_json, task_views.added)
