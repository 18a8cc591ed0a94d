"""Restoring, in one transaction: the schema as of the backup, its data, and then the migrations since."""

import json
import os
import re
import zipfile
import zlib
from typing import Any

from psycopg import errors, sql

from taskdb.backup import archive
from taskdb.backup.archive import Manifest, Summary
from taskdb.client import Admin
from taskdb.client.signing import save_key
from taskdb.db import driver, migrate
from taskdb.db.passwords import refuses_hashes
from taskdb.errors import Conflict, Forbidden, Invalid, Unavailable

_HOLDS_WORK = ("tasks", "task_archive", "task_events", "ledger_transfers", "receipts")
_ANOTHER_COPY = "Nothing was changed. Use another copy of the backup."


def restore_backup(admin: Admin, path: str) -> Summary:
    """Into a database with no store, or in place of a store that has never had a task or a credit."""
    try:
        return _restore_file(admin, path, with_passwords=True)
    except Unavailable as error:
        if not refuses_hashes(error):
            raise
    summary = _restore_file(admin, path, with_passwords=False)
    summary["warnings"].insert(0, "This server refuses hashed passwords, so those in the backup were left out.")
    return summary


def _restore_file(admin: Admin, path: str, with_passwords: bool) -> Summary:
    schema = migrate.Schema.load()
    try:
        with zipfile.ZipFile(path) as backup:
            manifest = _read_manifest(backup, schema)
            admin.store.recover(None)
            with driver.connect(admin.store.connection_params(None)) as connection, driver.our_errors(connection):
                migrate.check_server(connection)
                return _restore(connection, backup, manifest, schema, admin, with_passwords)
    except OSError as error:
        raise Invalid(f"can't read {path}: {error.strerror}", "Check the path and its permissions.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError):
        raise Invalid(f"{path} is not a whole task-db backup", _ANOTHER_COPY) from None


def _read_manifest(backup: zipfile.ZipFile, schema: migrate.Schema) -> Manifest:
    manifest: Manifest = json.loads(backup.read(archive.MANIFEST))
    if manifest["format"] > archive.FORMAT or manifest["schema_version"] > schema.version:
        raise Conflict("the backup was made by a later task-db", "Upgrade task-db, and try again.")
    names = f"{manifest['role_prefix']} {manifest['key_id'] or '0' * 16}"
    if backup.testzip() or not re.fullmatch("tdb_[0-9a-f]{8}_ [0-9a-f]{16}", names):
        raise zipfile.BadZipFile
    return manifest


def _restore(
    connection: driver.Connection,
    backup: zipfile.ZipFile,
    manifest: Manifest,
    schema: migrate.Schema,
    admin: Admin,
    with_passwords: bool,
) -> Summary:
    try:
        with connection.transaction():
            migrate.begin(connection)
            connection.execute(archive.SETTINGS)
            prefix, earlier_agents = _make_room(connection, manifest)
            connection.execute("SELECT set_config('taskdb.role_prefix', %s, true)", [prefix])
            for version in range(1, manifest["schema_version"] + 1):
                migrate.run_script(connection, schema.migrations[version])
            _load(connection, backup, manifest)
            connection.execute(
                "UPDATE tasks_internal.profiles SET role_name = %s || 'p_' || name", [_prefix_in_use(connection)]
            )
            migrate.bring_up_to_date(connection, schema, repair=True)
            if not with_passwords:
                connection.execute("DELETE FROM tasks_internal.passwords")
            locked_out = driver.run_on(connection, "SELECT tasks_internal.restore_logins(%s::jsonb)", [earlier_agents])
            if has_key := archive.KEY in backup.namelist():
                save_key(admin.settings.home, manifest["key_id"] or "", backup.read(archive.KEY).decode())
            summary = archive.summary_of(connection, os.fspath(backup.filename or ""), has_key)
    except errors.InsufficientPrivilege as error:
        message = f"this role can't restore a store: {error.diag.message_primary}"
        raise Forbidden(message, "Set TASKS_DSN to a role that has CREATEROLE and owns the database.") from None
    if locked_out and not admin.store.is_private:
        summary["warnings"].append(
            f"No password yet: {', '.join(locked_out)}. `task-db agent update NAME --new-password` prints a TASKS_DSN."
        )
    return summary


def _make_room(connection: driver.Connection, manifest: Manifest) -> tuple[str, str]:
    """The role prefix to use, or "" for a new one; and as JSON the agents of the empty store that is dropped.

    Agents keep their connection strings where they can: an empty store's, or else the backup's.
    """
    if not archive.become_schema_owner(connection):
        taken = connection.execute("SELECT FROM pg_roles WHERE starts_with(rolname, %s)", [manifest["role_prefix"]])
        return "" if taken.rowcount else manifest["role_prefix"], "[]"
    for table in (sql.Identifier("tasks", name) for name in _HOLDS_WORK):
        any_row = sql.SQL("SELECT FROM {} LIMIT 1").format(table)
        # Looked at before the lock too, so that a mistaken restore doesn't stall a busy store.
        if connection.execute(any_row).rowcount or (
            connection.execute(sql.SQL("LOCK {}").format(table)) and connection.execute(any_row).rowcount
        ):
            raise Conflict(
                "this store has tasks or a history, and a backup never overwrites those",
                "Restore into a new TASKS_HOME, or a new database.",
            )
    prefix, agents = connection.execute(
        "SELECT role_prefix, (SELECT jsonb_agg(to_jsonb(p) || jsonb_build_object('verifier', verifier))::text"
        " FROM tasks_internal.profiles p LEFT JOIN tasks_internal.passwords ON profile = name WHERE removed_at IS NULL)"
        " FROM tasks_internal.store"
    ).fetchall()[0]
    connection.execute("DROP SCHEMA tasks, tasks_internal CASCADE; SET LOCAL ROLE NONE")
    return prefix, agents


def _prefix_in_use(connection: driver.Connection) -> Any:
    return driver.run_on(connection, "SELECT role_prefix FROM tasks_internal.store", [])


def _load(connection: driver.Connection, backup: zipfile.ZipFile, manifest: Manifest) -> None:
    """There are no triggers or policies yet, so the rows go in as they are."""
    prefix, tables = _prefix_in_use(connection), archive.tables_in(connection)
    if tables != manifest["tables"]:
        raise Conflict("the backup's tables are not those of its schema version", "Was the store altered by hand?")
    names = sql.SQL(", ").join(sql.Identifier(*table.split(".")) for table in tables)
    connection.execute(sql.SQL("TRUNCATE {}").format(names))
    for table, columns in tables.items():
        with (
            backup.open(f"{table}.copy") as member,
            connection.cursor().copy(archive.copy_statement(table, columns, "FROM STDIN")) as rows,
        ):
            while chunk := member.read(2**20):
                rows.write(chunk)
    for sequence, value in manifest["sequences"].items():
        connection.execute("SELECT setval(%s, %s)", [sequence, value])
    connection.execute("UPDATE tasks_internal.store SET role_prefix = %s", [prefix])
    connection.execute(sql.SQL("ANALYZE {}").format(names))
