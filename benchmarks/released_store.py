"""A large private cluster of release 0.1.0. Its own functions make a sample, and copies of that make up the size."""

import json
from pathlib import Path

from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER, Layout

SAMPLE = 1000

# Of every 20 tasks: a story with three slices, two that wait, two in progress with a note, one paused, seven completed,
# and the rest pending. Some stories are paused and one repository has a capital, which the upgrade has to correct.
_SAMPLE = f"""
DO $$
DECLARE
    story text;
    latest text;
BEGIN
    FOR n IN 0..{SAMPLE - 1} LOOP
        latest := tasks.task_upsert(jsonb_build_object(
            'content', format('Task %s: fix the health check of the dashboard', n), 'priority', n / 7 % 4,
            'description', repeat('Some words about what to do. ', 5), 'tags', ARRAY['area-' || n % 7],
            'project', 'project-' || n % 5, 'repo', CASE WHEN n % 50 = 5 THEN 'Docs' WHEN n % 3 > 0 THEN 'website' END
        ) || CASE
            WHEN n % 20 = 0 THEN jsonb_build_object('kind', 'story')
            WHEN n % 20 <= 3 THEN jsonb_build_object('parent_id', story)
            WHEN n % 20 <= 5 THEN jsonb_build_object('depends_on', latest)
            WHEN n % 20 <= 15 THEN jsonb_build_object('status', 'in_progress')
            ELSE jsonb_build_object() END) ->> 'id';
        IF n % 20 = 0 THEN
            story := latest;
        ELSIF n % 200 = 3 THEN
            PERFORM tasks.task_upsert(jsonb_build_object('id', story, 'status', status))
            FROM unnest('{{in_progress,paused}}'::text[]) status;
        ELSIF n % 20 IN (6, 7) THEN
            PERFORM tasks.task_note(jsonb_build_object('id', latest, 'text', 'Half done: see src/health.py.'));
        ELSIF n % 20 BETWEEN 8 AND 15 THEN
            PERFORM tasks.task_upsert(
                jsonb_build_object('id', latest, 'status', CASE n % 20 WHEN 8 THEN 'paused' ELSE 'completed' END));
        END IF;
    END LOOP;
END $$"""
_ARCHIVE = """
WITH moved AS (DELETE FROM tasks.tasks t WHERE status = 'completed' AND arrival % 2 = 0 RETURNING t)
INSERT INTO tasks.task_archive
SELECT archived.* FROM moved, jsonb_populate_record(t, jsonb_build_object('archived_at', now())) archived"""
_COPIED = (
    *("tasks.tasks", "tasks.task_archive", "tasks.task_dependencies", "tasks.task_notes", "tasks.task_attempts"),
    *("tasks.task_events", "tasks_internal.search_documents"),
)
# Indexes that are built afterwards take a fraction of the time.
_INDEXES = """
SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
FROM pg_index WHERE indrelid = %s::regclass AND NOT indisprimary"""
_COLUMNS = """
SELECT quote_ident(attname), atttypid::regtype::text FROM pg_attribute
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_COUNTERS = "SELECT setval(oid, %s) FROM pg_class WHERE relkind = 'S' AND relname ~ 'arrivals|task_events|task_notes'"
# No counter of the sample gets this far.
_STEP = 10 * SAMPLE


def connect(home: str, profile: str | None = None) -> driver.Connection:
    """As the superuser, without a profile. A client would upgrade the store."""
    prefix = json.loads(Path(home, "store.json").read_text())["role_prefix"]
    return driver.connect(Layout(home).connection_params(f"{prefix}p_{profile}" if profile else SUPERUSER, None))


def columns_of(connection: driver.Connection, table: str) -> dict[str, str]:
    return dict(connection.execute(_COLUMNS, [table]).fetchall())


def _in_copy(column: str, column_type: str) -> str:
    """Each copy has ids and counters of its own, and is an hour older than the one before."""
    if column_type == "uuid":
        return f"md5({column}::text || copy)::uuid"
    if column_type == "timestamp with time zone":
        return f"{column} - copy * interval '1 hour'"
    if column in ("id", "note_id", "arrival", '"position"'):
        return f"{column} + CASE {column} WHEN 0 THEN 0 ELSE copy * {_STEP} END"
    return column


def fill(home: str, profile: str, size: int) -> None:
    with connect(home, profile) as agent:
        agent.execute(_SAMPLE)
        # The first reader gives the events their places in the feed.
        agent.execute("SELECT tasks.event_list('{}')")
    copies = size // SAMPLE
    with connect(home) as connection:
        connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '256MB'")
        connection.execute(_ARCHIVE)
        for table in _COPIED:
            indexes = connection.execute(_INDEXES, [table]).fetchall()
            values = ", ".join(_in_copy(*column) for column in columns_of(connection, table).items())
            copying = f"""INSERT INTO {table} OVERRIDING SYSTEM VALUE
                SELECT {values} FROM generate_series(1, {copies - 1}) copy, {table}"""
            connection.execute(";".join([*(drop for drop, _ in indexes), copying, *(make for _, make in indexes)]))
        connection.execute(_COUNTERS, [copies * _STEP])
        # What autovacuum would have done long ago.
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
