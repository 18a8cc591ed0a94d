-- What takes the store's space, from the sizes of its files. No row is read.

CREATE OR REPLACE FUNCTION tasks_internal.space_used() RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(part, bytes) FROM (
        SELECT CASE
            WHEN relname IN ('task_events', 'removals', 'forgotten_tasks', 'removed_usage') THEN 'history'
            WHEN relname IN ('task_attempts', 'task_notes', 'task_specs', 'task_questions') THEN 'attempts_and_notes'
            WHEN relname IN ('task_messages', 'task_checkpoints') THEN 'transcripts'
            WHEN relname IN ('task_landings', 'task_evidence') THEN 'diffs'
            WHEN relname IN ('blobs', 'staged_blobs', 'task_artifacts') THEN 'files'
            WHEN relname LIKE 'search%' THEN 'search'
            WHEN relname IN ('tasks', 'task_archive', 'task_dependencies', 'task_links', 'task_metadata') THEN 'tasks'
            WHEN relname ~ '^(ledger_|receipt|task_(orders|reviews|bids))' THEN 'orders'
            ELSE 'other' END AS part, sum(pg_total_relation_size(oid)) AS bytes
        FROM pg_class WHERE relkind = 'r' AND relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
        GROUP BY 1) parts
$$;
