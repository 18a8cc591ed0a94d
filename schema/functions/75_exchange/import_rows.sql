-- Step 4 of an import: writing the checked batch, with one statement for each table. These see past row
-- security, which would look each task up again for every row that names it.

-- Moves these tasks to the archive. `moments` has the time of archiving for each id.
CREATE OR REPLACE FUNCTION tasks_internal.archive_imported(ids uuid[], moments jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH moved AS (DELETE FROM tasks.tasks t WHERE id = ANY (ids) RETURNING t AS task, id)
    INSERT INTO tasks.task_archive
    SELECT archived.* FROM moved,
        jsonb_populate_record(task, jsonb_build_object('archived_at', moments -> moved.id::text)) archived;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.write_imported(
    request tasks_internal.request, added tasks.tasks[], links tasks.task_dependencies[], notes tasks.task_notes[],
    extras tasks.task_metadata[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET client_min_messages = warning AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    archived constant jsonb := (
        SELECT jsonb_object_agg(id, archived_at) FROM unnest(added) WHERE archived_at IS NOT NULL);
    is_large constant boolean := cardinality(added) >= 1000;
    archived_ids constant uuid[] := ARRAY(SELECT jsonb_object_keys(archived)::uuid);
BEGIN
    -- Archived tasks too pass through the live table, whose trigger derives their index keys.
    IF archived IS NOT NULL THEN
        added := ARRAY(SELECT jsonb_populate_record(t, '{"archived_at": null}') FROM unnest(added) t);
    END IF;
    INSERT INTO tasks.tasks SELECT * FROM unnest(added);
    INSERT INTO tasks.task_dependencies SELECT DISTINCT * FROM unnest(links);
    INSERT INTO tasks.task_metadata SELECT * FROM unnest(extras);
    -- Like one that was started by hand, a task that comes in progress has an attempt with no lease.
    INSERT INTO tasks.task_attempts (task_id, number, profile, session, status, claimed_at, started_at)
    SELECT id, attempt, request.profile, request.session, 'running', started_at, started_at
    FROM unnest(added) WHERE holder IS NOT NULL;
    WITH written AS (
        INSERT INTO tasks.task_notes AS n (task_id, author, text, created_at)
        SELECT task_id, author, text, created_at FROM unnest(notes) RETURNING n)
    SELECT array_agg(n) INTO notes FROM written;
    INSERT INTO tasks_internal.search_documents (task_id, note_id, document, unread)
    SELECT task, note, CASE WHEN is_large THEN '' ELSE tasks_internal.search_document(title, body, others) END,
        CASE WHEN is_large THEN lower(concat_ws(' ', title, array_to_string(others, ' '), body)) END
    FROM (SELECT id, 0, content, description, tags || acceptance FROM unnest(added)
        UNION ALL SELECT task_id, id, NULL, text, '{}' FROM unnest(notes)) texts (task, note, title, body, others);

    INSERT INTO tasks.task_events (task_id, kind, to_status, attempt, actor, session, reason, no_notify, created_at)
    SELECT *, request.profile, request.session, 'import', true, moment FROM (
        SELECT id, 'created', status, attempt FROM unnest(added)
        UNION ALL SELECT task_id, 'noted', NULL, NULL FROM unnest(notes)
        UNION ALL SELECT id, 'archived', NULL, NULL FROM unnest(archived_ids) id) happened;
    PERFORM tasks_internal.archive_imported(archived_ids, archived);
    PERFORM tasks_internal.wake_waiters();
END $$;

-- Refuses a cycle in a batch. Entries wait only for earlier ones, so a cycle needs a story, which waits for its later
-- slices: X depends on story S, and then a slice of S depends on X. So only the slices of a story that something
-- earlier depends on are searched, all in one walk.
CREATE OR REPLACE FUNCTION tasks_internal.check_imported_slices(added tasks.tasks[], places jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    suspects constant uuid[] := ARRAY(
        SELECT slice.id FROM unnest(added) slice
        WHERE slice.parent_id IS NOT NULL AND EXISTS (
            SELECT FROM tasks.task_dependencies
            WHERE depends_on = slice.parent_id
                AND coalesce((places -> task_id::text)::integer, 0) <= (places -> slice.id::text)::integer
            OFFSET 0));
BEGIN
    IF suspects <> '{}' AND tasks_internal.circle_through(suspects) IS NOT NULL THEN
        PERFORM tasks_internal.refuse_cycle();
    END IF;
END $$;
