"""The owner's morning page."""

import click

from taskdb.cli.digest_view import digest_page
from taskdb.cli.head_start import DIGEST_ITEMS, is_read_by_a_person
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
    is_read = is_read_by_a_person(as_json, store.session)
    limit = None if as_json or everything else DIGEST_ITEMS
    found = store.digest(since, limit=limit, all=everything, mark_read=is_read)
    if limit and found["totals"]["workers"] > limit:
        # The summary counts the workers in trouble, shown or not.
        found = store.digest(since, mark_read=is_read)
    show(found, as_json, lambda found: digest_page(found, everything))
