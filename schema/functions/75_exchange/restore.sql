-- Bringing back a saved list: the output of `pending`, or an agent host's own to-do list.
--
-- The store wins. A task that it already has keeps its fields, and takes the list's status only
-- if that is a step forward and nothing else has moved the task since.
--
-- restore_matching.sql finds the task that each entry stands for, and restore_entries.sql has the rules for one entry.

CREATE OR REPLACE FUNCTION tasks_internal.parent_of(entry jsonb) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT nullif(coalesce(entry ->> 'parent_id', entry ->> 'parent'), '') $$;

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

CREATE OR REPLACE FUNCTION tasks_internal.refuse_restore(place integer, state text, message text, hint text)
RETURNS void LANGUAGE sql AS $$
    SELECT tasks_internal.refuse_part('entry ' || place, state, message, hint || ' Nothing was restored.')
$$;

-- The set of ids that some entry names as its parent, as the keys of an object.
CREATE OR REPLACE FUNCTION tasks_internal.parents_named_in(entries jsonb[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(parent, true) FROM unnest(entries) entry, tasks_internal.parent_of(entry) parent
    WHERE parent IS NOT NULL
$$;

-- Step 1: adds the tasks that the store lacks, all pending. An entry that is another's parent is marked as a story.
-- `orphans` counts the new tasks whose story could not take them.
CREATE OR REPLACE FUNCTION tasks_internal.restore_tasks(
    request tasks_internal.request, options jsonb, keys uuid[], INOUT entries jsonb[], INOUT task_ids uuid[],
    OUT outcomes text[], OUT orphans integer
) LANGUAGE plpgsql AS $$
DECLARE
    has_children constant jsonb := tasks_internal.parents_named_in(entries);
    parents constant jsonb := (
        SELECT jsonb_object_agg(entry ->> 'id', tasks_internal.parent_of(entry)) FROM unnest(entries) entry
        WHERE entry ->> 'id' IS NOT NULL);
    story_ids jsonb := '{}';
    place integer;
    placed jsonb;
    restored record;
    hint text;
BEGIN
    outcomes := array_fill(NULL::text, ARRAY[cardinality(entries)]);
    orphans := 0;
    -- Top-level stories go first, so that their slices can join them.
    FOR place IN
        SELECT n FROM generate_subscripts(entries, 1) n
        ORDER BY has_children ? (entries[n] ->> 'id') IS NOT TRUE OR tasks_internal.parent_of(entries[n]) IS NOT NULL, n
    LOOP
        IF has_children ? (entries[place] ->> 'id') THEN
            entries[place] := entries[place] || '{"kind": "story"}';
        END IF;
        placed := tasks_internal.with_story(request, entries[place], story_ids, parents);
        restored := tasks_internal.restore_missing(request, placed, options, keys[place], task_ids[place]);
        task_ids[place] := restored.task_id;
        outcomes[place] := restored.outcome;
        IF has_children ? (entries[place] ->> 'id') THEN
            story_ids := story_ids || jsonb_build_object(entries[place] ->> 'id', restored.task_id);
        END IF;
        IF restored.outcome = 'created' AND tasks_internal.parent_of(entries[place]) IS NOT NULL
            AND placed ->> 'parent_id' IS NULL THEN
            orphans := orphans + 1;
        END IF;
    END LOOP;
EXCEPTION WHEN SQLSTATE 'TD000' THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM tasks_internal.refuse_restore(place, SQLSTATE, SQLERRM, hint);
END $$;

-- Step 2: gives the tasks their entries' statuses. Returns the outcomes as they are after that.
CREATE OR REPLACE FUNCTION tasks_internal.restore_statuses(
    request tasks_internal.request, entries jsonb[], task_ids uuid[], outcomes text[]
) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    place integer;
    hint text;
BEGIN
    -- Tasks that end go first, because that may unblock ones that start. Among each, stories follow their slices.
    FOR place IN
        SELECT n FROM generate_subscripts(entries, 1) n
        ORDER BY tasks_internal.status_named(entries[n] ->> 'status') = ANY (tasks_internal.end_statuses()) IS NOT TRUE,
            entries[n] -> 'kind' = '"story"' IS TRUE, n
    LOOP
        outcomes[place] := tasks_internal.restore_status(request, entries[place], task_ids[place], outcomes[place]);
    END LOOP;
    RETURN outcomes;
EXCEPTION WHEN SQLSTATE 'TD000' THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM tasks_internal.refuse_restore(place, SQLSTATE, SQLERRM, hint);
END $$;

-- Step 3: gives the new tasks their dependencies. This comes last because a blocked task can't start, and a task that
-- was started before it became blocked must come back started.
CREATE OR REPLACE FUNCTION tasks_internal.restore_dependencies(
    request tasks_internal.request, entries jsonb[], task_ids uuid[], outcomes text[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- From the list's ids to this store's.
    ids constant jsonb := (
        SELECT jsonb_object_agg(entry ->> 'id', id) FROM unnest(entries, task_ids) listed (entry, id)
        WHERE entry ->> 'id' IS NOT NULL);
    place integer;
    hint text;
BEGIN
    FOR place IN
        SELECT n FROM generate_subscripts(entries, 1) n
        WHERE outcomes[n] = 'created' AND entries[n] ->> 'depends_on' <> '[]'
    LOOP
        PERFORM tasks_internal.add_dependencies(request, tasks_internal.lock_task(task_ids[place]), ARRAY(
            SELECT t.id::text FROM unnest(tasks_internal.list_arg(entries[place], 'depends_on', 1000)) listed
            JOIN tasks_internal.all_tasks() t
                ON t.id = coalesce((ids ->> listed)::uuid, tasks_internal.task_named_by(listed))));
    END LOOP;
EXCEPTION WHEN SQLSTATE 'TD000' THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM tasks_internal.refuse_restore(place, SQLSTATE, SQLERRM, hint);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.restore_report(
    entries jsonb[], task_ids uuid[], outcomes text[], orphans integer
) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'created', count(*) FILTER (WHERE outcome = 'created'),
        'updated', count(*) FILTER (WHERE outcome = 'updated'),
        'unchanged', count(*) FILTER (WHERE outcome IN ('unchanged', 'kept')),
        'skipped', count(*) FILTER (WHERE outcome IN ('untrusted', 'gone', 'foreign', 'typed', 'order')),
        'warnings', ARRAY(
            SELECT format('Added without a story, as their parent is not an open story of yours: %s.', orphans)
            WHERE orphans > 0),
        'items', coalesce(jsonb_agg(jsonb_build_object(
            'id', coalesce(id, tasks_internal.uuid_or_null(entry ->> 'id')), 'outcome', outcome)), '[]'))
    FROM unnest(entries, task_ids, outcomes) result (entry, id, outcome)
$$;

-- Brings back a saved list of tasks, adding those that the store lacks.
CREATE OR REPLACE FUNCTION tasks.session_restore(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{tasks,include_inbox,default_repo,session}');
    -- These four have one element for each entry, in the list's order.
    entries jsonb[];
    keys uuid[];
    task_ids uuid[];
    outcomes text[];
    adds_dependencies boolean;
    orphans integer;
BEGIN
    request.reason := 'restore';
    request.no_notify := true;
    PERFORM tasks_internal.lock_named('profile ' || request.profile);
    SELECT coalesce(array_agg(entry ORDER BY place), '{}'), array_agg(key ORDER BY place),
        array_agg(task_id ORDER BY place), bool_or(task_id IS NULL AND entry ->> 'depends_on' <> '[]')
    INTO entries, keys, task_ids, adds_dependencies
    FROM tasks_internal.match_entries(request.profile, tasks_internal.entries_of(args -> 'tasks'),
        tasks_internal.repo_arg(args, 'default_repo'));
    -- The graph's lock must come before any task's.
    IF adds_dependencies THEN
        PERFORM tasks_internal.lock_named('dependencies');
    END IF;

    SELECT * INTO entries, task_ids, outcomes, orphans
    FROM tasks_internal.restore_tasks(request, args - 'tasks', keys, entries, task_ids);
    outcomes := tasks_internal.restore_statuses(request, entries, task_ids, outcomes);
    PERFORM tasks_internal.restore_dependencies(request, entries, task_ids, outcomes);
    RETURN tasks_internal.restore_report(entries, task_ids, outcomes, orphans);
END $$;
