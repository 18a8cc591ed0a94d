-- Keeping the search index current. 40_lists/search.sql reads it.

-- `extras` are a task's tags and its acceptance list. A tsvector ends at 1 MB, which only a long text of four-byte
-- characters could reach.
CREATE OR REPLACE FUNCTION tasks_internal.search_document(title text, body text, extras text[]) RETURNS tsvector
LANGUAGE sql STABLE AS $$
    SELECT setweight(to_tsvector('english', coalesce(title, '')), 'A') || to_tsvector('english', concat_ws(' ',
        array_to_string(extras, ' '), CASE WHEN octet_length(body) > 300000 THEN left(body, 50000) ELSE body END))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.index_text(
    task uuid, note bigint, title text, body text, extras text[] DEFAULT '{}'
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET client_min_messages = warning AS $$
BEGIN
    INSERT INTO tasks_internal.search_documents VALUES (task, note, tasks_internal.search_document(title, body, extras))
    ON CONFLICT (task_id, note_id) DO UPDATE SET document = excluded.document;
END $$;
