-- What the caller can start now: pending, unblocked and theirs to take; by priority, then age.

-- The caller's lanes for one repository and for untagged tasks; with no repository, all of them.
CREATE OR REPLACE FUNCTION tasks_internal.lanes_of(profile text, repo text) RETURNS text[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    taker text;
    latest text;
    lanes text[] := '{}';
BEGIN
    FOREACH taker IN ARRAY ARRAY[profile, '*'] LOOP
        latest := taker || '/';
        lanes := lanes || latest;
        IF repo IS NOT NULL THEN
            lanes := lanes || (latest || repo);
            CONTINUE;
        END IF;
        LOOP
            -- "0" is the character after "/".
            SELECT t.lane INTO latest FROM tasks.tasks t
            WHERE t.status IN ('pending', 'paused') AND t.lane > latest AND t.lane < taker || '0' ORDER BY t.lane
            LIMIT 1;
            EXIT WHEN latest IS NULL;
            lanes := lanes || latest;
        END LOOP;
    END LOOP;
    RETURN lanes;
END $$;

-- From the index alone. The caller sees every task in its own lanes; checking each row again would take
-- five times as long.
CREATE OR REPLACE FUNCTION tasks_internal.count_in_lanes(
    lanes text[], wanted text, blocked_flags boolean[], cap integer
) RETURNS bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT count(*) FROM (
        SELECT FROM unnest(lanes) mine (lane), unnest(blocked_flags) flag, LATERAL (
            SELECT FROM tasks.tasks t
            WHERE t.lane = mine.lane AND status = wanted AND status IN ('pending', 'paused') AND blocked = flag
            ORDER BY urgency OFFSET 0) probe
        LIMIT cap + 1) counted);
END $$;

CREATE OR REPLACE FUNCTION tasks.task_ready(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER
SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = off AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{limit,after,all}');
    lanes constant text[] := tasks_internal.lanes_of(request.profile, tasks_internal.name_arg(args, 'repo'));
    example constant tasks.tasks := tasks_internal.parse_filter(args - 'repo');
    among constant uuid[] := tasks_internal.rarely_tagged(example.tags);
    after constant tasks.tasks := tasks_internal.parse_task_cursor(args);
    size constant integer := tasks_internal.page_size(args);
    found_tasks tasks.tasks[];
    total bigint;
BEGIN
    found_tasks := ARRAY(
        SELECT probe.task FROM unnest(lanes) mine (lane), LATERAL (
            SELECT t AS task, t.urgency, t.created_at, t.arrival FROM tasks_internal.tasks_like(example, among, false) t
            WHERE t.lane = mine.lane AND t.status = 'pending' AND NOT t.blocked
                AND (t.urgency, t.created_at, t.arrival) > (after.urgency, after.created_at, after.arrival)
            ORDER BY t.urgency, t.created_at, t.arrival LIMIT size + 1) probe
        ORDER BY probe.urgency, probe.created_at, probe.arrival LIMIT size + 1);

    total := cardinality(found_tasks);
    IF after.status IS NULL AND total <= size THEN
        RETURN tasks_internal.task_page(found_tasks, size, total);
    ELSIF example IS NULL THEN
        total := tasks_internal.count_in_lanes(lanes, 'pending', '{false}', tasks_internal.count_cap());
    ELSE
        SELECT count(*) INTO total FROM (
            SELECT FROM tasks_internal.tasks_like(example, among, false) t
            WHERE t.lane = ANY (lanes) AND t.status = 'pending' AND NOT t.blocked
            LIMIT tasks_internal.count_cap() + 1) counted;
    END IF;
    RETURN tasks_internal.task_page(found_tasks, size, total);
END $$;
