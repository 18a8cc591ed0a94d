-- The order in which a set of tasks can be done. A task's *stage* is 1 if it waits for none of the set, and otherwise
-- one more than the latest stage that it waits for. So the tasks of one stage can run side by side.

-- `stages` has one for each of `ids`. `circle` is NULL, or tasks that wait for each other, the first again at its end.
CREATE OR REPLACE FUNCTION tasks_internal.stages_of(ids uuid[], OUT stages integer[], OUT circle uuid[])
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    size constant integer := cardinality(ids);
    places constant jsonb := tasks_internal.places_of(ids::text[]);
    walk record;
BEGIN
    -- Each task is two nodes: its start, and `size` further on, its end. A slice starts after its story starts, and
    -- the story ends after the slice ends. That spares an edge from each slice to each prerequisite of its story.
    WITH member AS MATERIALIZED (
        SELECT given.id, place::integer, kind, (places -> parent_id::text)::integer AS story
        FROM unnest(ids) WITH ORDINALITY given (id, place)
        LEFT JOIN LATERAL (SELECT kind, parent_id FROM tasks_internal.all_tasks() WHERE id = given.id LIMIT 1) task ON true),
    edges AS (
        SELECT array_agg(source ORDER BY source, target) AS sources, array_agg(target ORDER BY source, target) AS targets
        FROM member, LATERAL (
            VALUES (size + place, place), (place, story), (size + story, size + place)
            UNION ALL
            SELECT place, size + (places -> depends_on::text)::integer FROM tasks.task_dependencies
            WHERE task_id = member.id OFFSET 0) edge (source, target)
        WHERE source IS NOT NULL AND target IS NOT NULL)
    SELECT walked.* INTO walk FROM edges, tasks_internal.walk_graph(
        array_fill(0, ARRAY[size]) || ARRAY(SELECT (kind IS DISTINCT FROM 'story')::integer FROM member ORDER BY place),
        sources, targets) walked;

    stages := ARRAY(SELECT depth + 1 FROM unnest(walk.depths[:size]) depth);
    IF walk.circle IS NOT NULL THEN
        circle := ARRAY(
            SELECT id FROM (
                SELECT id, step, lag(id) OVER (ORDER BY step) AS previous
                FROM unnest(walk.circle) WITH ORDINALITY steps (node, step), LATERAL (SELECT ids[(node - 1) % size + 1]) task (id)
            ) steps WHERE id IS DISTINCT FROM previous ORDER BY step);
    END IF;
END $$;

-- A cycle that these tasks are part of, or NULL. It may pass through tasks that are hidden from the caller, which are
-- left out of it. The caller holds the graph's lock.
CREATE OR REPLACE FUNCTION tasks_internal.circle_through(ids uuid[]) RETURNS uuid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    circle constant uuid[] := (tasks_internal.stages_of(ARRAY(
        WITH RECURSIVE reached (id) AS (
            SELECT unnest(ids)
            UNION
            SELECT next.id FROM reached, LATERAL (
                SELECT depends_on FROM tasks.task_dependencies WHERE task_id = reached.id
                UNION ALL
                SELECT parent_id FROM tasks_internal.all_tasks() WHERE id = reached.id
                UNION ALL
                SELECT id FROM tasks_internal.all_tasks() WHERE parent_id = reached.id
                OFFSET 0) next (id)
            WHERE next.id IS NOT NULL)
        SELECT id FROM reached))).circle;
    seen constant uuid[] := ARRAY(
        SELECT id FROM unnest(circle[2:]) id
        WHERE tasks_internal.caller_sees(id, (SELECT tasks_internal.caller_names())));
BEGIN
    RETURN CASE WHEN circle IS NOT NULL THEN seen[cardinality(seen)] || seen END;
END $$;
