-- Step 2 of an import: joining the new tasks to their stories and prerequisites. import.sql explains the values.
--
-- A link whose other end is not to be had is *lost*. The task is imported without it, the caller is told, and the
-- link's key is kept in the task's metadata. One entry's lost links are {"parent": KEY, "dropped_dependencies": [KEY]}.

CREATE OR REPLACE FUNCTION tasks_internal.refuse_later_entry(key text) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('conflict',
        format('it names %s, which does not come before it, and so could make a cycle', tasks_internal.quoted(key)),
        hint => 'Put each entry after its story and its prerequisites.')
$$;

-- The task as a slice of `story`, or as it was if that can't take it. A story of the same batch must be able to.
CREATE OR REPLACE FUNCTION tasks_internal.as_imported_slice(
    request tasks_internal.request, task tasks.tasks, story tasks.tasks, story_is_new boolean
) RETURNS tasks.tasks LANGUAGE plpgsql AS $$
BEGIN
    IF task.kind = 'story' THEN
        PERFORM tasks_internal.refuse('invalid', 'stories don''t nest', hint => 'Leave out its kind.');
    ELSIF story.kind = 'story' AND tasks_internal.may_edit(request, story)
        AND (story.scope = 'personal' OR story.team = task.team OR story_is_new)
        AND (story.finished_at IS NULL OR task.finished_at IS NOT NULL)
    THEN
        task.kind := 'slice';
        IF task.every IS NOT NULL THEN
            PERFORM tasks_internal.check_recurrence(request, NULL, task);
        END IF;
        task.parent_id := story.id;
        task.blocked := tasks_internal.holds_back_slices(story);
        task.urgency := CASE task.priority WHEN 0 THEN story.urgency ELSE task.urgency END;
        task.scope := story.scope;
        task.team := story.team;
    ELSIF story_is_new AND story.id IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'its parent is not a story, or has ended before it',
            hint => 'Give the parent the kind "story", and an open status while a slice is open.');
    END IF;
    RETURN task;
END $$;

-- Returns the new tasks in the batch's order, their dependencies, and for each entry its lost links or NULL.
CREATE OR REPLACE FUNCTION tasks_internal.link_imported(
    request tasks_internal.request, entries jsonb[], ids jsonb, places jsonb, known tasks.tasks[], stored integer,
    OUT added tasks.tasks[], OUT links tasks.task_dependencies[], OUT lost jsonb[]
) LANGUAGE plpgsql AS $$
DECLARE
    number integer := 0;
    entry jsonb;
    task tasks.tasks;
    key text;
    other_place integer;
    other tasks.tasks;
    dropped text[];
    hint text;
BEGIN
    added := '{}';
    links := '{}';
    lost := array_fill(NULL::jsonb, ARRAY[cardinality(entries)]);
    FOREACH entry IN ARRAY entries LOOP
        number := number + 1;
        task := known[stored + number];
        CONTINUE WHEN task.id IS NULL;

        key := entry ->> 'parent';
        IF key IS NOT NULL THEN
            other_place := places -> (ids ->> key);
            IF other_place >= stored + number THEN
                PERFORM tasks_internal.refuse_later_entry(key);
            END IF;
            task := tasks_internal.as_imported_slice(request, task, known[other_place], other_place > stored);
            IF task.parent_id IS NULL THEN
                lost[number] := jsonb_build_object('parent', tasks_internal.bare_key(key));
            END IF;
        END IF;

        IF entry ? 'depends_on' THEN
            dropped := NULL;
            FOREACH key IN ARRAY tasks_internal.list_arg(entry, 'depends_on', 100000) LOOP
                other_place := places -> (ids ->> key);
                other := known[other_place];
                IF other_place >= stored + number THEN
                    PERFORM tasks_internal.refuse_later_entry(key);
                ELSIF other.id IS NULL THEN
                    dropped := array_append(dropped, tasks_internal.bare_key(key));
                ELSE
                    links := array_append(links, ROW(task.id, other.id)::tasks.task_dependencies);
                    task.blocked := task.blocked OR other.status <> 'completed';
                END IF;
            END LOOP;
            IF dropped IS NOT NULL THEN
                lost[number] := coalesce(lost[number], '{}') || jsonb_build_object('dropped_dependencies', dropped);
            END IF;
        END IF;

        task.blocked := (task.blocked OR task.on_hold OR task.deferred_until IS NOT NULL) AND task.finished_at IS NULL;
        -- A story's later slices take its flag from there.
        IF task.kind = 'story' THEN
            known[stored + number] := task;
        END IF;
        added := array_append(added, task);
    END LOOP;
EXCEPTION WHEN SQLSTATE 'TD000' OR data_exception THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM tasks_internal.refuse_import(entry, number, SQLSTATE, SQLERRM, hint);
END $$;

-- An entry's metadata with its lost links. Dependencies that an earlier import dropped stay listed.
CREATE OR REPLACE FUNCTION tasks_internal.with_lost_links(metadata jsonb, lost jsonb) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(nullif(metadata, 'null'), '{}') || lost || CASE WHEN lost ? 'dropped_dependencies'
        THEN jsonb_build_object('dropped_dependencies',
            coalesce(metadata -> 'dropped_dependencies', '[]') || (lost -> 'dropped_dependencies'))
        ELSE '{}' END
$$;

-- What the caller is told of the lost links: one {"entry", "message"} for each.
CREATE OR REPLACE FUNCTION tasks_internal.import_repairs(lost jsonb[]) RETURNS jsonb[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT jsonb_build_object('entry', number, 'message', message)
        FROM unnest(lost) WITH ORDINALITY entry (links, number), LATERAL (
            SELECT 0, 'Its parent is not an open personal story of yours in this store, so it stands alone.'
            WHERE links ? 'parent'
            UNION ALL
            SELECT place,
                format('Dropped its dependency on %s, which is not in this store.', tasks_internal.quoted(key))
            FROM jsonb_array_elements_text(links -> 'dropped_dependencies') WITH ORDINALITY dropped (key, place)
        ) repair (place, message)
        WHERE links IS NOT NULL ORDER BY number, place)
$$;

-- Adds links that never block. They may point forward or in a circle, so they come after all the tasks. Returns the
-- places in `links` of those that lack an end, or start from a task that is not the caller's to edit.
CREATE OR REPLACE FUNCTION tasks_internal.import_typed_links(request tasks_internal.request, links jsonb[])
RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    ids constant jsonb := tasks_internal.imported_ids(request.profile,
        ARRAY(SELECT given ->> side FROM unnest(links) given, unnest('{from,to}'::text[]) side));
    link jsonb;
    place integer := 0;
    start_id uuid;
    end_id uuid;
    link_type text;
    lost integer[] := '{}';
BEGIN
    FOREACH link IN ARRAY links LOOP
        place := place + 1;
        PERFORM tasks_internal.check_keys(link, '{from,to,type}');
        start_id := ids ->> tasks_internal.required_text_arg(link, 'from', 2201);
        end_id := ids ->> tasks_internal.required_text_arg(link, 'to', 2201);
        link_type := tasks_internal.link_type_arg(link);
        IF link_type IS NOT NULL AND start_id <> end_id
            AND (SELECT tasks_internal.may_edit(request, t) FROM tasks_internal.all_tasks() t WHERE id = start_id)
            AND EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id = end_id)
        THEN
            PERFORM tasks_internal.store_link(request, start_id, end_id, link_type);
        ELSE
            lost := lost || place;
        END IF;
    END LOOP;
    RETURN lost;
END $$;
