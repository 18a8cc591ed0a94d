-- Listing tasks newest first, the archive included: by when they finished, or else were added. As in list.sql, it reads
-- at most a page from each range of an index and merges those. A cursor is that time and the task's arrival.

-- It sees past row security, under which each range's rows would be tested one by one. That is safe because `groups`
-- holds only values of `viewers` that the caller sees.
CREATE OR REPLACE FUNCTION tasks_internal.newest_tasks(
    example tasks.tasks, groups text[], statuses text[], only_archived boolean,
    before timestamptz, before_arrival bigint, size integer
) RETURNS tasks.tasks[] LANGUAGE plpgsql STABLE SECURITY DEFINER
SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT probe.task FROM unnest(statuses) stage (status), unnest(groups) grp (viewers), LATERAL (
            (SELECT t AS task, finished_at AS moment, arrival FROM tasks_internal.tasks_like(example, NULL, false) t
             WHERE NOT only_archived AND t.viewers = grp.viewers AND t.status = stage.status AND finished_at <= before
                AND (finished_at, arrival) < (before, before_arrival)
             ORDER BY finished_at DESC, arrival DESC LIMIT size)
            UNION ALL
            (SELECT t, finished_at, arrival FROM tasks_internal.tasks_like(example, NULL, true) t
             WHERE t.viewers = grp.viewers AND t.status = stage.status AND finished_at <= before
                AND (finished_at, arrival) < (before, before_arrival)
             ORDER BY finished_at DESC, arrival DESC LIMIT size)
            UNION ALL
            -- Open tasks are in order of age only within one priority.
            SELECT ranked.* FROM generate_series(0, 3) rank, LATERAL (
                SELECT t, created_at, arrival FROM tasks_internal.tasks_like(example, NULL, false) t
                WHERE t.viewers = grp.viewers AND t.status = stage.status AND urgency = rank
                    AND (created_at, arrival) < (before, before_arrival)
                ORDER BY created_at DESC, arrival DESC LIMIT size) ranked
            WHERE NOT only_archived AND stage.status = ANY (tasks_internal.open_statuses())) probe
        ORDER BY moment DESC, arrival DESC LIMIT size);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.list_newest(args jsonb, statuses text[], size integer) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    example constant tasks.tasks := tasks_internal.parse_filter(args);
    only_archived constant boolean := tasks_internal.flag_arg(args, 'archived');
    groups constant text[] := tasks_internal.all_visible_viewers();
    parts constant text[] := regexp_match(args ->> 'after', '^([0-9]{20})\.([0-9]{1,18})$');
    before timestamptz := 'infinity';
    found_tasks tasks.tasks[];
    total bigint;
BEGIN
    IF args ->> 'after' IS NOT NULL THEN
        BEGIN
            before := to_timestamp(coalesce(parts[1], 'none'), 'YYYYMMDDHH24MISSUS');
        EXCEPTION WHEN data_exception THEN
            PERFORM tasks_internal.refuse_cursor();
        END;
    END IF;
    found_tasks := tasks_internal.newest_tasks(
        example, groups, statuses, only_archived, before, coalesce(parts[2]::bigint, 0), size + 1);
    total := cardinality(found_tasks);
    IF parts IS NOT NULL OR total > size THEN
        total := tasks_internal.count_listed(example, NULL, true, groups, statuses);
        IF NOT only_archived AND total <= tasks_internal.count_cap() THEN
            total := total + tasks_internal.count_listed(example, NULL, false, groups, statuses);
        END IF;
    END IF;
    RETURN tasks_internal.task_page(found_tasks[:size], size, total) || jsonb_build_object('next', (
        SELECT to_char(coalesce(finished_at, created_at), 'YYYYMMDDHH24MISSUS') || '.' || arrival
        FROM unnest(found_tasks[size:size]) WHERE cardinality(found_tasks) > size));
END $$;
