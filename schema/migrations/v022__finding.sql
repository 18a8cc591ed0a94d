-- Search finds parts of words, and lists can come newest first.

-- Rows from before keep a NULL here, by which 90_install/2_search_documents.sql knows to index them again.
ALTER TABLE tasks_internal.search_documents ADD written_at timestamptz;
ALTER TABLE tasks_internal.search_documents ALTER written_at SET DEFAULT clock_timestamp();
CREATE INDEX search_by_time ON tasks_internal.search_documents (written_at);

CREATE TYPE tasks_internal.search_term AS (
    alternative integer,
    is_excluded boolean,
    typed text,
    stems tsquery
);

DROP FUNCTION IF EXISTS tasks_internal.search_matches(text), tasks_internal.latest_finished(jsonb, text[], integer);
