-- How much has been finished lately, for the console.

-- Counts the tasks that each agent completed and failed, for each hour of the last days. Hours, so that a reader can
-- add them up into the days of its own time zone. An order counts for its worker, not its judge.
CREATE OR REPLACE FUNCTION tasks.task_activity(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{days}');
    since constant timestamptz :=
        tasks_internal.now() - coalesce(tasks_internal.integer_arg(args, 'days', 1, 90), 14) * interval '1 day';
BEGIN
    RETURN (
        SELECT tasks_internal.whole_list(jsonb_agg(to_jsonb(counted) ORDER BY hour, agent)) FROM (
            SELECT date_trunc('hour', created_at) AS hour,
                CASE from_status WHEN 'review' THEN (tasks_internal.attempt_of(task_id, attempt)).profile
                    ELSE actor END AS agent,
                count(*) FILTER (WHERE to_status = 'completed') AS completed,
                count(*) FILTER (WHERE to_status = 'failed') AS failed
            FROM tasks.task_events WHERE created_at > since AND to_status IN ('completed', 'failed')
            GROUP BY 1, 2) counted);
END $$;
