-- Search finds parts of words, and lists can come newest first.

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

CREATE TYPE tasks_internal.search_term AS (
    alternative integer,
    is_excluded boolean,
    typed text,
    stems tsquery
);

DROP FUNCTION IF EXISTS tasks_internal.search_matches(text), tasks_internal.latest_finished(jsonb, text[], integer);
