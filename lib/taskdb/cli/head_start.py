"""Putting the database to work while Python is still importing click and the command.

Each command gets a new PostgreSQL backend, which must load the catalogue and compile the functions that it runs. That
takes about as long as the imports, so the two run side by side. A read with no options is sent at once. For other
everyday commands the connection is opened and warmed up. The command knows nothing of this: it makes its call
as usual, and db/psql.py finds the process that is waiting for it.
"""

import sys
from contextlib import suppress

from taskdb.base.settings import Settings
from taskdb.errors import TaskDBError

# These call the store once, through psql, as soon as their options are read.
_EVERYDAY = {
    *("add", "update", "start", "done", "cancel", "note", "list", "ready", "board", "search", "show", "brief"),
    *("digest", "claim", "heartbeat", "submit", "fail", "release"),
}
# With one of these, the call comes late or never, or is not made through psql.
_NO_CALL_SOON = {"-", "-h", "--help", "--wait", "--timeout"}
# The longest section of the digest's page.
DIGEST_ITEMS = 25


def begin(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in _EVERYDAY or _NO_CALL_SOON.intersection(arguments):
        return
    from taskdb.db.database import Database, find_store

    # The command will meet the same trouble, and report it.
    with suppress(TaskDBError, OSError):
        settings = Settings()
        database = Database(find_store(settings), settings.profile, "psql")
        database.start_ahead(_plain_read(arguments, settings.session), is_claim=arguments[0] == "claim")


def is_read_by_a_person(as_json: bool, session: str | None) -> bool:
    """An agent may be given a terminal too, but it has a session."""
    return sys.stdout.isatty() and not as_json and not session


def _plain_read(arguments: list[str], session: str | None) -> tuple[str, dict[str, object]] | None:
    """The very call that the command will make. tests/cli/test_head_start.py holds the two together."""
    from taskdb.git_repo import current_repo

    as_json = "--json" in arguments
    match [word for word in arguments if word != "--json"]:
        case ["list"]:
            return "task_list", {"status": None, "blocked": None, "archived": False}
        case ["ready"]:
            return "task_ready", {"repo": current_repo()}
        case ["show", task_id] if not task_id.startswith("-"):
            return "task_show", {"id": task_id, "all": False}
        case ["brief"]:
            return "session_brief", {"repo": current_repo(), "session": session}
        case ["digest"]:
            limit = None if as_json else DIGEST_ITEMS
            return "task_digest", {"limit": limit, "all": False, "mark_read": is_read_by_a_person(as_json, session)}
    return None
