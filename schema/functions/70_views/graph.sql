-- Dependency graphs, as nodes and edges. All of this runs under row security, and a task that is hidden from the caller
-- is left out whole: it has no node, no edge and no part in a count or a stage.

CREATE OR REPLACE FUNCTION tasks_internal.graph_node(task tasks.tasks, stage integer) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('id', task.id, 'content', tasks_internal.clip(task.content, 200), 'status', task.status,
        'kind', task.kind, 'blocked', task.blocked, 'held', task.on_hold, 'stage', stage,
        'untrusted', tasks_internal.is_untrusted(task.source), 'awaits_answer', tasks_internal.awaits_answer(task))
$$;

-- The graph of `members`, the first 5,000 of them. What they or `story` depend on beyond that is *outside*: up to 50
-- such tasks are listed, those that are not completed first.
CREATE OR REPLACE FUNCTION tasks_internal.graph_of(story uuid, members uuid[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    shown constant uuid[] := members[:5000];
    member_places constant jsonb := tasks_internal.places_of(members::text[]);
    links constant tasks.task_dependencies[] := ARRAY(
        SELECT link FROM unnest(story || shown) id,
            LATERAL (SELECT d FROM tasks.task_dependencies d WHERE task_id = id ORDER BY depends_on) found (link));
    outside constant tasks.tasks[] := ARRAY(
        SELECT task FROM (SELECT DISTINCT depends_on FROM unnest(links) WHERE NOT member_places ? depends_on::text) wanted,
            LATERAL (SELECT t FROM tasks_internal.all_tasks() t WHERE id = depends_on LIMIT 1) found (task)
        ORDER BY (task).status = 'completed', (task).created_at);
    drawn constant jsonb := tasks_internal.places_of((shown || ARRAY(SELECT id FROM unnest(outside[:50])))::text[]);
    stages constant integer[] := (tasks_internal.stages_of(shown)).stages;
BEGIN
    RETURN jsonb_build_object(
        'story', (SELECT tasks_internal.graph_node(t, NULL) FROM tasks_internal.all_tasks() t WHERE id = story),
        'nodes', ARRAY(
            SELECT node FROM unnest(shown, stages) WITH ORDINALITY member (task, stage, place), LATERAL (
                SELECT tasks_internal.graph_node(t, stage) FROM tasks_internal.all_tasks() t WHERE id = task LIMIT 1
            ) found (node) ORDER BY stage, place),
        'total', cardinality(members),
        'outside', ARRAY(SELECT tasks_internal.graph_node(task, NULL) FROM unnest(outside[:50]) task),
        'outside_total', cardinality(outside),
        'edges', ARRAY(
            SELECT jsonb_build_object('id', task_id, 'on', depends_on) FROM unnest(links) WHERE drawn ? depends_on::text));
END $$;

-- A task, all that it waits for and all that waits for it, oldest first. The walk stops at a hidden task.
CREATE OR REPLACE FUNCTION tasks_internal.chain_of(task uuid) RETURNS uuid[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE reached (id, created_at, goes_back) AS (
            SELECT id, created_at, unnest('{true,false}'::boolean[]) FROM tasks_internal.all_tasks() WHERE id = task
            UNION
            SELECT seen.id, seen.created_at, goes_back FROM reached, LATERAL (
                SELECT depends_on FROM tasks.task_dependencies WHERE goes_back AND task_id = reached.id
                UNION ALL
                SELECT task_id FROM tasks.task_dependencies WHERE NOT goes_back AND depends_on = reached.id
                OFFSET 0) next (id),
                LATERAL (SELECT id, created_at FROM tasks_internal.all_tasks() WHERE id = next.id LIMIT 1) seen)
        SELECT id FROM reached GROUP BY id, created_at ORDER BY created_at);
END $$;

-- Returns the dependency graph of a story's slices, with their statuses and stages. For any other task, the graph has
-- all that it waits for and all that waits for it.
CREATE OR REPLACE FUNCTION tasks.task_graph(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id}');
    task constant tasks.tasks := tasks_internal.up_to_date(tasks_internal.find_task(args ->> 'id'));
BEGIN
    PERFORM tasks_internal.end_due_deferrals();
    IF task.kind = 'story' THEN
        RETURN tasks_internal.graph_of(task.id,
            ARRAY(SELECT id FROM tasks_internal.all_tasks() WHERE parent_id = task.id ORDER BY created_at));
    END IF;
    RETURN tasks_internal.graph_of(task.parent_id, tasks_internal.chain_of(task.id));
END $$;
