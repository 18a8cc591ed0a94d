-- A *plan* adds a story, its tasks and their dependencies, all or nothing. plan_entries.sql reads it.
--
-- Each task goes through `create_task`, as one from `add` does, so it has the same fields, defaults and rules. Only the
-- search for cycles differs. `add` searches for each task (30_tasks/cycles.sql); a plan walks once to put its
-- tasks in order, and once more at the end, for the cycles that pass through a story.

-- `names` are those of a cycle's tasks, with the first again at the end.
CREATE OR REPLACE FUNCTION tasks_internal.refuse_plan_cycle(names text[]) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('conflict',
        'the plan has a cycle, in which each waits for the next: ' || array_to_string(ARRAY(
            SELECT CASE name WHEN '' THEN 'the story' ELSE tasks_internal.clip(name, 60) END
            FROM unnest(CASE WHEN cardinality(names) <= 21 THEN names
                ELSE names[:10] || format('(%s more)', cardinality(names) - 20) || names[cardinality(names) - 9:] END) name
        ), ' -> '),
        hint => 'Remove one of these dependencies. A story waits for its slices, and they for all that it depends on.')
$$;

-- The entries' places in the order in which to add them: as written, but each after its story and its prerequisites.
CREATE OR REPLACE FUNCTION tasks_internal.plan_order(entries jsonb[], keys text[], ids uuid[]) RETURNS integer[]
LANGUAGE plpgsql AS $$
DECLARE
    places constant jsonb := tasks_internal.places_of(ids::text[]);
    walk record;
BEGIN
    SELECT walked.* INTO walk FROM (
        SELECT array_agg(source::integer ORDER BY source, target), array_agg(target ORDER BY source, target)
        FROM unnest(entries) WITH ORDINALITY given (entry, source),
            jsonb_array_elements_text(coalesce(entry -> 'prerequisites', '[]') || jsonb_build_array(entry -> 'parent_id')) id,
            LATERAL (SELECT (places -> id)::integer) planned (target)
        WHERE target IS NOT NULL
    ) edges (sources, targets), tasks_internal.walk_graph(array_fill(1, ARRAY[cardinality(ids)]), sources, targets) walked;
    IF walk.circle IS NOT NULL THEN
        PERFORM tasks_internal.refuse_plan_cycle(ARRAY(SELECT keys[place] FROM unnest(walk.circle) place));
    END IF;
    RETURN walk.ordered;
END $$;

-- Adds the entries under these ids, and returns the warnings. `shared` has the arguments that apply to every entry.
CREATE OR REPLACE FUNCTION tasks_internal.add_plan(entries jsonb[], keys text[], ids uuid[], story uuid, shared jsonb)
RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    id_of_key constant jsonb := jsonb_object(keys, ids::text[]);
    key_of_id constant jsonb := jsonb_object(ids::text[], keys);
    key text;
    place integer;
    entry jsonb;
    added jsonb;
    warned jsonb[] := '{}';
    circle uuid[];
    hint text;
BEGIN
    BEGIN
        FOR place IN 1..cardinality(ids) LOOP
            key := keys[place];
            PERFORM tasks_internal.check_plan_fields(entries[place]);
            entry := tasks_internal.with_planned_ids(entries[place], id_of_key, story);
            entries[place] := entry;
        END LOOP;
        key := NULL;
        -- Another transaction may be completing one of the existing tasks. Locking them waits for it.
        PERFORM tasks_internal.lock_task(id::uuid) FROM (
            SELECT DISTINCT id FROM unnest(entries) item,
                jsonb_array_elements_text(coalesce(item -> 'prerequisites', '[]') || jsonb_build_array(item -> 'parent_id')) id
            WHERE NOT key_of_id ? id ORDER BY id) existing;

        FOREACH place IN ARRAY tasks_internal.plan_order(entries, keys, ids) LOOP
            key := keys[place];
            entry := shared || entries[place];
            added := tasks_internal.create_task(
                tasks_internal.begin_request(entry, ARRAY(SELECT jsonb_object_keys(entry))), entry, ids[place]);
            IF added -> 'existed' = 'true' THEN
                PERFORM tasks_internal.refuse('conflict',
                    format('its inbox message is already task %s', left(added ->> 'id', 8)),
                    hint => 'Leave it out of the plan, and name that task by its id.');
            ELSIF added -> 'warnings' <> '[]' THEN
                warned := array_append(warned, jsonb_build_array(key, added -> 'warnings'));
            END IF;
        END LOOP;
    EXCEPTION WHEN SQLSTATE 'TD000' THEN
        IF key IS NULL THEN
            RAISE;
        END IF;
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM tasks_internal.refuse_part(tasks_internal.plan_label(key), SQLSTATE, SQLERRM, hint);
    END;

    -- Only a story can make an existing task wait for a new one.
    IF EXISTS (SELECT FROM unnest(entries) item WHERE item ? 'parent_id') THEN
        circle := tasks_internal.circle_through(ids);
    END IF;
    IF circle IS NOT NULL THEN
        PERFORM tasks_internal.refuse_plan_cycle(
            ARRAY(SELECT coalesce(key_of_id ->> id::text, tasks_internal.short_id(id)) FROM unnest(circle) id));
    END IF;
    RETURN ARRAY(
        SELECT format('For %s%s: %s', tasks_internal.plan_label((array_agg(item ->> 0 ORDER BY number))[1]),
            ' and ' || nullif(count(*) - 1, 0) || ' more', warning)
        FROM unnest(warned) WITH ORDINALITY given (item, number), jsonb_array_elements_text(item -> 1) warning
        GROUP BY warning ORDER BY min(number));
