-- Changing a task's status, and all that follows from it.

-- The bare change and its event. The caller holds the row's lock and has checked the move.
CREATE OR REPLACE FUNCTION tasks_internal.set_status(request tasks_internal.request, task tasks.tasks, new_status text)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    is_held constant boolean := new_status = 'in_progress' AND task.kind IS DISTINCT FROM 'story';
    is_finished constant boolean := new_status = ANY (tasks_internal.end_statuses());
BEGIN
    IF task.archived_at IS NOT NULL THEN
        PERFORM tasks_internal.unarchive(task.id);
    END IF;
    UPDATE tasks.tasks SET
        status = new_status,
        holder = CASE WHEN is_held THEN request.profile END,
        session = CASE WHEN is_held THEN request.session END,
        blocked = blocked AND NOT is_finished,
        stale = false,
        started_at = CASE new_status WHEN 'in_progress' THEN moment ELSE started_at END,
        finished_at = CASE WHEN is_finished THEN moment END,
        updated_at = moment
    WHERE id = task.id;
    PERFORM tasks.task_log_event(request, task.id, 'status_changed', from_status => task.status,
        to_status => new_status);

    IF task.status = ANY (tasks_internal.end_statuses()) THEN
        PERFORM tasks_internal.recheck_prerequisites(task.id);
    END IF;
    -- The result is the tasks that this change unblocked.
    RETURN CASE WHEN 'completed' IN (task.status, new_status) THEN tasks_internal.recheck_dependants(task.id)
        ELSE '{}' END;
END $$;

-- A checked move of a locked task. Returns the tasks that it unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.move_task(request tasks_internal.request, task tasks.tasks, new_status text)
RETURNS uuid[] LANGUAGE plpgsql AS $$
BEGIN
    IF new_status = task.status THEN
        IF task.holder <> request.profile THEN
            PERFORM tasks_internal.refuse_held(task);
        END IF;
        -- A new session that starts its profile's task takes it over, so `switch` pauses the right one.
        UPDATE tasks.tasks SET session = request.session
        WHERE id = task.id AND holder IS NOT NULL AND request.session IS NOT NULL;
        RETURN '{}';
    END IF;

    PERFORM tasks_internal.check_move(request, task, new_status);
    IF task.kind = 'story' AND new_status = ANY (tasks_internal.end_statuses()) THEN
        PERFORM tasks_internal.close_slices(request, task.id, new_status);
    ELSIF task.kind = 'slice' AND new_status IN ('in_progress', 'completed') THEN
        PERFORM tasks_internal.start_story(request, task.parent_id);
    END IF;
    RETURN tasks_internal.set_status(request, task, new_status);
END $$;

CREATE OR REPLACE FUNCTION tasks.task_switch(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,session,reason,no_notify}');
    pause tasks_internal.request := request;
    wanted constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    current_id uuid;
    current_task tasks.tasks;
    paused jsonb;
BEGIN
    IF wanted.kind = 'story' THEN
        PERFORM tasks_internal.refuse('invalid', format('task %s is a story', tasks_internal.short_id(wanted.id)),
            hint => format('Switch to one of its slices; `task-db show %s` lists them.',
                tasks_internal.short_id(wanted.id)));
    END IF;

    -- Of two racing switches, the second must pause what the first started.
    PERFORM tasks_internal.lock_named('profile ' || request.profile);
    SELECT id INTO current_id FROM tasks.tasks WHERE holder = request.profile
    ORDER BY coalesce(session = request.session, false) DESC, started_at DESC LIMIT 1;
    PERFORM tasks_internal.lock_with_stories(ARRAY[wanted.id, current_id]);

    SELECT * INTO current_task FROM tasks.tasks WHERE id = current_id AND id <> wanted.id AND holder = request.profile;
    IF FOUND THEN
        pause.reason := 'switch';
        PERFORM tasks_internal.move_task(pause, current_task, 'paused');
        paused := tasks_internal.task_json(tasks_internal.lock_task(current_id));
    END IF;
    RETURN tasks_internal.update_task(request, wanted.id, '{"status": "in_progress"}')
        || jsonb_build_object('paused', paused)
        -- Pausing one task is a change, even if the other was already in progress.
        || CASE WHEN paused IS NULL THEN '{}' ELSE '{"changed": true, "warnings": []}' END::jsonb;
END $$;
