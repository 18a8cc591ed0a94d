"""The server's connections, and traps of particular servers, each of which is reported only where it applies."""

import os
from collections.abc import Iterator

from taskdb.client import Admin
from taskdb.db import driver
from taskdb.db.private.server import CONNECTIONS, STOCK_CONNECTIONS
from taskdb.db.room import Room
from taskdb.doctor.finding import Finding

_NEARLY = 0.9
_BIGGEST_USERS = """
SELECT regexp_replace(usename, '^tdb_[^_]+_p_', ''), count(*) FROM pg_stat_activity
WHERE datname = current_database() AND usename IS NOT NULL AND pid <> pg_backend_pid()
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5"""


def server(store: Admin) -> list[Finding]:
    with driver.connect(store.store.connection_params(None)) as connection:
        is_private = store.store.is_private
        return [_connections(connection, is_private), *_durability(connection, is_private), *_pooler(connection)]


def _connections(connection: driver.Connection, is_private: bool) -> Finding:
    room = Room.of(connection)
    users = ", ".join(f"{name} {count}" for name, count in connection.execute(_BIGGEST_USERS))
    usage = f"{room.in_use} of {room.size} connections are in use{users and f' ({users})'}."
    if is_private:
        usage += f" Workers and MCP servers stop at {room.limit}, which keeps {room.kept} for commands."
    if is_private and room.size == STOCK_CONNECTIONS:
        fix = f"Run `task-db db stop`. The next command starts the server with {CONNECTIONS}."
    elif room.in_use <= _NEARLY * room.limit:
        return Finding("connection_use", "ok", usage)
    elif is_private:
        fix = "Stop some of them, or raise the limit: see docs/guides/connections.md."
    else:
        fix = "When they run out, no command works. Raise max_connections, or see docs/guides/connections.md."
    return Finding("connection_use", "warn", f"{usage} {fix}")


def _pooler(connection: driver.Connection) -> Iterator[Finding]:
    """A slow call is told from a hung one by finding its connection's name on the server."""
    arrived = driver.run_on(connection, "SELECT current_setting('application_name')", [])
    if arrived != connection.info.get_parameters()["application_name"] and not os.environ.get("TASKS_CALL_TIMEOUT"):
        risk = "A pooler changes connections' names, so a slow call, such as a large import, is taken for a hung one."
        yield Finding("pooler", "warn", f"{risk} Export TASKS_CALL_TIMEOUT=120, or connect directly.")


def _durability(connection: driver.Connection, is_private: bool) -> Iterator[Finding]:
    """On macOS every other method leaves a commit in the drive's cache."""
    query = "SELECT CASE WHEN strpos(version(), '-darwin') > 0 THEN current_setting('wal_sync_method') END"
    method = driver.run_on(connection, query, [])
    if method == "fsync_writethrough":
        yield Finding("durability", "ok", "Commits are written through the drive's cache.")
    elif method:
        fix = (
            "Run `task-db db stop`. The next command starts the server with fsync_writethrough."
            if is_private
            else "As its superuser: ALTER SYSTEM SET wal_sync_method = fsync_writethrough; SELECT pg_reload_conf();"
        )
        risk = f"The server runs on macOS with wal_sync_method = {method}, so a power cut can lose or damage data."
        yield Finding("durability", "warn", f"{risk} {fix}")