END $$;

-- A dry run's graph. Its new tasks are about to be rolled back, so their keys stand in for their ids.
CREATE OR REPLACE FUNCTION tasks_internal.plan_preview(keys text[], ids uuid[], story uuid) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    key_of_id constant jsonb := jsonb_object(ids::text[], keys);
    graph constant jsonb := tasks_internal.graph_of(story, array_remove(ids, story));
BEGIN
    RETURN graph || jsonb_build_object(
        'story', CASE WHEN key_of_id ? story::text THEN graph -> 'story' || '{"id": ""}' ELSE graph -> 'story' END,
        'nodes', ARRAY(SELECT node || jsonb_build_object('id', key_of_id -> (node ->> 'id'))
            FROM jsonb_array_elements(graph -> 'nodes') node),
        'edges', ARRAY(SELECT jsonb_build_object(
                'id', coalesce(key_of_id -> (edge ->> 'id'), edge -> 'id'),
                'on', coalesce(key_of_id -> (edge ->> 'on'), edge -> 'on'))
            FROM jsonb_array_elements(graph -> 'edges') edge));
END $$;

-- A key holds in every folder, so a plan's file that is used in a second repository finds the first one's tasks.
CREATE OR REPLACE FUNCTION tasks_internal.planned_elsewhere(result jsonb, here text) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT format('Its tasks are in %s. To add it here too, give it another key.', coalesce(repo_path, repo))
        FROM (SELECT min(value)::uuid FROM jsonb_each_text(result -> 'ids')) one (task_id),
            LATERAL (SELECT repo, repo_path FROM tasks_internal.all_tasks() WHERE id = task_id OFFSET 0) task
        WHERE NOT tasks_internal.is_in_repo(repo, repo_path, tasks_internal.repo_keys(here)))
$$;

-- Adds a `story`, its `tasks` and their dependencies, all or nothing, and returns the id of each task's key. With
-- `dry_run` it does the same, returns the graph, and takes it all back.
CREATE OR REPLACE FUNCTION tasks.task_plan(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{story,tasks,dry_run,idempotency_key,default_repo,session,no_notify}');
    dry_run constant boolean := tasks_internal.flag_arg(args, 'dry_run');
    entries constant jsonb[] := tasks_internal.plan_entries(args);
    keys constant text[] := ARRAY(SELECT entry ->> 'key' FROM unnest(entries) entry);
    ids constant uuid[] := ARRAY(SELECT tasks_internal.id_for(request.profile, gen_random_uuid()) FROM unnest(keys));
    story uuid := CASE keys[1] WHEN '' THEN ids[1] END;
    result jsonb;
    warnings text[];
BEGIN
    IF (SELECT sum(jsonb_array_length('[]' || (entry -> 'depends_on'))) FROM unnest(entries) entry) > 20000 THEN
        PERFORM tasks_internal.refuse('too_large', 'the plan has more than the limit of 20,000 dependencies',
            hint => 'Leave out those that follow from others, or split the plan.');
    END IF;
    PERFORM tasks_internal.lock_named('dependencies');
    BEGIN
        IF args ->> 'idempotency_key' IS NOT NULL THEN
            -- The key belongs to the first entry, and lasts as long as that task.
            result := (tasks_internal.reserve_key(request.profile, jsonb_build_object(
                'idempotency_key', args -> 'idempotency_key', 'story', args #> '{story,id}',
                'plan', ARRAY(SELECT encode(tasks_internal.request_digest(entry), 'hex') FROM unnest(entries) entry)),
                ids[1])).outcome;
            IF result IS NOT NULL THEN
                RETURN result || jsonb_build_object('existed', true,
                    'warnings', ARRAY['This plan was already added with this idempotency key; nothing was added.']
                        || tasks_internal.planned_elsewhere(result, tasks_internal.repo_arg(args, 'default_repo')));
            END IF;
        END IF;
        IF story IS NULL AND args ->> 'story' IS NOT NULL THEN
            story := (tasks_internal.find_task(args #>> '{story,id}')).id;
        END IF;
        warnings := tasks_internal.add_plan(entries, keys, ids, story, args - '{story,tasks,dry_run,idempotency_key}'::text[]);
        IF dry_run THEN
            result := tasks_internal.plan_preview(keys, ids, story);
            RAISE SQLSTATE 'TDDRY';
        END IF;
    EXCEPTION WHEN SQLSTATE 'TDDRY' THEN
        RETURN jsonb_build_object('story', nullif(story, ids[1]), 'ids', '{}'::jsonb, 'graph', result, 'warnings', warnings);
    END;
    result := jsonb_build_object('story', story, 'ids', jsonb_object(keys, ids::text[]) - '');
    PERFORM tasks_internal.keep_outcome(request.profile, args, result);
    RETURN result || jsonb_build_object('existed', false, 'warnings', warnings);
END $$;
