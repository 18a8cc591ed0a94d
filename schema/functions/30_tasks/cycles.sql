-- Refusing a change that would make a task wait for itself. The caller holds the graph's lock, so two writers can't each
-- close half of a cycle. Every such write in the store queues for that lock, so the search must be short.
--
-- As in stages.sql, a task is two nodes, its start and its end:
--
--   a task's end      waits for its start, and a story's for the ends of its slices
--   a task's start    waits for the ends of its prerequisites, and a slice's for the start of its story
--
-- A new dependency, or a new story for a slice, can only close a cycle through that task's start. Such a cycle is found
-- both by following what the start waits for, and by following what waits for it. So two walks take a step in turn, and
-- the first to run out decides. A task that joins either end of a long chain then costs a few steps, and joining two
-- chains costs the length of the shorter.
--
-- A cycle may pass through tasks that are hidden from the caller, so the walks see past row security.

-- The tasks that the shorter walk reached from the starts of `ids`, by which of their nodes. With `prerequisites`, only
-- the cycles through those are of interest, and the other things that `ids` wait for are not followed.
CREATE OR REPLACE FUNCTION tasks_internal.shorter_walk(ids uuid[], prerequisites uuid[], OUT starts uuid[], OUT ends uuid[])
-- A cursor runs a recursive query only as far as it is read. A bitmap scan would read all of a node's edges at once.
-- The table of visited nodes starts at the size that the planner expects, up to work_mem, and grows as needed.
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off SET work_mem = '128kB' AS $$
DECLARE
    awaited NO SCROLL CURSOR FOR
        WITH RECURSIVE reached (id, is_end, is_origin) AS (
            SELECT unnest(coalesce(prerequisites, ids)), prerequisites IS NOT NULL, prerequisites IS NULL
            UNION
            SELECT next.*, false FROM reached, LATERAL (
                SELECT reached.id, false WHERE is_end
                UNION ALL
                SELECT id, true FROM tasks_internal.all_tasks() WHERE is_end AND parent_id = reached.id
                UNION ALL
                SELECT depends_on, true FROM tasks.task_dependencies WHERE NOT is_end AND task_id = reached.id
                UNION ALL
                SELECT parent_id, false FROM (
                    SELECT parent_id FROM tasks_internal.all_tasks() WHERE NOT is_end AND id = reached.id LIMIT 1) task
                WHERE parent_id IS NOT NULL
                OFFSET 0) next)
        SELECT id, is_end FROM reached WHERE NOT is_origin;
    waiting NO SCROLL CURSOR FOR
        WITH RECURSIVE reached (id, is_end, is_origin) AS (
            SELECT unnest(ids), false, true
            UNION
            SELECT next.*, false FROM reached, LATERAL (
                SELECT reached.id, true WHERE NOT is_end
                UNION ALL
                SELECT id, false FROM tasks_internal.all_tasks() WHERE NOT is_end AND parent_id = reached.id
                UNION ALL
                SELECT task_id, false FROM tasks.task_dependencies WHERE is_end AND depends_on = reached.id
                UNION ALL
                SELECT parent_id, true FROM (
                    SELECT parent_id FROM tasks_internal.all_tasks() WHERE is_end AND id = reached.id LIMIT 1) task
                WHERE parent_id IS NOT NULL
                OFFSET 0) next)
        SELECT id, is_end FROM reached WHERE NOT is_origin;
    node record;
    awaited_starts uuid[] := '{}';
    awaited_ends uuid[] := '{}';
    waiting_starts uuid[] := '{}';
    waiting_ends uuid[] := '{}';
BEGIN
    -- Without a name PostgreSQL picks one, which can't clash with a cursor of the caller's.
    awaited := NULL;
    waiting := NULL;
    OPEN awaited;
    OPEN waiting;
    LOOP
        FETCH awaited INTO node;
        IF NOT FOUND THEN
            starts := awaited_starts;
            ends := awaited_ends;
            EXIT;
        ELSIF node.is_end THEN
            awaited_ends := array_append(awaited_ends, node.id);
        ELSE
            awaited_starts := array_append(awaited_starts, node.id);
        END IF;
        FETCH waiting INTO node;
        IF NOT FOUND THEN
            starts := waiting_starts;
            ends := waiting_ends;
            EXIT;
        ELSIF node.is_end THEN
            waiting_ends := array_append(waiting_ends, node.id);
        ELSE
            waiting_starts := array_append(waiting_starts, node.id);
        END IF;
    END LOOP;
    CLOSE awaited;
    CLOSE waiting;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_cycle() RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('conflict', 'that would make a cycle: the task would wait for itself',
        hint => 'Remove a dependency with `task-db dep remove`. A story already waits for its own slices.')
$$;

-- Refuses if the task waits for itself. `prerequisites` are its new ones, if those are all that has changed.
CREATE OR REPLACE FUNCTION tasks_internal.check_no_cycle(task uuid, prerequisites uuid[] DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF task = ANY ((tasks_internal.shorter_walk(ARRAY[task], prerequisites)).starts) THEN
        PERFORM tasks_internal.refuse_cycle();
    END IF;
END $$;

-- A cycle that these new tasks are part of, or NULL. Tasks that are hidden from the caller are left out of it.
CREATE OR REPLACE FUNCTION tasks_internal.circle_through(ids uuid[]) RETURNS uuid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    walk constant record := tasks_internal.shorter_walk(ids, NULL);
    circle constant uuid[] := (tasks_internal.stages_of(ARRAY(
        SELECT id FROM unnest(ids || walk.starts || walk.ends) WITH ORDINALITY reached (id, place)
        GROUP BY id ORDER BY min(place)))).circle;
    seen constant uuid[] := ARRAY(
        SELECT id FROM unnest(circle[2:]) id
        WHERE tasks_internal.caller_sees(id, (SELECT tasks_internal.caller_names())));
BEGIN
    RETURN CASE WHEN circle IS NOT NULL THEN seen[cardinality(seen)] || seen END;
END $$;
