-- Importing a batch of tasks as the caller's personal ones, or in a shared repository as the team's. Several batches in
-- one transaction make one import.
--
-- An entry names its story and prerequisites by key, and comes after them. The store wins: a task that it has, or
-- had, is left alone. A link to a task that is hidden or missing is left out and reported, the same for both.
--
-- For speed, the whole batch is built and checked in memory, and then written with one statement for each table.
-- The steps share these values. Say that the store has the task "a", and the batch has the entries "b" and "c", which
-- both depend on it:
--
--   ids      each key's task id                                       {"a": A, "b": B, "c": C}
--   known    the stored tasks that the batch names, then its entries  [task A, task B, task C]
--   stored   how many of `known` are stored tasks                     1, so entry n is at place 1 + n
--   places   where in `known` each id first occurs                    {A: 1, B: 2, C: 3}
--
-- An entry that makes no task leaves its place in `known` NULL.

-- The stored tasks among these ids. Locked, so that none changes before its new dependants' flags are committed.
CREATE OR REPLACE FUNCTION tasks_internal.lock_for_import(ids uuid[]) RETURNS tasks.tasks[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    ids := ARRAY(SELECT id FROM tasks_internal.all_tasks() WHERE id = ANY (ids));
    PERFORM FROM tasks.tasks WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    PERFORM FROM tasks.task_archive WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    RETURN ARRAY(SELECT t FROM tasks_internal.all_tasks() t WHERE id = ANY (ids));
END $$;

-- The id for every key that the batch mentions: as an entry's own, as a parent or as a prerequisite.
CREATE OR REPLACE FUNCTION tasks_internal.ids_for_import(profile text, entries jsonb[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.imported_ids(profile, ARRAY(
        SELECT (e ->> 'key') COLLATE "C" FROM unnest(entries) e
        UNION SELECT e ->> 'parent' FROM unnest(entries) e
        UNION SELECT jsonb_array_elements_text('[]' || (e -> 'depends_on')) FROM unnest(entries) e
    ) COLLATE "default")
$$;

CREATE OR REPLACE FUNCTION tasks_internal.places_for_import(entries jsonb[], ids jsonb, stored_tasks tasks.tasks[])
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    stored constant integer := cardinality(stored_tasks);
BEGIN
    RETURN (SELECT jsonb_object_agg(id, first) FROM (
        SELECT id, min(n) AS first FROM (
            SELECT id::text COLLATE "C", ordinality FROM unnest(stored_tasks) WITH ORDINALITY
            UNION ALL SELECT ids ->> (e ->> 'key'), stored + n FROM unnest(entries) WITH ORDINALITY given (e, n)
        ) listed (id, n) WHERE id IS NOT NULL GROUP BY id) firsts);
END $$;

-- Raises an entry's error again under the entry's name. A value that PostgreSQL itself couldn't read is "invalid".
CREATE OR REPLACE FUNCTION tasks_internal.refuse_import(
    entry jsonb, number integer, state text, message text, hint text
) RETURNS void LANGUAGE sql AS $$
    SELECT tasks_internal.refuse_part(coalesce(tasks_internal.clip(entry ->> 'label', 200), 'entry ' || number),
        CASE WHEN state LIKE 'TD%' THEN state ELSE 'TD001' END, message,
        coalesce(nullif(hint, ''), 'Correct that value.') || ' Nothing was imported.')
$$;

-- Step 1: decides each entry's outcome, and adds to `known` the row of each that makes a task, still without links.
CREATE OR REPLACE FUNCTION tasks_internal.build_imported(
    request tasks_internal.request, entries jsonb[], ids jsonb, places jsonb,
    INOUT known tasks.tasks[], OUT outcomes text[]
) LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    stored constant integer := cardinality(known);
    gone constant jsonb := tasks_internal.once_created(request.profile, ARRAY(
        SELECT id::uuid FROM jsonb_each(places) listed (id, n) WHERE n::integer > stored));
    -- Most entries share their labels, so each distinct set is checked once. `alike` has, for each entry, the number of
    -- the first entry with the same labels, and `labelled` has under that number a task with only those labels.
    alike constant integer[] := ARRAY(
        SELECT min(n) OVER (PARTITION BY tasks_internal.entry_labels(e)::text COLLATE "C")
        FROM unnest(entries) WITH ORDINALITY given (e, n) ORDER BY n);
    labelled tasks.tasks[] := '{}';
    inbox_correlations text[] := '{}';
    number integer := 0;
    entry jsonb;
    task_id text;
    task tasks.tasks;
    hint text;
BEGIN
    outcomes := '{}';
    FOREACH entry IN ARRAY entries LOOP
        number := number + 1;
        task_id := ids ->> tasks_internal.required_text_arg(entry, 'key', 2201);
        outcomes[number] := CASE
            WHEN (places -> task_id)::integer < stored + number THEN
                CASE WHEN tasks_internal.says_more(entry, known[(places -> task_id)::integer]) THEN 'differs'
                    ELSE 'existing' END
            WHEN gone ? task_id THEN 'gone'
            -- A plain task in the place of a typed one or an order would pass for the real one.
            WHEN entry ->> 'lifecycle' <> 'plain' THEN 'not_plain'
            ELSE 'created' END;
        CONTINUE WHEN outcomes[number] <> 'created';

        task := labelled[alike[number]];
        IF task.status IS NULL THEN
            task := tasks_internal.labelled_task(request, tasks_internal.entry_labels(entry));
            labelled[alike[number]] := task;
        END IF;
        -- A microsecond apart, so that undated entries keep their order.
        task := tasks_internal.imported_task(task, entry, task_id::uuid,
            moment - (cardinality(entries) - number) * interval '1 microsecond');
        IF task.source = 'inbox' AND task.correlation_id IS NOT NULL THEN
            IF task.correlation_id = ANY (inbox_correlations) OR (tasks_internal.same_message(task)).id IS NOT NULL THEN
                outcomes[number] := 'existing';
                CONTINUE;
            END IF;
            inbox_correlations := array_append(inbox_correlations, task.correlation_id);
        END IF;
        known[stored + number] := task;
    END LOOP;
EXCEPTION WHEN SQLSTATE 'TD000' OR data_exception THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM tasks_internal.refuse_import(entry, number, SQLSTATE, SQLERRM, hint);
END $$;

-- Step 3: reads the notes and the metadata of the entries that make a task. `added` and `lost` are those of step 2.
CREATE OR REPLACE FUNCTION tasks_internal.read_imported_extras(
    entries jsonb[], outcomes text[], added tasks.tasks[], lost jsonb[],
    OUT notes tasks.task_notes[], OUT metadata tasks.task_metadata[]
) LANGUAGE plpgsql AS $$
DECLARE
    number integer := 0;
    created integer := 0;
    entry jsonb;
    note tasks.task_notes;
    kept jsonb;
    hint text;
BEGIN
    notes := '{}';
    metadata := '{}';
    FOREACH entry IN ARRAY entries LOOP
        number := number + 1;
        CONTINUE WHEN outcomes[number] <> 'created';
        created := created + 1;
        IF entry -> 'notes' <> '[]' THEN
            FOREACH note IN ARRAY tasks_internal.imported_notes(added[created], entry) LOOP
                notes := array_append(notes, note);
            END LOOP;
        END IF;
        kept := CASE WHEN lost[number] IS NULL THEN entry -> 'metadata'
            ELSE tasks_internal.with_lost_links(entry -> 'metadata', lost[number]) END;
        IF kept NOT IN ('null', '{}') THEN
            metadata := array_append(metadata, tasks_internal.imported_metadata(added[created], kept));
        END IF;
    END LOOP;
EXCEPTION WHEN SQLSTATE 'TD000' OR data_exception THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM tasks_internal.refuse_import(entry, number, SQLSTATE, SQLERRM, hint);
END $$;

-- Adds up to 10,000 entries as the caller's personal tasks, and leaves alone those that the store has. `links` are
-- added last, each as {"from": KEY, "to": KEY, "type"}.
CREATE OR REPLACE FUNCTION tasks.task_import(args jsonb) RETURNS jsonb
-- The search index takes new words in bulk, and is cheaper the more there are at once.
LANGUAGE plpgsql SECURITY DEFINER SET work_mem = '64MB' SET gin_pending_list_limit = '16MB'
-- A custom plan would hold a copy of each array that it is given.
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{tasks,links,default_repo,session}');
    here constant text := tasks_internal.repo_arg(args, 'default_repo');
    entries jsonb[] := tasks_internal.objects_arg(args, 'tasks', 10000);
    ids jsonb;
    stored_tasks tasks.tasks[];
    places jsonb;
    built record;
    linked record;
    extras record;
BEGIN
    PERFORM tasks_internal.lock_named('profile ' || request.profile);
    PERFORM tasks_internal.lock_named('dependencies');
    -- A team's exported task that names no repository goes to the team of the one that it is brought into.
    IF tasks_internal.shared_team(here) IS NOT NULL THEN
        entries := ARRAY(
            SELECT CASE WHEN e ? 'scope' THEN e ELSE jsonb_build_object('repo', here) || e END FROM unnest(entries) e);
    END IF;
    ids := tasks_internal.ids_for_import(request.profile, entries);
    stored_tasks := tasks_internal.lock_for_import(ARRAY(SELECT value::uuid FROM jsonb_each_text(ids)));
    places := tasks_internal.places_for_import(entries, ids, stored_tasks);

    built := tasks_internal.build_imported(request, entries, ids, places, stored_tasks);
    linked := tasks_internal.link_imported(request, entries, ids, places, built.known, cardinality(stored_tasks));
    extras := tasks_internal.read_imported_extras(entries, built.outcomes, linked.added, linked.lost);
    PERFORM tasks_internal.write_imported(request, linked.added, linked.links, extras.notes, extras.metadata);
    PERFORM tasks_internal.check_imported_slices(linked.added, places);
    PERFORM tasks_internal.link_follow_ups(request, tasks_internal.checked_run_of(request),
        ARRAY(SELECT id FROM unnest(linked.added)));
    RETURN jsonb_build_object('outcomes', built.outcomes, 'repairs', tasks_internal.import_repairs(linked.lost),
        'lost_links', tasks_internal.import_typed_links(request, tasks_internal.objects_arg(args, 'links', 10000)));
END $$;
