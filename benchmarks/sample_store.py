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
_BATCH = 2000

# Of every 20 tasks: a story, three slices, a blocked task, two fleet tasks, one in progress with a
# note, one paused, five completed, and the rest pending.
_FILL = """
DO $$
DECLARE
    fields jsonb;
    story text;
    latest text;
BEGIN
    FOR n IN {first}..{last} LOOP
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

# A year's history would take a quarter of an hour through the functions. Half of the copies are archived.
_COPY_FINISHED = """
CREATE TEMP TABLE copies AS
SELECT id AS original, gen_random_uuid() AS id, round % 2 = 0 AS is_archived, round * interval '1 day' AS age, t
FROM generate_series(1, 1000) round, LATERAL (SELECT id, t FROM tasks.tasks t WHERE status = 'completed' OFFSET 0) done
LIMIT {copies};
INSERT INTO tasks.tasks SELECT copied.* FROM copies, jsonb_populate_record(t,
    jsonb_build_object('id', id, 'created_at', (t).created_at - age, 'arrival', NULL)) copied WHERE NOT is_archived;
INSERT INTO tasks.task_archive SELECT copied.* FROM copies, jsonb_populate_record(t,
    jsonb_build_object('id', id, 'created_at', (t).created_at - age, 'archived_at', now())) copied WHERE is_archived;
INSERT INTO tasks.task_events (task_id, kind, actor, to_status, created_at)
SELECT c.id, kind, actor, to_status, created_at - age FROM copies c JOIN tasks.task_events ON task_id = original;
INSERT INTO tasks_internal.search_documents
SELECT id, note_id, document FROM copies JOIN tasks_internal.search_documents ON task_id = original"""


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
    """Four fifths of the tasks are ada's, and the rest are hidden from her. Finished copies make up the total."""
    with empty_store() as store:
        for profile, share in ((PROFILE, size * 4 // 5), ("bob", size // 5)):
            store.recover(profile)
            for first in range(0, share, _BATCH):
                last = min(first + _BATCH, share) - 1
                with driver.connect(store.connection_params(profile)) as connection:
                    connection.execute(_FILL.format(first=first, last=last, repo=REPO, profile=profile))
        with driver.connect(store.layout.connection_params(SUPERUSER, None)) as connection:
            if finished_up_to > size:
                connection.execute(_COPY_FINISHED.format(copies=finished_up_to - size))
            # What autovacuum would do within a minute.
            connection.execute("VACUUM ANALYZE")
            connection.execute("CHECKPOINT")
        yield store


def environment_for(store: PrivateStore) -> dict[str, str]:
    """Nothing of the caller's own settings, and the identity in config.env as `init` leaves it."""
    Settings(TASKS_HOME=store.layout.home).save({"AGENT_NAME": PROFILE})
    return {"PATH": os.environ["PATH"], "HOME": store.layout.home, "TASKS_HOME": store.layout.home}
