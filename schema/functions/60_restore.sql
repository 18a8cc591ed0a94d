-- Bringing back a saved list: the output of `pending`, or an agent host's own to-do list.
--
-- The store wins. A task that it already has keeps its fields, and takes the list's status only
-- if that is a step forward and nothing else has moved the task since. A task that it lacks is
-- added under an id derived from the entry, so a second restore finds it.

-- The entries of a list, each with the id that it has or will get in this store.
CREATE OR REPLACE FUNCTION tasks_internal.identify_entries(profile text, entries jsonb, here text)
RETURNS TABLE (place bigint, entry jsonb, task_id uuid) LANGUAGE sql STABLE AS $$
    WITH listed AS (
        SELECT place, entry, entry ->> 'content' AS content,
            CASE WHEN entry ->> 'id' ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN (entry ->> 'id')::uuid END AS id
        FROM jsonb_array_elements(entries) WITH ORDINALITY given (entry, place)),
    -- A host's ids ("1", "2") mean nothing in its next session, so those entries go by their text.
    worded AS (SELECT place, content, row_number() OVER (PARTITION BY content ORDER BY place) AS nth FROM listed WHERE id IS NULL),
    namesakes AS MATERIALIZED (
        SELECT id, content, row_number() OVER (PARTITION BY content ORDER BY finished_at IS NOT NULL, created_at) AS nth
        FROM tasks_internal.all_tasks()
        WHERE EXISTS (SELECT FROM worded) AND content IN (SELECT content FROM worded)
            AND profile IN (created_by, assignee, holder) AND coalesce(repo = here, true)),
    by_text AS (
        SELECT place, coalesce(
            (SELECT id FROM tasks_internal.all_tasks() WHERE id = derived), namesakes.id, derived) AS id
        FROM worded LEFT JOIN namesakes USING (content, nth),
            tasks_internal.id_from_key(profile, format('%s/%s/%s', here, nth, content)) derived)
    SELECT place, entry, CASE
        WHEN listed.id IS NULL THEN by_text.id
        WHEN listed.id = tasks_internal.id_for(profile, listed.id)
            OR EXISTS (SELECT FROM tasks_internal.all_tasks() t WHERE t.id = listed.id OFFSET 0) THEN listed.id
        ELSE tasks_internal.id_from_key(profile, listed.id::text)
    END
    FROM listed LEFT JOIN by_text USING (place)
$$;

-- Events outlive their task, so they tell a pruned task from one that was never here. Only events
-- of the caller's own count, which says nothing about anyone else's tasks.
CREATE OR REPLACE FUNCTION tasks_internal.was_pruned(profile text, task uuid) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT coalesce(bool_or(kind = 'pruned') AND bool_or(actor = profile), false) FROM tasks.task_events WHERE task_id = task
$$;

CREATE OR REPLACE FUNCTION tasks_internal.may_advance(request tasks_internal.request, task tasks.tasks, entry jsonb, wanted text)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (task.status, wanted) IN (('pending', 'in_progress'), ('pending', 'completed'), ('pending', 'cancelled'),
            ('in_progress', 'completed'), ('in_progress', 'cancelled'))
        AND tasks_internal.may_edit(request, task.scope, task.created_by)
        AND coalesce(task.holder = request.profile, true)
        AND NOT (task.blocked AND wanted = 'in_progress')
        AND (task.kind IS DISTINCT FROM 'story' OR tasks_internal.count_slices(task.id) ->> 'open' = '0')
        AND CASE WHEN entry ->> 'updated_at' IS NOT NULL
            THEN tasks_internal.parse_time(entry ->> 'updated_at', 'updated_at') = task.updated_at
            ELSE NOT EXISTS (
                SELECT FROM tasks.task_events
                WHERE task_id = task.id AND kind = 'status_changed' AND reason IS DISTINCT FROM 'restore'
                    AND reason IS DISTINCT FROM 'slice started') END
$$;

-- Adds the task of one entry, still pending. Returns the outcome, and the id of the task that stands for it.
CREATE OR REPLACE FUNCTION tasks_internal.restore_missing(
    request tasks_internal.request, entry jsonb, args jsonb, INOUT task_id uuid, OUT outcome text
) LANGUAGE plpgsql AS $$
DECLARE
    stored tasks.tasks;
    flagged constant boolean := tasks_internal.flag_arg(entry, 'untrusted')
        OR tasks_internal.is_untrusted(lower(entry ->> 'source')) IS TRUE;
    fields jsonb;
    created jsonb;
