-- What a restore does with one entry of a saved list. It ends in one of these outcomes:
--
--   created     the store lacked its task
--   updated     its task took the entry's status
--   unchanged   its task was there, in that status
--   kept        its task was there, and stays in another status
--   untrusted   skipped: it came from the inbox, and the caller didn't ask for those
--   gone        skipped: its task was pruned, or is hidden by now
--   foreign     skipped: it is another agent's task
--   typed       skipped: a list lacks a typed task's input
--   order       skipped: a list can't post an order again

-- Whether a stored task may take its entry's status. The move must be a step forward, on a plain task that is the
-- caller's to move, and the entry must be no older than the stored task.
CREATE OR REPLACE FUNCTION tasks_internal.may_advance(
    request tasks_internal.request, task tasks.tasks, entry jsonb, wanted text
) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (task.status, wanted) IN (('pending', 'in_progress'), ('pending', 'completed'), ('pending', 'cancelled'),
            ('in_progress', 'completed'), ('in_progress', 'cancelled'))
        AND tasks_internal.may_edit(request, task)
        AND coalesce(task.holder, task.assignee, request.profile) = request.profile
        AND tasks_internal.lifecycle_of(task) = 'plain'
        AND (tasks_internal.attempt_of(task.id, task.attempt)).lease_seconds IS NULL
        AND coalesce(request.profile = ANY (task.allowed_profiles), true)
        AND NOT (task.blocked AND wanted = 'in_progress')
        AND (task.kind IS DISTINCT FROM 'story' OR tasks_internal.count_slices(task.id) ->> 'open' = '0')
        AND CASE WHEN entry ->> 'updated_at' IS NOT NULL
            THEN tasks_internal.parse_time(entry ->> 'updated_at', 'updated_at') = task.updated_at
            -- With no time to go by, the list is known to be newer only than a task that it names by id,
            -- or that came from such a list, and that nobody has worked on since.
            ELSE NOT tasks_internal.removed_from(task.id) ? 'history' AND NOT EXISTS (
                SELECT FROM tasks.task_events
                WHERE task_id = task.id AND coalesce(reason, '') NOT IN ('restore', 'slice started')
                    AND (kind IN ('status_changed', 'noted')
                        OR (kind = 'created' AND tasks_internal.task_named_by(entry ->> 'id') IS NULL))) END
$$;

-- Adds an entry's task if the store lacks it, still pending. Returns the outcome, and the task's id.
CREATE OR REPLACE FUNCTION tasks_internal.restore_missing(
    request tasks_internal.request, entry jsonb, options jsonb, key uuid, INOUT task_id uuid, OUT outcome text
) LANGUAGE plpgsql AS $$
DECLARE
    stored tasks.tasks;
    flagged constant boolean := tasks_internal.flag_arg(entry, 'untrusted')
        OR tasks_internal.is_untrusted(lower(entry ->> 'source')) IS TRUE;
    own_id constant uuid := CASE WHEN key = tasks_internal.id_for(request.profile, key) THEN key END;
    fields jsonb;
    created jsonb;
BEGIN
    -- An earlier entry of this very list may have added it.
    SELECT * INTO stored FROM tasks_internal.all_tasks() WHERE id = coalesce(task_id, own_id);
    IF (flagged OR tasks_internal.is_untrusted(stored.source))
        AND NOT tasks_internal.flag_arg(options, 'include_inbox') THEN
        outcome := 'untrusted';
    ELSIF stored.id IS NOT NULL THEN
        task_id := stored.id;
        outcome := 'unchanged';
    ELSIF task_id IS NOT NULL OR tasks_internal.was_pruned(request.profile, own_id) THEN
        outcome := 'gone';
    ELSIF tasks_internal.is_another_agents(request, entry) THEN
        outcome := 'foreign';
    ELSIF entry ->> 'input_cid' IS NOT NULL THEN
        -- The list lacks its input, and a plain task in its place would pass for the real one.
        outcome := 'typed';
    ELSIF entry ->> 'terms' IS NOT NULL THEN
        outcome := 'order';
    ELSIF NOT entry ? 'content' THEN
        PERFORM tasks_internal.refuse('invalid', 'it has no "content"',
            hint => 'Put each task''s title under the key "content".');
    ELSE
        SELECT jsonb_object_agg(field, value) INTO fields FROM jsonb_each(entry) given (field, value)
        WHERE field = ANY (tasks_internal.field_keys()) OR field IN ('held', 'repo_path');
        created := tasks_internal.create_task(request, new_id => own_id, args =>
            jsonb_build_object('source', 'session', 'default_repo', options -> 'default_repo') || fields
                || CASE WHEN flagged THEN '{"source": "inbox"}' ELSE '{}' END::jsonb);
        task_id := created ->> 'id';
        outcome := CASE created -> 'existed' WHEN 'true' THEN 'unchanged' ELSE 'created' END;
        -- A saved list names every task's scope, whether or not anybody chose it.
        UPDATE tasks.tasks SET kept_personal = NULL WHERE id = (created ->> 'id')::uuid AND outcome = 'created';
    END IF;
    IF task_id <> key THEN
        INSERT INTO tasks_internal.restored_entries VALUES (request.profile, key, task_id) ON CONFLICT DO NOTHING;
    END IF;
