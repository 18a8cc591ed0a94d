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
