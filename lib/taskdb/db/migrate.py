"""The migration runner: new versions and then all functions, in one transaction."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg import sql

from taskdb.base.slow_notice import notice_if_slow
from taskdb.db.driver import Connection, our_errors
from taskdb.db.schema_files import SCHEMA_DIR, sql_files, version_of
from taskdb.errors import Conflict, Forbidden, Unavailable
from taskdb.types import SchemaUpdate

OLDEST_POSTGRES = 15
PATIENCE_SECONDS = 30
# Granting a role to the keyword CURRENT_USER crashes the whole server on Supabase's older images (supabase/supautils,
# pull request 205). The first migration is released and can't be edited, so it is sent with the role's name instead.
_CRASHING_GRANT = "format('GRANT %I TO CURRENT_USER', schema_role)"
_SAME_GRANT_BY_NAME = "format('GRANT %I TO %I', schema_role, current_user)"
# A server's limits are meant for calls. Under them a large store could never be upgraded.
_LIFT_TIME_LIMITS = """SELECT set_config(name, '0', true) FROM pg_settings
    WHERE name IN ('statement_timeout', 'transaction_timeout', 'lock_timeout')"""
# Shorter than the deadlock timeout, so that the runner gives way and no agent's call is the victim.
_GIVE_WAY = "SET LOCAL lock_timeout = '500ms'"
# Every call reads the profiles first, so with those locked the calls under way end and no new one starts.
_TABLES = """SELECT string_agg(oid::regclass::text, ', ' ORDER BY relname <> 'profiles', oid),
        coalesce(sum(greatest(reltuples, 0)::bigint) FILTER (WHERE relname IN ('tasks', 'task_archive')), 0)
    FROM pg_class WHERE relkind = 'r' AND relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)"""
# Statistics of a smaller store would only teach the planner that its tables are tiny.
_LARGE_STORE = 10_000


@dataclass(frozen=True)
class Script:
    name: str
    text: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


@dataclass(frozen=True)
class Schema:
    migrations: dict[int, Script]
    functions: list[Script]

    @classmethod
    def load(cls, folder: str = SCHEMA_DIR) -> "Schema":
        def scripts(kind: str) -> list[Script]:
            return [Script(path.stem, path.read_text("utf-8")) for path in map(Path, sql_files(f"{folder}/{kind}"))]

        return cls({version_of(script.name): script for script in scripts("migrations")}, scripts("functions"))

    @property
    def version(self) -> int:
        return max(self.migrations)

    @property
    def functions_checksum(self) -> str:
        return hashlib.sha256("".join(script.checksum for script in self.functions).encode()).hexdigest()


def apply_schema(connection: Connection, schema: Schema | None = None, *, repair: bool = True) -> SchemaUpdate:
    """Bring the store up to this client's version. A newer store is left alone.

    With `repair`, a store that is already at this version gets its functions, policies and grants again.
    """
    schema = schema or Schema.load()
    deadline = time.monotonic() + PATIENCE_SECONDS
    with our_errors(connection):
        check_server(connection)
        while True:
            try:
                with connection.transaction():
                    begin(connection)
                    return bring_up_to_date(connection, schema, repair)
            except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
                if time.monotonic() > deadline:
                    raise Unavailable(
                        "an open transaction keeps the task tables locked, so the schema was not changed",
                        "Find it in pg_stat_activity, end it, and try again.",
                    ) from None
                time.sleep(0.2)
            except psycopg.errors.InsufficientPrivilege as error:
                raise Forbidden(
                    f"this role can't apply the schema: {error.diag.message_primary}",
                    "Set TASKS_DSN to a role that has CREATEROLE and owns the database. An agent's role can't.",
                ) from None


def check_server(connection: Connection) -> None:
    if (major := connection.info.server_version // 10000) < OLDEST_POSTGRES:
        raise Unavailable(f"the server runs PostgreSQL {major}", f"Use PostgreSQL {OLDEST_POSTGRES} or newer.")
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise Unavailable(
            f"the database's encoding is {encoding}",
            "Create one with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0.",
        )


def begin(connection: Connection) -> None:
    """The first step of a transaction that changes the schema."""
    connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
    connection.execute(_LIFT_TIME_LIMITS)
    with notice_if_slow("Waiting for another command, which is upgrading or restoring the task store ..."):
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('task-db schema', 0))")
    connection.execute(
        f"{_GIVE_WAY}; SET LOCAL search_path = pg_catalog, pg_temp;"
        "SET LOCAL check_function_bodies = off; SET LOCAL standard_conforming_strings = on"
    )


def bring_up_to_date(connection: Connection, schema: Schema, repair: bool) -> SchemaUpdate:
    recorded = _enter_store(connection)
    previous = max(recorded, default=0)
    _check_history(recorded, schema)
    if previous > schema.version or (previous == schema.version and not repair):
        return {"previous_version": previous, "version": previous, "applied": []}

    new = {version: script for version, script in schema.migrations.items() if version > previous}
    scripts = [*new.values(), *schema.functions]
    if previous and new:
        _upgrade(connection, scripts, f"from schema version {previous} to {schema.version}")
    else:
        for script in scripts:
            run_script(connection, script)
    connection.execute("SELECT tasks_internal.record_catalogue(%s)", [bool(new)])
    for version, script in new.items():
        connection.execute(
            "INSERT INTO tasks.schema_version (version, name, checksum, functions_checksum) VALUES (%s, %s, %s, %s)",
            [
                version,
                script.name,
                script.checksum,
                schema.functions_checksum if version == schema.version else None,
            ],
        )
    return {
        "previous_version": previous,
        "version": schema.version,
        "applied": [s.name for s in new.values()],
    }


def _upgrade(connection: Connection, scripts: list[Script], versions: str) -> None:
    """All locks come first, so that giving way to a call never throws work away."""
    tables, tasks = connection.execute(_TABLES).fetchall()[0]
    size = f" of about {tasks:,} tasks" if tasks >= _LARGE_STORE else ""
    with notice_if_slow(
        f"Upgrading the task store{size} {versions}. A large one can take minutes, and other commands wait.\n"
        "If this is interrupted, the store stays as it was ..."
    ):
        # Autovacuum only yields to a wait that outlasts the deadlock timeout. No call waits for this weaker lock.
        connection.execute(f"SET LOCAL lock_timeout = '5s'; LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE")
        connection.execute(f"{_GIVE_WAY}; LOCK {tables}")
        for script in scripts:
            run_script(connection, script)
        if size:
            connection.execute("ANALYZE tasks.tasks, tasks.task_archive, tasks_internal.search_documents")


def _enter_store(connection: Connection) -> dict[int, tuple[str, str | None]]:
    """Become the schema's owner, and return each applied version's two checksums."""
    found = connection.execute(
        "SELECT pg_get_userbyid(nspowner), EXISTS (SELECT FROM pg_namespace WHERE nspname = 'tasks_internal')"
        " FROM pg_namespace WHERE nspname = 'tasks'"
    ).fetchone()
    if found is None:
        return {}
    owner, is_ours = found
    if not is_ours:
        raise Conflict('this database has a schema "tasks" that is not a task store', "Use another database.")
    connection.execute(sql.SQL("SET LOCAL ROLE {}").format(sql.Identifier(owner)))
    rows = connection.execute("SELECT version, checksum, functions_checksum FROM tasks.schema_version")
    return {version: (checksum, functions) for version, checksum, functions in rows}


def _check_history(recorded: dict[int, tuple[str, str | None]], schema: Schema) -> None:
    fix = "Install an unmodified task-db. A change to the schema or a function needs a new version number."
    for version, (checksum, functions) in recorded.items():
        if version in schema.migrations and checksum != schema.migrations[version].checksum:
            raise Conflict(f"{schema.migrations[version].name} differs from the one that was applied", fix)
        if version == schema.version and functions not in (None, schema.functions_checksum):
            raise Conflict(f"this client's functions differ from those of schema version {version}", fix)


def run_script(connection: Connection, script: Script) -> None:
    try:
        connection.execute(script.text.replace(_CRASHING_GRANT, _SAME_GRANT_BY_NAME))
    except (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege):
        raise
    except psycopg.DatabaseError as error:
        raise Unavailable(
            f"{script.name} failed: {error.diag.message_primary}",
            "The store is as it was. Fix the cause and run `task-db --apply-schema` again.",
        ) from None
