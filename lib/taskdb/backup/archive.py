"""What a backup is: a ZIP of a manifest, each table in COPY's text format, and the receipt key.

It holds data only. The migrations make the schema again, so a restore can't get an owner or a policy wrong,
and needs no pg_dump of a matching version.
"""

from graphlib import TopologicalSorter
from typing import TypedDict

from psycopg import sql

from taskdb.db.driver import Connection
from taskdb.errors import Forbidden

FORMAT = 1
MANIFEST = "manifest.json"
KEY = "receipt-key.pem"
# They describe a server and its processes, not the store.
_LEFT_OUT = {
    "tasks_internal.listening_turns",
    "tasks_internal.recorded_catalogue",
    "tasks_internal.redaction_pads",
    "tasks_internal.sending_turns",
    "tasks_internal.waiters",
}
# So that every server writes and reads values alike, however long that takes.
SETTINGS = (
    "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL datestyle = ISO; SET LOCAL timezone = UTC;"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL statement_timeout = 0"
)


class Manifest(TypedDict):
    format: int
    schema_version: int
    role_prefix: str
    created_at: str
    tables: dict[str, list[str]]
    sequences: dict[str, int]
    key_id: str | None


class Summary(TypedDict):
    path: str
    tasks: int
    agents: list[str]
    has_receipt_key: bool
    warnings: list[str]


def become_schema_owner(connection: Connection) -> bool:
    """Returns False if the database has no store."""
    found = connection.execute(
        "SELECT pg_get_userbyid(nspowner), pg_has_role(nspowner, 'MEMBER') FROM pg_namespace"
        " WHERE nspname = 'tasks_internal'"
    ).fetchone()
    if found and not found[1]:
        raise Forbidden(
            "only the administrator makes and restores backups", "Set TASKS_DSN to the role that applied the schema."
        )
    if found:
        connection.execute(sql.SQL("SET LOCAL ROLE {}").format(sql.Identifier(found[0])))
    return found is not None


def tables_in(connection: Connection) -> dict[str, list[str]]:
    """Each table's columns, with a table that others refer to before those."""
    rows = connection.execute(
        """
        SELECT c.oid::regclass::text,
            ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                ORDER BY attnum),
            ARRAY(SELECT confrelid::regclass::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f')
        FROM pg_class c WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('tasks', 'tasks_internal')
        ORDER BY 1"""
    ).fetchall()
    columns = {name: names for name, names, _ in rows}
    # A table may refer to itself: COPY checks that once all its rows are in.
    order = TopologicalSorter({name: sorted(set(referred) - {name}) for name, _, referred in rows}).static_order()
    return {name: columns[name] for name in order if name not in _LEFT_OUT}


def copy_statement(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(*table.split(".")), names, sql.SQL(direction))


def summary_of(connection: Connection, path: str, has_key: bool) -> Summary:
    tasks, agents, uses_a_key = connection.execute(
        "SELECT (SELECT count(*) FROM tasks.tasks) + (SELECT count(*) FROM tasks.task_archive),"
        " ARRAY(SELECT name FROM tasks_internal.profiles WHERE removed_at IS NULL ORDER BY name),"
        " EXISTS (SELECT FROM tasks.receipt_keys)"
    ).fetchall()[0]
    missing = "The receipt key was on another host, so the backup lacks it. Old receipts verify without it."
    warnings = [missing] if uses_a_key and not has_key else []
    return {"path": path, "tasks": tasks, "agents": agents, "has_receipt_key": has_key, "warnings": warnings}