BEGIN
    SELECT * INTO stored FROM tasks_internal.all_tasks() WHERE id = task_id;
    IF (flagged OR tasks_internal.is_untrusted(stored.source)) AND NOT tasks_internal.flag_arg(args, 'include_inbox') THEN
        outcome := 'untrusted';
    ELSIF stored.id IS NOT NULL THEN
        outcome := 'unchanged';
    ELSIF tasks_internal.was_pruned(request.profile, task_id) THEN
        outcome := 'pruned';
    ELSE
        SELECT jsonb_object_agg(key, value) INTO fields FROM jsonb_each(entry) WHERE key = ANY (tasks_internal.field_keys());
        created := tasks_internal.create_task(request, new_id => task_id, args =>
            jsonb_build_object('source', 'session', 'default_repo', args -> 'default_repo') || coalesce(fields, '{}')
                || CASE WHEN flagged THEN '{"source": "inbox"}' ELSE '{}' END::jsonb);
        task_id := created ->> 'id';
        outcome := CASE created -> 'existed' WHEN 'true' THEN 'unchanged' ELSE 'created' END;
    END IF;
END $$;

-- Gives a task its entry's status, where that is allowed. Returns the outcome.
CREATE OR REPLACE FUNCTION tasks_internal.restore_status(request tasks_internal.request, entry jsonb, task_id uuid, outcome text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    wanted constant text := tasks_internal.parse_status(coalesce(entry ->> 'status', 'pending'));
    task tasks.tasks;
BEGIN
    IF outcome NOT IN ('created', 'unchanged') THEN
        RETURN outcome;
    END IF;
    task := tasks_internal.lock_task(task_id);
    IF task.status = wanted THEN
        RETURN outcome;
    ELSIF outcome = 'unchanged' THEN
        IF NOT tasks_internal.may_advance(request, task, entry, wanted) THEN
            RETURN 'kept';
        END IF;
        PERFORM tasks_internal.move_task(request, task, wanted);
        RETURN 'updated';
    END IF;

    -- A new story follows its slices if they say more than its own entry does.
    IF task.kind = 'story' AND (wanted = 'pending' OR
        (wanted = ANY (tasks_internal.end_statuses()) AND tasks_internal.count_slices(task_id) ->> 'open' <> '0'))
    THEN
        RETURN outcome;
    ELSIF task.blocked AND wanted NOT IN ('completed', 'cancelled') THEN
        RETURN outcome;
    ELSIF wanted IN ('paused', 'failed') THEN
        PERFORM tasks_internal.move_task(request, task, 'in_progress');
    END IF;
    PERFORM tasks_internal.move_task(request, tasks_internal.lock_task(task_id), wanted);
    RETURN outcome;
END $$;

-- Points an entry at its story in this store. `ids` maps the list's ids to ours, and `parents` maps them to
-- their parents'. Deeper levels are flattened, and a slice whose story is gone stands alone.
CREATE OR REPLACE FUNCTION tasks_internal.with_story(request tasks_internal.request, entry jsonb, ids jsonb, parents jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    root text := coalesce(entry ->> 'parent_id', entry ->> 'parent');
    story uuid;
BEGIN
    IF root IS NULL THEN
        RETURN entry;
    END IF;
    FOR depth IN 1..64 LOOP
        EXIT WHEN parents ->> root IS NULL;
        root := parents ->> root;
    END LOOP;
    SELECT id INTO story FROM tasks.tasks
    WHERE id = coalesce(ids ->> root, substring(root FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$'))::uuid
        AND kind = 'story' AND status = ANY (tasks_internal.open_statuses()) AND tasks_internal.may_edit(request, scope, created_by);
    RETURN entry - 'kind' || jsonb_build_object('parent_id', story);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.entries_of(document jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    entries constant jsonb := coalesce(document -> 'todos', document -> 'items', document);
BEGIN
    IF jsonb_typeof(entries) IS DISTINCT FROM 'array' OR entries @? 'strict $[*] ? (@.type() != "object")' THEN
        PERFORM tasks_internal.refuse('invalid', 'that is not a list of tasks',
            hint => 'Give the output of `task-db pending`, or {"todos": [{"content": …, "status": …}]}.');
    END IF;
    RETURN entries;
END $$;

CREATE OR REPLACE FUNCTION tasks.session_restore(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{tasks,include_inbox,default_repo,session}');
    options constant jsonb := args - 'tasks';
    entries jsonb[];
    task_ids uuid[];
    outcomes text[];
    ids jsonb;
    parents jsonb;
    has_children jsonb;
    place integer;
    restored record;
    hint text;
BEGIN
    request.reason := 'restore';
    request.no_notify := true;
    PERFORM tasks_internal.lock_named('profile ' || request.profile), tasks_internal.lock_named('dependencies');

    SELECT coalesce(array_agg(entry ORDER BY e.place), '{}'), array_agg(task_id ORDER BY e.place),
        jsonb_object_agg(entry ->> 'id', task_id) FILTER (WHERE entry ->> 'id' IS NOT NULL),
        jsonb_object_agg(entry ->> 'id', entry -> 'parent') FILTER (WHERE entry ->> 'id' IS NOT NULL),
        jsonb_object_agg(entry ->> 'parent', true) FILTER (WHERE entry ->> 'parent' IS NOT NULL)
    INTO entries, task_ids, ids, parents, has_children
    FROM tasks_internal.identify_entries(
        request.profile, tasks_internal.entries_of(args -> 'tasks'), tasks_internal.name_arg(args, 'default_repo')) e;
    outcomes := array_fill(NULL::text, ARRAY[cardinality(entries)]);

    BEGIN
        -- Stories are added before their slices, and take their status after them.
        FOR place IN
            SELECT n FROM generate_subscripts(entries, 1) n
            ORDER BY NOT coalesce(entries[n] ->> 'kind' = 'story' OR has_children ? (entries[n] ->> 'id'), false)
                OR entries[n] ->> 'parent' IS NOT NULL, n
        LOOP
            IF has_children ? (entries[place] ->> 'id') THEN
                entries[place] := entries[place] || '{"kind": "story"}';
            END IF;
            restored := tasks_internal.restore_missing(
                request, tasks_internal.with_story(request, entries[place], ids, parents), options, task_ids[place]);
            task_ids[place] := restored.task_id;
            outcomes[place] := restored.outcome;
        END LOOP;

        FOR place IN SELECT n FROM generate_subscripts(entries, 1) n ORDER BY entries[n] -> 'kind' = '"story"' IS TRUE, n LOOP
            outcomes[place] := tasks_internal.restore_status(request, entries[place], task_ids[place], outcomes[place]);
        END LOOP;

        -- Last, because a task that was started before it became blocked must come back started.
        FOR place IN
            SELECT n FROM generate_subscripts(entries, 1) n WHERE outcomes[n] = 'created' AND entries[n] ->> 'depends_on' <> '[]'
        LOOP
            PERFORM tasks_internal.add_dependencies(request, tasks_internal.lock_task(task_ids[place]), ARRAY(
                SELECT t.id::text FROM unnest(tasks_internal.list_arg(entries[place], 'depends_on', 1000)) listed
                JOIN tasks_internal.all_tasks() t ON t.id = coalesce((ids ->> listed)::uuid, (tasks_internal.id_range(listed)).low)));
        END LOOP;
    EXCEPTION WHEN SQLSTATE 'TD000' THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RAISE EXCEPTION USING ERRCODE = SQLSTATE, MESSAGE = format('entry %s: %s', place, SQLERRM),
            HINT = hint || ' Nothing was restored.';
    END;

    RETURN (
        SELECT jsonb_build_object(
            'created', count(*) FILTER (WHERE outcome = 'created'),
            'updated', count(*) FILTER (WHERE outcome = 'updated'),
            'unchanged', count(*) FILTER (WHERE outcome IN ('unchanged', 'kept')),
            'skipped', count(*) FILTER (WHERE outcome IN ('untrusted', 'pruned')),
            'items', coalesce(jsonb_agg(jsonb_build_object('id', id, 'outcome', outcome)), '[]'))
        FROM unnest(task_ids, outcomes) result (id, outcome));
END $$;
