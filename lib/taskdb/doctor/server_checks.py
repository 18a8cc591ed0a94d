"""Traps of particular servers. Each is reported only where it applies."""

import os
from collections.abc import Iterator

from taskdb.client import Admin
from taskdb.db import driver
from taskdb.doctor.finding import Finding


def server(store: Admin) -> list[Finding]:
    with driver.connect(store.store.connection_params(None)) as connection:
        return [*_durability(connection, store.store.is_private), *_pooler(connection)]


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
