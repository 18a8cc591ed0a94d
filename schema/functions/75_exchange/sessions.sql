-- The start and the end of an agent's session.

-- Returns every open task that the caller sees, as an array that `session_restore` takes back.
CREATE OR REPLACE FUNCTION tasks.session_pending(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{}');
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
BEGIN
    RETURN (
        SELECT coalesce(jsonb_agg(
            tasks_internal.task_json(t) || jsonb_build_object(
                'depends_on', ARRAY(SELECT depends_on FROM tasks.task_dependencies WHERE task_id = t.id ORDER BY 1))
            ORDER BY array_position(tasks_internal.open_statuses(), status), urgency, created_at, arrival), '[]')
        FROM tasks.tasks t WHERE viewers = ANY (groups) AND status = ANY (tasks_internal.open_statuses()));
END $$;

-- Archives the caller's finished tasks, and counts the open ones that remain. A worker's agent archives nothing,
-- because the tasks that its worker has finished are not its own to put away.
CREATE OR REPLACE FUNCTION tasks.session_save_end(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{session,checkout}');
    archived constant bigint := CASE WHEN tasks_internal.is_worker_session(request.session) THEN 0
        ELSE tasks_internal.archive_finished(request, 'infinity') END;
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
    held constant uuid[] := ARRAY(SELECT id FROM tasks.tasks WHERE args ->> 'checkout' IS NOT NULL
        AND holder = request.profile AND NOT tasks_internal.sessions_differ(session, request.session) LIMIT 2);
BEGIN
    -- With several tasks in progress, there is no telling whose branch this is.
    IF cardinality(held) = 1 THEN
        PERFORM tasks_internal.record_branch(request, (tasks_internal.lock_task(held[1])).id, args);
    END IF;
    RETURN (
        SELECT jsonb_build_object(
            'archived', archived, 'remaining', sum(tally), 'remaining_by_status', jsonb_object_agg(open_status, tally))
        FROM unnest(tasks_internal.open_statuses()) open_status,
            LATERAL (SELECT count(*) AS tally FROM tasks.tasks
                WHERE viewers = ANY (groups) AND status = open_status) counted);
END $$;
