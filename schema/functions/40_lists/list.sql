-- Listing tasks: by status (open ones first), then priority, then age. For each status, and each value of `viewers`
-- that the caller sees, it reads at most one page from the index and merges those. So the cost doesn't grow with the
-- tasks that are hidden from the caller. 20_access/visibility.sql explains viewers.

-- The total of a listing. It sees past row security, whose check on each row would make it five times as slow. That is
-- safe because `groups` holds only values of `viewers` that the caller sees.
CREATE OR REPLACE FUNCTION tasks_internal.count_listed(
    example tasks.tasks, among uuid[], archived boolean, groups text[], statuses text[]
) RETURNS bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    -- The usual case, from the index alone.
    IF example IS NULL AND NOT archived THEN
        RETURN (SELECT count(*) FROM (
            SELECT FROM tasks.tasks WHERE viewers = ANY (groups) AND status = ANY (statuses)
            LIMIT tasks_internal.count_cap() + 1) counted);
    ELSIF example IS NULL THEN
        RETURN (SELECT count(*) FROM (
            SELECT FROM tasks.task_archive WHERE viewers = ANY (groups) AND status = ANY (statuses)
            LIMIT tasks_internal.count_cap() + 1) counted);
    END IF;
    RETURN (SELECT count(*) FROM (
        SELECT FROM tasks_internal.tasks_like(example, among, archived) t
        WHERE t.viewers = ANY (groups) AND t.status = ANY (statuses) LIMIT tasks_internal.count_cap() + 1) counted);
END $$;

-- A page of a listing with no filter. This usual case has a function of its own so that its plan can be cached;
-- `first_matching` must be planned for each call's filters. `groups` are the values of `viewers` to read, and `stages`
-- the statuses.
CREATE OR REPLACE FUNCTION tasks_internal.first_listed(groups text[], stages text[], after tasks.tasks, size integer)
RETURNS tasks.tasks[] LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    stage text;
    found_tasks tasks.tasks[] := '{}';
BEGIN
    FOREACH stage IN ARRAY stages LOOP
        found_tasks := found_tasks || ARRAY(
            SELECT probe.task FROM unnest(groups) grp (viewers), LATERAL (
                SELECT t AS task, urgency, created_at, arrival FROM tasks.tasks t
                WHERE t.viewers = grp.viewers AND status = stage
                    AND (urgency, created_at, arrival) > (after.urgency, after.created_at, after.arrival)
                ORDER BY urgency, created_at, arrival LIMIT size) probe
            ORDER BY urgency, created_at, arrival LIMIT size - cardinality(found_tasks));
        EXIT WHEN cardinality(found_tasks) = size;
        -- The cursor belongs to the first status; the others start from their beginning.
        after.urgency := -1;
    END LOOP;
    RETURN found_tasks;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.first_matching(
    example tasks.tasks, among uuid[], archived boolean, groups text[], stages text[], after tasks.tasks, size integer
) RETURNS tasks.tasks[] LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT probe.task FROM unnest(stages) WITH ORDINALITY stage (status, place), unnest(groups) grp (viewers),
            LATERAL (
                SELECT t AS task, urgency, created_at, arrival
                FROM tasks_internal.tasks_like(example, among, archived) t
                WHERE t.viewers = grp.viewers AND t.status = stage.status AND (urgency, created_at, arrival)
                    > (CASE place WHEN 1 THEN after.urgency ELSE -1 END, after.created_at, after.arrival)
                ORDER BY urgency, created_at, arrival LIMIT size) probe
        ORDER BY place, urgency, created_at, arrival LIMIT size);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.list_tasks(args jsonb, statuses text[], size integer) RETURNS jsonb
LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
DECLARE
    archived constant boolean := tasks_internal.flag_arg(args, 'archived');
    example constant tasks.tasks := tasks_internal.parse_filter(args);
    among constant uuid[] := CASE WHEN NOT archived THEN tasks_internal.rarely_tagged(example.tags) END;
    groups constant text[] := tasks_internal.visible_viewers(archived);
    after constant tasks.tasks := tasks_internal.parse_task_cursor(args);
    stages constant text[] := statuses[coalesce(array_position(statuses, after.status), 1):];
    found_tasks tasks.tasks[];
    total bigint;
BEGIN
    IF after.status <> ALL (statuses) THEN
        PERFORM tasks_internal.refuse_cursor();
    ELSIF example IS NULL AND NOT archived THEN
        found_tasks := tasks_internal.first_listed(groups, stages, after, size + 1);
    ELSE
        found_tasks := tasks_internal.first_matching(example, among, archived, groups, stages, after, size + 1);
    END IF;

    total := cardinality(found_tasks);
    IF after.status IS NOT NULL OR total > size THEN
        total := tasks_internal.count_listed(example, among, archived, groups, statuses);
    END IF;
    RETURN tasks_internal.task_page(found_tasks, size, total);
END $$;

-- Lists the visible tasks that match the filters, by status, then priority, then age. With `recent` they come newest
-- first, by when they finished or else were added, and the archive is included.
CREATE OR REPLACE FUNCTION tasks.task_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{status,blocked,archived,recent,limit,after,all}');
    statuses constant text[] := tasks_internal.statuses_arg(args);
BEGIN
    PERFORM tasks_internal.end_due_deferrals();
    IF args ? 'recent' AND tasks_internal.flag_arg(args, 'recent') THEN
        RETURN tasks_internal.list_newest(args, statuses, tasks_internal.page_size(args));
    END IF;
    RETURN tasks_internal.list_tasks(args, statuses, tasks_internal.page_size(args));
END $$;
