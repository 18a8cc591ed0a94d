"""Where a store is and whether it is up, found without starting or changing anything."""

from typing import Any

from taskdb.db import driver
from taskdb.db.private import home
from taskdb.db.private.store import PrivateStore
from taskdb.db.shared import SharedStore


def store_status(store: PrivateStore | SharedStore) -> dict[str, Any]:
    if isinstance(store, PrivateStore):
        with home.our_errors(store.layout.home):
            server = store.cluster().server
            major, pid = server.major(), server.presence.pid()
            is_running = major is not None and server.presence.is_running()
        return {
            "private": True,
            "created": major is not None,
            "running": is_running,
            "location": store.layout.home,
            "postgres_version": major,
            "schema_version": store.layout.read_state().get("schema_version"),
            "pid": pid,
            "log": store.layout.log if major else None,
        }
    with driver.connect(store.connection_params(None)) as connection:
        version = stored_version(connection)
        info = connection.info
        return {
            "private": False,
            "created": version is not None,
            "running": True,
            "location": f"{info.host}:{info.port}/{info.dbname}",
            "postgres_version": info.server_version // 10000,
            "schema_version": version,
        }


def stored_version(connection: driver.Connection) -> int | None:
    if driver.run_on(connection, "SELECT to_regclass('tasks.schema_version')", []) is None:
        return None
    version: int | None = driver.run_on(connection, "SELECT max(version) FROM tasks.schema_version", [])
    return version
