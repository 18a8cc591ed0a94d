"""Turning what PostgreSQL reports into our errors, the same way for both transports."""

from taskdb.errors import (
    Conflict,
    Forbidden,
    Invalid,
    LeaseLost,
    NotFound,
    TaskDBError,
    TooLarge,
    Unavailable,
)

APPLY_SCHEMA = "Run `task-db --apply-schema` with the administrator's TASKS_DSN."
_OUTCOME_UNKNOWN = "The change was made in full or not at all. Look with `task-db list` before you repeat it."


class ConnectFailed(Unavailable):
    """Nothing was sent, so the call is safe to repeat."""


class ConnectTimedOut(ConnectFailed):
    """Something listens but doesn't answer, so starting the server is no cure."""


class StoreFull(ConnectFailed):
    """The server has no connection to spare, so starting it is no cure either."""


class NoAnswer(Unavailable):
    """The connection closed or hung, which says nothing about the call itself."""


class Deadlock(Conflict):
    """The server rolled the call back, so it is safe to repeat."""


_OURS: dict[str, type[TaskDBError]] = {
    "TD001": Invalid,
    "TD002": NotFound,
    "TD003": Forbidden,
    "TD004": Conflict,
    "TD005": LeaseLost,
    "TD006": TooLarge,
    "TD007": Unavailable,
}
# By SQLSTATE, or by its two-character class.
_SERVERS: dict[str, tuple[type[TaskDBError], str]] = {
    "22": (Invalid, "Check the values that you passed."),
    "23": (Conflict, "Try again."),
    "25006": (Unavailable, "The server is read-only. Point TASKS_DSN at the primary."),
    "3F000": (Unavailable, f"This database has no task store yet. {APPLY_SCHEMA}"),
    "40": (Deadlock, "Other writers got in the way. Try again."),
    "42501": (Forbidden, "Use the connection string that `task-db agent add NAME` printed."),
    "42883": (Unavailable, f"The store's schema is older than this client. {APPLY_SCHEMA}"),
    "53100": (Unavailable, "Free some disk space on the database server, then try again."),
    "54": (TooLarge, "Send or ask for less at a time."),
}
# What PostgreSQL, PgBouncer and Supabase's pooler say when they take no more.
SERVER_IS_FULL = ("too many", "connection slots", "no more connections", "max client")
_MAKE_ROOM = "Nothing was changed. Stop some workers or agents, or raise the limit: see docs/guides/connections.md."
# By words in the reason why a connection failed. The first that fits is used.
_CONNECT_FIXES = {
    "invalid connection option": "PostgreSQL's client library has no such option. Take it out of TASKS_DSN.",
    **dict.fromkeys(
        ("tenant or user not found", "tenant/user"),
        "Supabase's pooler wants the user as ROLE.PROJECTREF. Check that, the host, and that the project runs.",
    ),
    "password": "Check the password in TASKS_DSN. `task-db agent update NAME --new-password` makes a new one.",
    "certificate verify failed": "Set sslrootcert in TASKS_DSN to the file with the signer's certificate.",
}


def refusal(sqlstate: str, message: str, hint: str | None) -> TaskDBError:
    if sqlstate in _OURS:
        return _OURS[sqlstate](message, hint or "")
    fallback = (Unavailable, "Nothing was changed. Try again; if it persists, see the server's log.")
    kind, fix = _SERVERS.get(sqlstate) or _SERVERS.get(sqlstate[:2], fallback)
    return kind(message, fix)


def connect_failed(report: str) -> ConnectFailed:
    cause = report.strip().partition("\n")[0].removeprefix("psql: error: ").removeprefix("connection failed: ")
    if any(words in cause.lower() for words in SERVER_IS_FULL):
        return StoreFull(f"the task store has no free connection: {cause.rpartition('FATAL:')[2].strip()}", _MAKE_ROOM)
    fallback = "Check TASKS_DSN, and that the server is running and reachable."
    hint = next((fix for words, fix in _CONNECT_FIXES.items() if words in cause.lower()), fallback)
    kind = ConnectTimedOut if "timeout expired" in cause else ConnectFailed
    return kind(f"can't reach the task store: {cause}", hint)


def past_the_limit(limit: int) -> StoreFull:
    return StoreFull(
        f"the task store is at its limit of {limit} connections for workers, MCP servers and other programs",
        f"{_MAKE_ROOM} Commands still work, and `task-db doctor` says who is connected.",
    )


def connection_lost() -> Unavailable:
    return NoAnswer("the connection to the task store was lost during the call", _OUTCOME_UNKNOWN)


def no_answer(seconds: float) -> Unavailable:
    return NoAnswer(f"the task store gave no answer for {seconds:g} seconds", _OUTCOME_UNKNOWN)


def no_free_connection(seconds: float) -> Unavailable:
    return Unavailable(
        f"the task store gave no answer to earlier calls for {seconds:g} seconds", "Nothing was changed. Try again."
    )
