-- Which task an entry of a saved list stands for. A match is remembered, so a second restore of the
-- list finds the same task even after it was renamed or pruned, and never a newer namesake.

-- The visible task that an entry names by its id, whole or cut to the eight digits that listings show.
CREATE OR REPLACE FUNCTION tasks_internal.task_named_by(reference text) RETURNS uuid
LANGUAGE plpgsql STABLE AS $$
DECLARE
    bounds record;
BEGIN
    IF reference IS NULL OR (reference !~* '^[0-9a-f]{8}$' AND tasks_internal.uuid_or_null(reference) IS NULL) THEN
        RETURN NULL;
    END IF;
    bounds := tasks_internal.id_range(reference);
    RETURN (SELECT (array_agg(id))[1] FROM tasks_internal.all_tasks()
        WHERE id BETWEEN bounds.low AND bounds.high HAVING count(*) = 1);
END $$;

-- The key of an entry that has only its text to go by.
CREATE OR REPLACE FUNCTION tasks_internal.phrase_key(here text, phrase text) RETURNS uuid
LANGUAGE sql STABLE AS $$
    SELECT left(encode(sha256(convert_to(
        coalesce('/' || tasks_internal.repo_path(here), tasks_internal.repo_name(here), '') || phrase, 'UTF8')),
        'hex'), 32)::uuid
$$;

-- `key` is what the match is remembered by. `task_id` is NULL for an entry that is new here.
CREATE OR REPLACE FUNCTION tasks_internal.match_entries(caller text, entries jsonb, here text)
RETURNS TABLE (place bigint, entry jsonb, key uuid, task_id uuid) LANGUAGE sql STABLE AS $$
    WITH listed AS MATERIALIZED (
        SELECT place, entry, btrim(entry ->> 'content', E' \t\r\n') AS title,
            tasks_internal.uuid_or_null(entry ->> 'id') AS full_id,
                tasks_internal.task_named_by(entry ->> 'id') AS named
        FROM jsonb_array_elements(entries) WITH ORDINALITY given (entry, place)),
    -- A host's ids ("1", "2") mean nothing in its next session, so those entries go by their text.
    worded AS (
        SELECT place, title, row_number() OVER (PARTITION BY title ORDER BY place) AS nth
        FROM listed WHERE full_id IS NULL AND named IS NULL),
    -- An untrusted namesake counts from any repository, or its text would come back as a trusted task.
    namesakes AS MATERIALIZED (
        SELECT id, title, tasks_internal.is_untrusted(source) AS untrusted, row_number() OVER (
            PARTITION BY title
                ORDER BY NOT tasks_internal.is_untrusted(source), finished_at IS NOT NULL, created_at) AS nth
        FROM tasks_internal.all_tasks(), btrim(content, E' \t\r\n') title
        WHERE EXISTS (SELECT FROM worded) AND title IN (SELECT title FROM worded)
            AND (tasks_internal.is_in_repo(repo, repo_path, tasks_internal.repo_keys(here)) IS NOT FALSE
                OR tasks_internal.is_untrusted(source))),
    by_text AS (
        SELECT place, format('/%s/%s', worded.nth, worded.title) AS phrase, coalesce(same.id, tainted.id) AS id
        FROM worded LEFT JOIN namesakes same USING (title, nth)
            LEFT JOIN namesakes tainted ON tainted.title = worded.title AND tainted.nth = 1 AND tainted.untrusted)
    SELECT place, entry, key, coalesce(
        named, (SELECT task_id FROM tasks_internal.restored_entries WHERE profile = caller AND entry_key = key),
            -- What was restored here while this clone went by a name alone, or by another path.
            (SELECT task_id FROM unnest(string_to_array(here, '|')) word, tasks_internal.restored_entries
             WHERE profile = caller AND entry_key IN (tasks_internal.phrase_key(word, phrase),
                 tasks_internal.phrase_key(tasks_internal.repo_name(word), phrase)) LIMIT 1),
            by_text.id)
    FROM listed LEFT JOIN by_text USING (place),
        LATERAL (SELECT coalesce(named, full_id, tasks_internal.phrase_key(here, phrase))) keyed (key)
$$;

-- Whether this profile once created the task, going by its events, which outlive it. It answers only for the caller's
-- own tasks, so it reveals no hidden one.
CREATE OR REPLACE FUNCTION tasks_internal.was_pruned(profile text, task uuid) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT EXISTS (SELECT FROM tasks.task_events WHERE task_id = task AND kind = 'created' AND actor = profile)
        OR EXISTS (SELECT FROM tasks_internal.forgotten_tasks WHERE task_id = task AND created_by = profile)
$$;

-- Whether an entry was another agent's task. If the caller can't find such a task, it may have been reassigned or
-- pruned, and only its creator can tell. So it is skipped, and not added a second time.
CREATE OR REPLACE FUNCTION tasks_internal.is_another_agents(request tasks_internal.request, entry jsonb) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT coalesce(entry ->> 'created_by' <> request.profile, false) AND (
        EXISTS (SELECT FROM tasks_internal.profiles WHERE name = entry ->> 'created_by')
        OR (entry ->> 'scope' IS NOT DISTINCT FROM 'fleet' AND NOT request.is_orchestrator))
$$;
