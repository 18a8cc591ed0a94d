-- The indexes that keep reads as quick in a large store as in a small one.

-- What the brief reads.
ALTER TABLE tasks.task_attempts ADD COLUMN branch text;

-- Partial, so a task that is simply added, claimed and completed gets an entry in the first alone.
CREATE INDEX tasks_by_finish ON tasks.tasks (viewers, status, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX tasks_by_due ON tasks.tasks (viewers, due) WHERE due IS NOT NULL AND finished_at IS NULL;
CREATE INDEX tasks_interrupted ON tasks.tasks (lane, started_at)
    WHERE status IN ('pending', 'paused') AND attempt IS NOT NULL;
CREATE INDEX archive_by_finish ON tasks.task_archive (viewers, status, finished_at);
CREATE INDEX tasks_deferred_by_lane ON tasks.tasks (lane, deferred_until) WHERE deferred_until IS NOT NULL;

-- Search finds parts of words, and lists can come newest first.
--
-- Every document needs making again, which would take minutes in a large store. So each text is stored as `unread`, which
-- a search finds alike. The table is filled afresh and indexed afterwards, at a fraction of an update's cost.
TRUNCATE tasks_internal.search_documents;
DROP INDEX tasks_internal.search_by_word;
ALTER TABLE tasks_internal.search_documents
    DROP CONSTRAINT search_documents_pkey,
    ADD written_at timestamptz DEFAULT clock_timestamp(),
    ADD unread text;

WITH all_tasks AS NOT MATERIALIZED (SELECT * FROM tasks.tasks UNION ALL SELECT * FROM tasks.task_archive)
INSERT INTO tasks_internal.search_documents (task_id, note_id, document, written_at, unread)
SELECT id, 0, ''::tsvector, created_at, lower(concat_ws(' ', content, array_to_string(tags, ' '), description))
FROM all_tasks
UNION ALL
-- A pruned task leaves its notes behind.
SELECT task_id, id, '', created_at, lower(text) FROM tasks.task_notes WHERE task_id IN (SELECT id FROM all_tasks);

ALTER TABLE tasks_internal.search_documents ADD PRIMARY KEY (task_id, note_id);
CREATE INDEX search_by_word ON tasks_internal.search_documents USING gin (document) WHERE unread IS NULL;
CREATE INDEX search_by_time ON tasks_internal.search_documents (written_at);
CREATE INDEX search_unread ON tasks_internal.search_documents (written_at) WHERE unread IS NOT NULL;

CREATE TYPE tasks_internal.search_term AS (
    alternative integer,
    is_excluded boolean,
    typed text,
    stems tsquery
);

-- `show` reads a large story's oldest slices, and counts the rest, from the index alone.
DROP INDEX tasks.tasks_by_story, tasks.archive_by_story;
CREATE INDEX tasks_by_story ON tasks.tasks (parent_id, status, created_at) INCLUDE (viewers, is_order)
    WHERE parent_id IS NOT NULL;
CREATE INDEX archive_by_story ON tasks.task_archive (parent_id, status, created_at) WHERE parent_id IS NOT NULL;

-- No call pays for rows that are hidden from it, or for more of a history than it shows.
CREATE TABLE tasks_internal.feed_stretches (
    first_id bigint NOT NULL,
    last_id bigint PRIMARY KEY,
    first_position bigint NOT NULL UNIQUE
);

-- The events that are not seen by just those who see their task: a run's by its agent, and a link's by its task. No event
-- of a claim or a submit is in this index.
CREATE INDEX events_seen_apart ON tasks.task_events
    ((CASE WHEN kind IN ('run_started', 'run_ended') THEN actor ELSE task_id::text END))
    WHERE kind IN ('run_started', 'run_ended', 'link_added', 'link_removed');

CREATE INDEX artifacts_by_age ON tasks.task_artifacts (task_id, created_at);

CREATE INDEX facts_by_viewers ON tasks.facts (viewers);
CREATE INDEX facts_by_word ON tasks.facts USING gin (to_tsvector('english', text));
