-- Keeping the search index current. 40_lists/search.sql reads it.
--
-- A task's own text is one *document*, and each note another. A document holds two kinds of entry:
--
--   stems    English words, as PostgreSQL reads them: "deploy" for "deploying". They give the rank. But PostgreSQL drops
--            stop words, and takes "src/app.py" or "os.path.join" for a single word.
--   pieces   the three characters at each place of each word, after a "P": Psrc, Prc/, Pc/a. A text that holds "app.py"
--            holds all of its pieces, so the index finds the few texts that are worth reading.
--
-- The extension pg_trgm works alike, but not every server has it or lets a plain role install it. A text or a word that
-- is too long to cut up has the entry LONG instead, and every search reads it. No stem has a capital letter.
--
-- Making documents would be most of the time of a large import or upgrade. So those leave them empty, and store each text
-- as `unread`. Until the sweep has caught up, a search scans those texts and makes a document for each likely one.

CREATE OR REPLACE FUNCTION tasks_internal.search_pieces(words text) RETURNS tsvector
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF octet_length(words) > 60000 THEN
        RETURN 'LONG';
    END IF;
    RETURN array_to_tsvector(ARRAY(
        SELECT CASE WHEN octet_length(word) > 2000 THEN 'LONG' ELSE 'P' || substr(word, place, 3) END
        FROM (SELECT word, generate_series(1, CASE WHEN octet_length(word) > 2000 THEN 1 ELSE length(word) END) AS place
            FROM (SELECT DISTINCT string_to_table(replace(lower(words), E'\n', ' '), ' ') COLLATE "C") split (word)) places));
END $$;

-- `extras` are a task's tags and its acceptance list. A tsvector ends at 1 MB, which only a long text of four-byte
-- characters could reach.
CREATE OR REPLACE FUNCTION tasks_internal.search_document(title text, body text, extras text[]) RETURNS tsvector
LANGUAGE sql STABLE AS $$
    SELECT setweight(to_tsvector('english', coalesce(title, '')), 'A') || to_tsvector('english', concat_ws(' ',
        array_to_string(extras, ' '), CASE WHEN octet_length(body) > 300000 THEN left(body, 50000) ELSE body END))
        || tasks_internal.search_pieces(concat_ws(' ', title, array_to_string(extras, ' '), body))
$$;

-- From the stored text. `note` is 0 for the task's own.
CREATE OR REPLACE FUNCTION tasks_internal.document_of(task uuid, note bigint) RETURNS tsvector
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF note <> 0 THEN
        RETURN (SELECT tasks_internal.search_document(NULL, text, '{}') FROM tasks.task_notes WHERE task_id = task AND id = note);
    END IF;
    RETURN (SELECT tasks_internal.search_document(content, description, tags || acceptance)
        FROM tasks_internal.all_tasks() WHERE id = task);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.index_unread_texts(most integer) RETURNS void
LANGUAGE sql SET client_min_messages = warning SET gin_pending_list_limit = '16MB' AS $$
    UPDATE tasks_internal.search_documents
    SET document = coalesce(tasks_internal.document_of(task_id, note_id), ''), unread = NULL
    WHERE (task_id, note_id) IN (
        SELECT task_id, note_id FROM tasks_internal.search_documents WHERE unread IS NOT NULL
        ORDER BY written_at DESC LIMIT most FOR UPDATE SKIP LOCKED)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.index_text(
    task uuid, note bigint, title text, body text, extras text[] DEFAULT '{}'
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET client_min_messages = warning AS $$
BEGIN
    INSERT INTO tasks_internal.search_documents VALUES (task, note, tasks_internal.search_document(title, body, extras))
    ON CONFLICT (task_id, note_id) DO UPDATE SET document = excluded.document, unread = NULL;
END $$;
