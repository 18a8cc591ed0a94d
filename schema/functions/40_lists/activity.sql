-- How much has been finished lately, for the console.

-- Counts the tasks that each agent completed and failed, for each hour of the last days. Hours, so that a reader can
-- add them up into the days of its own time zone. A task counts once, by how it stands now, so a reopened one doesn't.
-- Nor does a story, whose slices count, or a task that was imported as finished. An order counts for its worker.
CREATE OR REPLACE FUNCTION tasks.task_activity(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{days}');
    since constant timestamptz :=
        tasks_internal.now() - coalesce(tasks_internal.integer_arg(args, 'days', 1, 90), 14) * interval '1 day';
    example constant tasks.tasks := tasks_internal.parse_filter(args);
    groups constant text[] := tasks_internal.all_visible_viewers();
BEGIN
    RETURN (
        SELECT tasks_internal.whole_list(jsonb_agg(to_jsonb(counted) ORDER BY hour, agent)) FROM (
            SELECT date_trunc('hour', t.finished_at) AS hour,
                CASE WHEN ending.from_status = 'review' OR ending.actor = 'system'
                    THEN coalesce((tasks_internal.attempt_of(t.id, ending.attempt)).profile, ending.actor)
                    ELSE ending.actor END AS agent,
                count(*) FILTER (WHERE t.status = 'completed') AS completed,
                count(*) FILTER (WHERE t.status = 'failed') AS failed
            FROM tasks_internal.all_tasks() t, LATERAL (
                SELECT kind, actor, from_status, attempt FROM tasks.task_events
                WHERE task_id = t.id AND to_status = t.status ORDER BY id DESC LIMIT 1) ending
            WHERE t.viewers = ANY (groups) AND t.status IN ('completed', 'failed') AND t.finished_at > since
                AND t.kind IS DISTINCT FROM 'story' AND tasks_internal.is_like(t, example) AND ending.kind <> 'created'
            GROUP BY 1, 2) counted);
END $$;
