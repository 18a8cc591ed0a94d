-- The lists of other tasks in `show`. A task may have any number of them, so each list has at most `most`, and comes with
-- a count that stops too.

CREATE OR REPLACE FUNCTION tasks_internal.most_counted(most integer) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$ SELECT greatest(most, 1000) $$;

-- {key: items, key_total, key_capped}. `counted` went on to one more than `most_counted`.
CREATE OR REPLACE FUNCTION tasks_internal.counted_list(key text, items jsonb[], counted bigint, most integer) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(key, items, key || '_total', least(counted, tasks_internal.most_counted(most)),
        key || '_capped', counted > tasks_internal.most_counted(most))
$$;

-- Release 0.1.0 gave `depends_on` and `blocks` whole, and its programs don't know of the counts. Its CLI prints `warnings`.
CREATE OR REPLACE FUNCTION tasks_internal.with_cut_warnings(lists jsonb) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT lists || coalesce((
        SELECT jsonb_build_object('warnings', array_agg(format('"%s" has only %s of %s%s tasks. Use --all for every one.',
            key, shown, CASE WHEN lists -> (key || '_capped') = 'true' THEN 'over ' END, to_char(total, 'FM999,999'))))
        FROM unnest('{depends_on,blocks}'::text[]) key, jsonb_array_length(lists -> key) shown,
            LATERAL (SELECT (lists -> (key || '_total'))::integer) counted (total)
        WHERE shown < total OR lists -> (key || '_capped') = 'true' HAVING count(*) > 0), '{}')
$$;

-- The tasks that wait for this one, as far as the caller sees them.
CREATE OR REPLACE FUNCTION tasks_internal.blocks_json(task uuid, most integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
DECLARE
    ids constant uuid[] := ARRAY(
        SELECT task_id FROM tasks.task_dependencies WHERE depends_on = task LIMIT tasks_internal.most_counted(most) + 1);
BEGIN
    RETURN tasks_internal.counted_list('blocks',
        ARRAY(SELECT tasks_internal.task_reference(id) FROM unnest(ids[:most]) id), cardinality(ids), most);
END $$;

-- What the task and its story depend on, in the order of adding. If there are too many, those that still hold it up go
-- first, so that a list which is cut never looks done when the whole is not.
CREATE OR REPLACE FUNCTION tasks_internal.depends_on_json(task tasks.tasks, most integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
DECLARE
    edges tasks.task_dependencies[] := ARRAY(
        SELECT edge FROM (
            SELECT d, ctid FROM tasks.task_dependencies d WHERE task_id IN (task.id, task.parent_id)
            LIMIT tasks_internal.most_counted(most) + 1) found (edge, place)
        ORDER BY place);
    counted constant integer := cardinality(edges);
BEGIN
    IF counted > most AND task.blocked THEN
        -- Asked as `blocked_by` asks, so that both name the same tasks.
        edges := ARRAY(
            SELECT ROW(task_id, depends_on)::tasks.task_dependencies
            FROM unnest(tasks_internal.unmet_dependencies(task, most + 1) || edges[:most]) WITH ORDINALITY
            GROUP BY task_id, depends_on ORDER BY min(ordinality));
    END IF;
    RETURN tasks_internal.counted_list('depends_on', ARRAY(
        SELECT tasks_internal.task_reference(depends_on) || jsonb_build_object('through_story', task_id <> task.id)
        FROM unnest(edges[:most])), counted, most);
END $$;

-- A task's links from both ends. An "incoming" one starts from the other task.
CREATE OR REPLACE FUNCTION tasks_internal.links_of(task uuid, most integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (
        WITH link (other, type, incoming) AS MATERIALIZED (
            SELECT linked_to, type, false FROM tasks.task_links WHERE task_id = task
            UNION ALL
            SELECT task_id, type, true FROM tasks.task_links WHERE linked_to = task
            LIMIT tasks_internal.most_counted(most) + 1)
        SELECT tasks_internal.counted_list('links', ARRAY(
            SELECT tasks_internal.task_reference(other) || jsonb_build_object('type', type, 'incoming', incoming)
            FROM (SELECT * FROM link ORDER BY incoming, type, other LIMIT most) shown), count(*), most)
        FROM link);
END $$;

-- A story's oldest slices. Its `slices` has their count.
CREATE OR REPLACE FUNCTION tasks_internal.children_of(story uuid, most integer) RETURNS jsonb[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
BEGIN
    -- The index has them by age within each status.
    RETURN ARRAY(
        SELECT tasks_internal.task_json(slice) FROM (
            SELECT slice FROM unnest(tasks_internal.all_statuses()) wanted, LATERAL (
                (SELECT t, created_at FROM tasks.tasks t WHERE parent_id = story AND status = wanted
                 ORDER BY created_at LIMIT most)
                UNION ALL
                (SELECT ROW(t.*)::tasks.tasks, created_at FROM tasks.task_archive t WHERE parent_id = story AND status = wanted
                 ORDER BY created_at LIMIT most)) oldest (slice, created_at)
            ORDER BY created_at LIMIT most) shown);
END $$;

-- `depends_on`, `blocks` and `links`, each with its count. Most tasks have none, and don't pay for compiling the above.
CREATE OR REPLACE FUNCTION tasks_internal.related_json(task tasks.tasks, most integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
DECLARE
    lists jsonb := '{"depends_on": [], "depends_on_total": 0, "depends_on_capped": false, "blocks": [], "blocks_total": 0,
        "blocks_capped": false, "links": [], "links_total": 0, "links_capped": false}';
BEGIN
    IF EXISTS (SELECT FROM tasks.task_dependencies WHERE task_id IN (task.id, task.parent_id)) THEN
        lists := lists || tasks_internal.depends_on_json(task, most);
    END IF;
    IF EXISTS (SELECT FROM tasks.task_dependencies WHERE depends_on = task.id) THEN
        lists := lists || tasks_internal.blocks_json(task.id, most);
    END IF;
    IF EXISTS (
        SELECT FROM tasks.task_links WHERE task_id = task.id UNION ALL SELECT FROM tasks.task_links WHERE linked_to = task.id
    ) THEN
        lists := lists || tasks_internal.links_of(task.id, most);
    END IF;
    IF most IN (jsonb_array_length(lists -> 'depends_on'), jsonb_array_length(lists -> 'blocks')) THEN
        lists := tasks_internal.with_cut_warnings(lists);
    END IF;
    RETURN lists;
END $$;
