"""The owner's morning page."""

import sys

import click

from taskdb.cli.digest_view import digest_page
from taskdb.cli.options import client, json_option
from taskdb.cli.output import show


@click.command()
@click.option("--since", metavar="WHEN", help='Such as 8h, 22:00, "yesterday 6pm" or 2027-01-31.')
@click.option("--all", "everything", is_flag=True, help="Leave nothing out, however long it gets.")
@json_option
def digest(since: str | None, everything: bool, as_json: bool) -> None:
    """Show what needs you, and what was done since you last looked.

    Only a page that is printed to a terminal counts as read, and a second look within the hour shows the same period.
    The first one covers a day. Open failures and questions are always on it.

    \b
    Examples:
      task-db digest
      task-db digest --since "friday 6pm"
    """
    store = client()
    # An agent may be given a terminal too, but it has a session.
    is_read = sys.stdout.isatty() and not as_json and not store.session
    show(store.digest(since, all=everything, mark_read=is_read), as_json, lambda found: digest_page(found, everything))
