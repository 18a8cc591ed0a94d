"""Writing a backup from one snapshot, while agents go on working."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from taskdb.backup import archive
from taskdb.backup.archive import Manifest, Summary
from taskdb.client import Admin
from taskdb.client.signing import key_path
from taskdb.db import driver
from taskdb.db.failures import APPLY_SCHEMA
from taskdb.errors import Conflict, Unavailable


def save_backup(admin: Admin, path: str) -> Summary:
    admin.store.recover(None)
    with (
        driver.connect(admin.store.connection_params(None)) as connection,
        driver.our_errors(connection),
        connection.transaction(),
    ):
        connection.execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {archive.SETTINGS}")
        # Shared with other backups, but not with a migration.
        connection.execute("SELECT pg_advisory_xact_lock_shared(hashtextextended('task-db schema', 0))")
        if not archive.become_schema_owner(connection):
            raise Unavailable("this database has no task store", APPLY_SCHEMA)
        manifest = _manifest(connection)
        with (
            _replacing(path, manifest["role_prefix"]) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as backup,
        ):
            backup.writestr(archive.MANIFEST, json.dumps(manifest, indent=1))
            for table, columns in manifest["tables"].items():
                with (
                    io.BufferedWriter(backup.open(f"{table}.copy", "w", force_zip64=True), 2**20) as member,
                    connection.cursor().copy(archive.copy_statement(table, columns, "TO STDOUT")) as rows,
                ):
                    member.writelines(rows)
            key = manifest["key_id"] and key_path(admin.settings.home, manifest["key_id"])
            if has_key := bool(key and os.path.exists(key)):
                backup.write(str(key), archive.KEY)
            summary = archive.summary_of(connection, path, has_key)
    return summary


def _manifest(connection: driver.Connection) -> Manifest:
    version, prefix, now, key_id, sequences = connection.execute(
        """
        SELECT (SELECT max(version) FROM tasks.schema_version), role_prefix, now()::text,
            (SELECT key_id FROM tasks.receipt_keys WHERE retired_at IS NULL),
            (SELECT coalesce(json_object_agg(schemaname || '.' || sequencename, last_value), '{}') FROM pg_sequences
             WHERE schemaname IN ('tasks', 'tasks_internal') AND last_value IS NOT NULL)
        FROM tasks_internal.store"""
    ).fetchall()[0]
    return {
        "format": archive.FORMAT,
        "schema_version": version,
        "role_prefix": prefix,
        "created_at": now,
        "tables": archive.tables_in(connection),
        "sequences": sequences,
        "key_id": key_id,
    }


@contextmanager
def _replacing(path: str, store: str) -> Iterator[BinaryIO]:
    """An earlier backup stays until the new one is whole and on disk."""
    target = os.path.realpath(path)
    draft = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        if os.path.exists(target) and not (os.path.isfile(target) and os.path.getsize(target) == 0):
            _check_is_backup_of(store, target, path)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise Unavailable(
            f"can't write {path}: {error.strerror}", "Check the folder and the free disk space."
        ) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)


def _check_is_backup_of(store: str, target: str, path: str) -> None:
    saved = None
    with suppress(zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        if os.path.isfile(target):
            with zipfile.ZipFile(target) as existing:
                saved = json.loads(existing.read(archive.MANIFEST))["role_prefix"]
    if saved is None:
        raise Conflict(f"{path} exists, and is not a backup", "Name another file.")
    if saved != store:
        raise Conflict(f"{path} is the backup of another store", "To read it, add --restore. Or name another file.")
