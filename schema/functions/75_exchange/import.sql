-- Importing a batch of tasks as the caller's personal ones. Several batches in one transaction make one import.
--
-- An entry names its story and prerequisites by key, and comes after them. The store wins: a task that it has, or
-- had, is left alone. A link to a task that is hidden or missing is left out and reported, the same for both.

-- The stored tasks among these ids. Locked, so that none changes before its new dependants' flags are committed.
CREATE OR REPLACE FUNCTION tasks_internal.lock_for_import(ids uuid[]) RETURNS tasks.tasks[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    ids := ARRAY(SELECT id FROM tasks_internal.all_tasks() WHERE id = ANY (ids));
    PERFORM FROM tasks.tasks WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    PERFORM FROM tasks.task_archive WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    RETURN ARRAY(SELECT t FROM tasks_internal.all_tasks() t WHERE id = ANY (ids));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_later_entry(key text) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('conflict',
        format('it names %s, which does not come before it, and so could make a cycle', tasks_internal.quoted(key)),
        hint => 'Put each entry after its story and its prerequisites.')
$$;

-- Adds up to 10,000 entries as the caller's personal tasks, and leaves alone those that the store has.
CREATE OR REPLACE FUNCTION tasks.task_import(args jsonb) RETURNS jsonb
-- The search index takes new words in bulk, and is cheaper the more there are at once.
LANGUAGE plpgsql SECURITY DEFINER SET work_mem = '64MB' SET gin_pending_list_limit = '16MB' AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{tasks,session}');
    entries constant jsonb[] := tasks_internal.objects_arg(args, 'tasks', 10000);
    moment constant timestamptz := tasks_internal.now();
    -- The stored tasks that the batch names, then one place for each entry. `places` finds them by id.
    known tasks.tasks[];
    stored integer;
    places jsonb;
    ids jsonb;
    gone jsonb;
    -- For each entry, the number of its set of labels; and for each set, a task that has only those.
    label_sets integer[];
    labelled tasks.tasks[] := '{}';
    entry jsonb;
    place integer;
    other_place integer;
    key text;
    task tasks.tasks;
    other tasks.tasks;
    outcome text;
    outcomes text[] := '{}';
    repairs jsonb[] := '{}';
    messages text[] := '{}';
    added tasks.tasks[] := '{}';
    links tasks.task_dependencies[] := '{}';
    notes tasks.task_notes[] := '{}';
    extras tasks.task_metadata[] := '{}';
    note tasks.task_notes;
    archived jsonb[] := '{}';
    hint text;
BEGIN
    PERFORM tasks_internal.lock_named('profile ' || request.profile);
    PERFORM tasks_internal.lock_named('dependencies');
    SELECT jsonb_object_agg(named, tasks_internal.imported_id(request.profile, named)) INTO ids FROM (
        SELECT (e ->> 'key') COLLATE "C" FROM unnest(entries) e
        UNION SELECT e ->> 'parent' FROM unnest(entries) e
        UNION SELECT jsonb_array_elements_text('[]' || (e -> 'depends_on')) FROM unnest(entries) e
    ) keys (named) WHERE named IS NOT NULL;
    known := tasks_internal.lock_for_import(ARRAY(SELECT value::uuid FROM jsonb_each_text(ids)));
    stored := cardinality(known);
    SELECT jsonb_object_agg(id, first) INTO places FROM (
        SELECT id, min(n) AS first FROM (
            SELECT id::text COLLATE "C", ordinality FROM unnest(known) WITH ORDINALITY
            UNION ALL SELECT ids ->> (e ->> 'key'), stored + n FROM unnest(entries) WITH ORDINALITY given (e, n)
        ) listed (id, n) WHERE id IS NOT NULL GROUP BY id) firsts;
    gone := tasks_internal.once_created(request.profile, ARRAY(
        SELECT id::uuid FROM jsonb_each(places) listed (id, n) WHERE n::integer > stored));
    label_sets := ARRAY(
        SELECT min(n) OVER (PARTITION BY tasks_internal.entry_labels(e)::text COLLATE "C")
        FROM unnest(entries) WITH ORDINALITY given (e, n) ORDER BY n);

    BEGIN
        FOREACH entry IN ARRAY entries LOOP
            place := stored + cardinality(outcomes) + 1;
            key := ids ->> tasks_internal.required_text_arg(entry, 'key', 200);
            outcome := CASE
                WHEN (places -> key)::integer < place THEN 'existing'
                WHEN gone ? key THEN 'gone'
                -- A plain task in the place of a typed one or an order would pass for the real one.
                WHEN entry ->> 'lifecycle' <> 'plain' THEN 'not_plain'
                ELSE 'created' END;
            IF outcome = 'existing' THEN
                IF tasks_internal.says_more(entry, known[(places -> key)::integer]) THEN
                    outcome := 'differs';
                END IF;
            ELSIF outcome = 'created' THEN
                task := labelled[label_sets[place - stored]];
                IF task.status IS NULL THEN
                    task := tasks_internal.labelled_task(request, tasks_internal.entry_labels(entry));
                    labelled[label_sets[place - stored]] := task;
                END IF;
                -- A microsecond apart, so that undated entries keep their order.
                task := tasks_internal.imported_task(task, entry, key::uuid,
                    moment - (stored + cardinality(entries) - place) * interval '1 microsecond');
                IF task.source = 'inbox' AND task.correlation_id IS NOT NULL THEN
                    IF task.correlation_id = ANY (messages) OR (tasks_internal.same_message(task)).id IS NOT NULL THEN
                        outcome := 'existing';
                    END IF;
                    messages := array_append(messages, task.correlation_id);
                END IF;
            END IF;
            IF outcome <> 'created' THEN
                outcomes := array_append(outcomes, outcome);
                CONTINUE;
            END IF;

            IF entry ->> 'parent' IS NOT NULL THEN
                other_place := places -> (ids ->> (entry ->> 'parent'));
                other := known[other_place];
                IF other_place >= place THEN
                    PERFORM tasks_internal.refuse_later_entry(entry ->> 'parent');
                ELSIF task.kind = 'story' THEN
                    PERFORM tasks_internal.refuse('invalid', 'stories don''t nest', hint => 'Leave out its kind.');
                ELSIF other.kind = 'story' AND other.scope = 'personal' AND tasks_internal.may_edit(request, other)
                    AND (other.finished_at IS NULL OR task.finished_at IS NOT NULL)
                THEN
                    task.kind := 'slice';
                    task.parent_id := other.id;
                    task.blocked := other.blocked;
                ELSIF other_place > stored AND other.id IS NOT NULL THEN
                    PERFORM tasks_internal.refuse('invalid', 'its parent is not a story, or has ended before it',
                        hint => 'Give the parent the kind "story", and an open status while a slice is open.');
                ELSE
                    entry := tasks_internal.with_lost_link(entry, 'parent', entry ->> 'parent');
                    repairs := array_append(repairs, jsonb_build_object('entry', place - stored, 'message',
                        'Its parent is not an open personal story of yours in this store, so it stands alone.'));
                END IF;
            END IF;

            IF entry ? 'depends_on' THEN
                FOREACH key IN ARRAY tasks_internal.list_arg(entry, 'depends_on', 100000) LOOP
                    other_place := places -> (ids ->> key);
                    other := known[other_place];
                    IF other_place >= place THEN
                        PERFORM tasks_internal.refuse_later_entry(key);
                    ELSIF other.id IS NULL THEN
                        entry := tasks_internal.with_lost_link(entry, 'dropped_dependencies', key);
                        repairs := array_append(repairs, jsonb_build_object('entry', place - stored, 'message',
                            format('Dropped its dependency on %s, which is not in this store.',
                                tasks_internal.quoted(key))));
                    ELSE
                        links := array_append(links, ROW(task.id, other.id)::tasks.task_dependencies);
                        task.blocked := task.blocked OR other.status <> 'completed';
                    END IF;
                END LOOP;
            END IF;
            task.blocked := task.blocked AND task.finished_at IS NULL;

            IF entry -> 'notes' <> '[]' THEN
                FOREACH note IN ARRAY tasks_internal.imported_notes(task, entry) LOOP
                    notes := array_append(notes, note);
                END LOOP;
            END IF;
            IF entry -> 'metadata' NOT IN ('null', '{}') THEN
                extras := array_append(extras, tasks_internal.imported_metadata(task, entry -> 'metadata'));
            END IF;
            IF task.archived_at IS NOT NULL THEN
                archived := array_append(archived, jsonb_build_array(task.id, task.archived_at));
                task.archived_at := NULL;
            END IF;
            known[place] := task;
            added := array_append(added, task);
            outcomes := array_append(outcomes, outcome);
        END LOOP;
    EXCEPTION WHEN SQLSTATE 'TD000' OR data_exception THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RAISE EXCEPTION USING ERRCODE = CASE WHEN SQLSTATE LIKE 'TD%' THEN SQLSTATE ELSE 'TD001' END,
            MESSAGE = format('%s: %s',
                coalesce(tasks_internal.clip(entry ->> 'label', 200), 'entry ' || place - stored), SQLERRM),
            HINT = coalesce(nullif(hint, ''), 'Correct that value.') || ' Nothing was imported.';
    END;

    PERFORM tasks_internal.write_imported(request, added, links, notes, extras,
        (SELECT jsonb_object_agg(pair ->> 0, pair -> 1) FROM unnest(archived) pair));
    PERFORM tasks_internal.check_imported_slices(added, places);
    RETURN jsonb_build_object('outcomes', outcomes, 'repairs', repairs);
END $$;
