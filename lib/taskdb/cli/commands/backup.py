"""The command that saves and restores a whole store."""

import click

from taskdb.base.terminal_text import one_line
from taskdb.cli.options import json_option
from taskdb.cli.output import count, show
from taskdb.client import Admin


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option("--restore", is_flag=True, help="Read FILE into an empty store instead.")
@json_option
def backup(file: str, restore: bool, as_json: bool) -> None:
    """Save the whole store, with its agents and its receipt key.

    Keep FILE private. On a shared server this needs the administrator's TASKS_DSN.

    \b
    Examples:
      task-db backup tasks.backup
      TASKS_HOME=/new/home task-db backup --restore tasks.backup
    """
    from taskdb.backup import restore_backup, save_backup

    if file == "-":
        raise click.UsageError("A backup is a file, so - won't do. Name one.")
    with Admin() as store:
        done = (restore_backup if restore else save_backup)(store, file)
    what = f"{count(done['tasks'], 'task')} and {count(len(done['agents']), 'profile')}"
    message = f"Restored {what} from {one_line(file)}." if restore else f"Saved {what} in {one_line(file)}."
    show(done, as_json, lambda _: [message])
