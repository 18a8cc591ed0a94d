-- What the caller can start now: the pending, unblocked tasks in its lanes, by priority and then age.
-- 20_access/lanes.sql explains lanes.

-- Counts from the index alone. It sees past row security, whose check on each row would make it five times as slow.
-- That is safe because the caller sees every task in its own lanes.
CREATE OR REPLACE FUNCTION tasks_internal.count_in_lanes(
    lanes text[], wanted text, blocked_flags boolean[], cap integer
) RETURNS bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    mine text;
    flag boolean;
    total bigint := 0;
BEGIN
    FOREACH mine IN ARRAY lanes LOOP
        FOREACH flag IN ARRAY blocked_flags LOOP
            total := total + (SELECT count(*) FROM (
                SELECT FROM tasks.tasks
                WHERE lane = mine AND status = wanted AND status IN ('pending', 'paused') AND blocked = flag
                LIMIT cap + 1 - total) counted);
        END LOOP;
    END LOOP;
    RETURN total;
END $$;

-- The best tasks in these lanes after a cursor, with no filter. Its plan is cached; `best_matching` must be planned
-- for each call's filters.
CREATE OR REPLACE FUNCTION tasks_internal.best_in_lanes(
    lanes text[], wanted text, blocked_flags boolean[], after tasks.tasks, size integer
) RETURNS tasks.tasks[] LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT probe.task FROM unnest(lanes) mine (lane), unnest(blocked_flags) flag, LATERAL (
            SELECT t AS task, urgency, created_at, arrival FROM tasks.tasks t
            WHERE t.lane = mine.lane AND status = wanted AND status IN ('pending', 'paused') AND blocked = flag
                AND (urgency, created_at, arrival) > (after.urgency, after.created_at, after.arrival)
            ORDER BY urgency, created_at, arrival LIMIT size) probe
        ORDER BY urgency, created_at, arrival LIMIT size);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.best_matching(
    lanes text[], example tasks.tasks, among uuid[], after tasks.tasks, size integer
) RETURNS tasks.tasks[] LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT probe.task FROM unnest(lanes) mine (lane), LATERAL (
            SELECT t AS task, urgency, created_at, arrival FROM tasks_internal.tasks_like(example, among, false) t
            WHERE t.lane = mine.lane AND status = 'pending' AND NOT blocked
                AND (urgency, created_at, arrival) > (after.urgency, after.created_at, after.arrival)
            ORDER BY urgency, created_at, arrival LIMIT size) probe
        ORDER BY urgency, created_at, arrival LIMIT size);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.filtered_ready(
    lanes text[], example tasks.tasks, after tasks.tasks, size integer
) RETURNS jsonb LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = off AS $$
DECLARE
    among constant uuid[] := tasks_internal.rarely_tagged(example.tags);
    found_tasks constant tasks.tasks[] := tasks_internal.best_matching(lanes, example, among, after, size + 1);
    total bigint;
BEGIN
    total := cardinality(found_tasks);
    IF after.status IS NOT NULL OR total > size THEN
        SELECT count(*) INTO total FROM (
            SELECT FROM tasks_internal.tasks_like(example, among, false)
            WHERE lane = ANY (lanes) AND status = 'pending' AND NOT blocked
            LIMIT tasks_internal.count_cap() + 1) counted;
    END IF;
    RETURN tasks_internal.task_page(found_tasks, size, total);
END $$;

-- Lists the tasks that the caller can start now, best first. If there are none, and no filter but `repo`, `stories` has
-- the stories that need attention.
CREATE OR REPLACE FUNCTION tasks.task_ready(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{limit,after,all}');
    lanes text[];
    example constant tasks.tasks := tasks_internal.parse_filter(args - 'repo');
    after constant tasks.tasks := tasks_internal.parse_task_cursor(args);
    size constant integer := tasks_internal.page_size(args);
    ready jsonb;
BEGIN
    PERFORM tasks_internal.apply_timeouts(100);
    lanes := tasks_internal.own_lanes(tasks_internal.wanted_repo(args));
    IF NOT (example IS NULL) THEN
        RETURN tasks_internal.filtered_ready(lanes, example, after, size);
    END IF;
    ready := tasks_internal.task_page(
        tasks_internal.best_in_lanes(lanes, 'pending', '{false}', after, size + 1), size,
        tasks_internal.count_in_lanes(lanes, 'pending', '{false}', tasks_internal.count_cap()));
    IF ready -> 'total' = '0' THEN
        RETURN ready || tasks_internal.stalled_stories_json(tasks_internal.wanted_repo(args));
    END IF;
    RETURN ready;
END $$;
