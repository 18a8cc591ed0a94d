-- Who has how much open work, and whose lease ran out.

-- Whom an open task counts for: its holder, else those it is meant for, else its team or the fleet, else its creator.
CREATE OR REPLACE FUNCTION tasks_internal.counted_for(t tasks.tasks) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(t.holder, t.assignee, nullif(array_to_string(t.allowed_profiles, ', '), ''),
        CASE t.scope WHEN 'fleet' THEN 'the fleet' WHEN 'team' THEN 'team ' || t.team ELSE t.created_by END)
$$;

-- It sees past row security, as `count_listed` does.
CREATE OR REPLACE FUNCTION tasks_internal.count_open_work(example tasks.tasks, groups text[], size integer)
RETURNS TABLE (agent text, status text, total bigint, first_ids uuid[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
        SELECT tasks_internal.counted_for(t), t.status, count(*),
            (array_agg(t.id ORDER BY t.urgency, t.created_at, t.arrival))[:size]
        FROM tasks_internal.tasks_like(example, NULL, false) t
        WHERE t.viewers = ANY (groups) AND t.status = ANY (tasks_internal.open_statuses()) AND t.kind IS DISTINCT FROM 'story'
        GROUP BY 1, 2;
END $$;

-- Counts each agent's open tasks by column, exactly, and lists the first `limit` of each. Stories are left out. An agent's
-- `lapsed` are its attempts of the last day that timed out, newest first.
CREATE OR REPLACE FUNCTION tasks.task_workload(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{blocked,limit}');
    example constant tasks.tasks := tasks_internal.parse_filter(args);
    size constant integer := tasks_internal.page_size(args, usual => 5);
    since constant timestamptz := tasks_internal.now() - interval '1 day';
    among constant uuid[] := tasks_internal.tasks_to_read_since(since);
BEGIN
    PERFORM tasks_internal.apply_timeouts(100), tasks_internal.end_due_deferrals();
    RETURN (
        WITH work AS (
            SELECT agent, jsonb_agg(jsonb_build_object('name', tasks_internal.board_column(status), 'total', total,
                'total_capped', false, 'next', NULL,
                'items', ARRAY(SELECT tasks_internal.listed_json(t) FROM tasks_internal.tasks_in_order(first_ids) t))
                ORDER BY status) AS columns
            FROM tasks_internal.count_open_work(example, tasks_internal.visible_viewers(false), size) GROUP BY agent),
        lapses AS (
            SELECT a.profile AS agent, count(*) AS total, (array_agg(jsonb_build_object('task',
                tasks_internal.task_reference(e.task_id), 'at', a.ended_at, 'reason', a.reason) ORDER BY a.ended_at DESC))[:size] AS items
            FROM tasks_internal.endings_since(since, among) e, LATERAL (
                SELECT * FROM tasks.task_attempts
                WHERE task_id = e.task_id AND number = e.attempt AND status = 'timed_out' AND error_code <> 'deadline_passed'
                OFFSET 0) a
            WHERE e.from_status = 'in_progress' AND EXISTS (
                SELECT FROM tasks_internal.all_tasks() t WHERE t.id = a.task_id AND tasks_internal.is_like(t, example) OFFSET 0)
            GROUP BY a.profile)
        SELECT tasks_internal.whole_list(jsonb_agg(jsonb_build_object('agent', agent, 'columns', coalesce(columns, '[]'),
            'lapsed', coalesce(items, '{}'), 'lapsed_total', coalesce(total, 0)) ORDER BY agent))
        FROM work FULL JOIN lapses USING (agent));
END $$;
