"""Throwaway private stores, with fsync on."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from taskdb.base.settings import Settings
from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER
from taskdb.db.private.store import PrivateStore

PROFILE = "ada"
REPO = "website"
_A_DAY = 1000

# Of every 20 tasks: a story, three slices, a blocked task, two fleet tasks, one in progress with a
# note, one paused, five completed, and the rest pending.
_FILL = """
DO $$
DECLARE
    fields jsonb;
    story text;
    latest text;
BEGIN
    FOR n IN 0..{last} LOOP
        fields := jsonb_build_object(
            'content', format('Task %s: fix the health check of the dashboard', n), 'priority', n / 20 % 4,
            'description', repeat('Some words about what to do. ', 5), 'tags', ARRAY['area-' || n % 7],
            'project', 'project-' || n % 5, 'default_repo', (ARRAY['{repo}', 'api', NULL])[n % 3 + 1]);
        latest := tasks.task_upsert(fields || CASE
            WHEN n % 20 = 0 THEN jsonb_build_object('kind', 'story')
            WHEN n % 20 <= 3 THEN jsonb_build_object('parent_id', story)
            WHEN n % 20 = 4 THEN jsonb_build_object('depends_on', latest)
            WHEN n % 20 <= 6 AND '{profile}' = 'ada' THEN jsonb_build_object('scope', 'fleet')
            WHEN n % 20 IN (7, 8) THEN jsonb_build_object('status', 'in_progress')
            WHEN n % 20 BETWEEN 9 AND 13 THEN jsonb_build_object('status', 'completed')
            ELSE jsonb_build_object() END) ->> 'id';
        CASE n % 20
            WHEN 0 THEN story := latest;
            WHEN 7 THEN PERFORM tasks.task_note(jsonb_build_object('id', latest, 'text', 'Half done.'));
            WHEN 8 THEN PERFORM tasks.task_upsert(jsonb_build_object('id', latest, 'status', 'paused'));
            ELSE NULL;
        END CASE;
    END LOOP;
END $$"""

# The tables that hold a task's rows, the column that names it, and each column's value in a copy. A copy has ids of
# its own, and is a day older for each round. Reading this from the catalogue keeps it right as the schema changes.
_COPIED = """
SELECT attrelid::regclass::text, CASE WHEN attrelid = 'tasks.tasks'::regclass THEN 'id' ELSE 'task_id' END,
    jsonb_object_agg(attname, format(CASE
        WHEN atttypid = 'uuid'::regtype THEN 'md5(%I::text || round)::uuid'
        WHEN atttypid = 'timestamptz'::regtype THEN '%I - make_interval(days => round)'
        WHEN attname = 'arrival' THEN '%I + round * 100000'
        WHEN attname = 'position' THEN 'NULL'
        ELSE '%I' END, attname))
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attidentity = '' AND attgenerated = ''
    AND attrelid IN (SELECT attrelid FROM pg_attribute WHERE attname = 'task_id' UNION SELECT 'tasks.tasks'::regclass)
GROUP BY attrelid"""

# Whole copies of the store, and before those in time, copies of its completed tasks, of which half are archived.
_CHOOSE_COPIES = """
CREATE TEMP TABLE copies AS
SELECT id AS original, round, false AS is_archived FROM generate_series(1, {rounds}) round, tasks.tasks
UNION ALL (
    SELECT id, {rounds} + round, round % 2 = 0 FROM generate_series(1, {finished}) round,
        LATERAL (SELECT id FROM tasks.tasks WHERE status = 'completed' AND round > 0 OFFSET 0) done
    LIMIT {finished})
ORDER BY 2 DESC"""


@contextmanager
def empty_store() -> Iterator[PrivateStore]:
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as home:
        store = PrivateStore(Settings(TASKS_HOME=home))
        try:
            store.recover(PROFILE)
            yield store
        finally:
            store.cluster().stop()


@contextmanager
def sample_store(size: int, finished_up_to: int = 0) -> Iterator[PrivateStore]:
    with empty_store() as store:
        fill(store, size, finished_up_to)
        yield store


def fill(store: PrivateStore, size: int, finished_up_to: int = 0) -> None:
    """Four fifths of the tasks are ada's, and the rest are hidden from her. Finished copies make up the total.

    Today's tasks go through the public functions. A million would take half an hour that way, so the rest are copies.
    """
    today = min(size, _A_DAY)
    for profile, share in ((PROFILE, today * 4 // 5), ("bob", today // 5)):
        store.recover(profile)
        with driver.connect(store.connection_params(profile)) as connection:
            connection.execute(_FILL.format(last=share - 1, repo=REPO, profile=profile))
    with driver.connect(store.layout.connection_params(SUPERUSER, None)) as connection:
        if max(size, finished_up_to) > today:
            days = size // today
            connection.execute(_CHOOSE_COPIES.format(rounds=days - 1, finished=max(finished_up_to - days * today, 0)))
            _copy(connection)
        # What autovacuum would do within a minute.
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


def _copy(connection: driver.Connection) -> None:
    # No trigger runs, and each table's indexes are left alone until they are built anew at the end.
    connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '256MB'; ANALYZE")
    for table, key, values in connection.execute(_COPIED).fetchall():
        targets = [(table, values, "true")]
        if table == "tasks.tasks":
            archived = values | {"archived_at": values["finished_at"]}
            targets = [("tasks.task_archive", archived, "is_archived"), (table, values, "NOT is_archived")]
        for target, columns, wanted in targets:
            connection.execute(
                f"""UPDATE pg_index SET indisready = false, indisvalid = false WHERE indrelid = '{target}'::regclass;
                INSERT INTO {target} ({", ".join(columns)}) SELECT {", ".join(columns.values())}
                FROM copies JOIN {table} ON {key} = original WHERE {wanted};
                REINDEX TABLE {target}"""
            )


def environment_for(store: PrivateStore) -> dict[str, str]:
    """Nothing of the caller's own settings, and the identity in config.env as `init` leaves it."""
    Settings(TASKS_HOME=store.layout.home).save({"AGENT_NAME": PROFILE})
    return {"PATH": os.environ["PATH"], "HOME": store.layout.home, "TASKS_HOME": store.layout.home}