END $$;

-- Gives a task its entry's status, where that is allowed. Returns the outcome.
CREATE OR REPLACE FUNCTION tasks_internal.restore_status(
    request tasks_internal.request, entry jsonb, task_id uuid, outcome text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    -- Such an entry doesn't say what it waits for, so it is put aside until somebody resumes it.
    wanted constant text := CASE WHEN tasks_internal.is_waiting_word(entry ->> 'status') THEN 'paused'
        ELSE tasks_internal.parse_status(coalesce(nullif(entry ->> 'status', ''), 'pending')) END;
    task tasks.tasks;
BEGIN
    IF outcome NOT IN ('created', 'unchanged')
        OR wanted = (SELECT status FROM tasks_internal.all_tasks() WHERE id = task_id) THEN
        RETURN outcome;
    END IF;
    task := tasks_internal.lock_task(task_id);
    -- A paused story's slices stay as they are, and starting another agent's task would take it from them.
    IF EXISTS (SELECT FROM tasks.tasks WHERE id = task.parent_id AND status = 'paused')
        OR entry ->> 'holder' <> request.profile
    THEN
        RETURN CASE outcome WHEN 'created' THEN outcome ELSE 'kept' END;
    ELSIF outcome = 'unchanged' THEN
        IF NOT tasks_internal.may_advance(request, task, entry, wanted) THEN
            RETURN 'kept';
        END IF;
        PERFORM tasks_internal.move_task(request, task, wanted);
        RETURN 'updated';
    ELSIF wanted IN ('review', 'expired') THEN
        PERFORM tasks_internal.refuse('invalid', format('a task can''t be restored as %s', wanted),
            hint => 'Use pending, in_progress, paused, completed, failed or cancelled.');
    END IF;

    -- A new story follows its slices if they say more than its own entry does.
    IF task.kind = 'story' AND (wanted = 'pending' OR
        (wanted = ANY (tasks_internal.end_statuses()) AND tasks_internal.count_slices(task_id) ->> 'open' <> '0'))
    THEN
        RETURN outcome;
    ELSIF task.blocked AND wanted NOT IN ('completed', 'cancelled') THEN
        RETURN outcome;
    ELSIF tasks_internal.is_waiting_word(entry ->> 'status') THEN
        PERFORM tasks_internal.add_note(request, task,
            format('It was %s in the list that it was restored from.', lower(btrim(entry ->> 'status'))));
    ELSIF wanted IN ('paused', 'failed') THEN
        PERFORM tasks_internal.move_task(request, task, 'in_progress');
    END IF;
    PERFORM tasks_internal.move_task(request, tasks_internal.lock_task(task_id), wanted);
    RETURN outcome;
END $$;

-- Points an entry at its story in this store. `ids` maps the list's ids to ours, and `parents` maps them to
-- their parents'. Deeper levels are flattened, and a slice whose story can't take it stands alone.
CREATE OR REPLACE FUNCTION tasks_internal.with_story(
    request tasks_internal.request, entry jsonb, ids jsonb, parents jsonb
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    root text := tasks_internal.parent_of(entry);
    story uuid;
BEGIN
    IF root IS NULL THEN
        RETURN entry;
    END IF;
    FOR depth IN 1..64 LOOP
        EXIT WHEN parents ->> root IS NULL;
        root := parents ->> root;
    END LOOP;
    SELECT id INTO story FROM tasks.tasks t
    WHERE id = coalesce((ids ->> root)::uuid, tasks_internal.task_named_by(root))
        AND kind = 'story' AND (finished_at IS NULL OR self_ended) AND tasks_internal.may_edit(request, t);
    RETURN entry - 'kind' || jsonb_build_object('parent_id', story);
END $$;
