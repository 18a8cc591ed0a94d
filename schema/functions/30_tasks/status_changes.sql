-- Changing a task's status, and all that follows from it.

-- Every change of status goes through here, except the one that opens an attempt: that is `start_attempts`. It moves the
-- tasks `ids`, logs their events, and rechecks whatever waits for them. All of `ids` have the same status, and `first` is
-- the current row of one of them. The caller has locked the rows, checked the move and ended the attempts. Returns the
-- changed rows, and the tasks that the change unblocked.
--
-- A lock doesn't keep a row still within one call: moving an order may cancel its parts. So a row that has left the
-- status that the caller read is not moved, and `ids` holds an order only by itself.
CREATE OR REPLACE FUNCTION tasks_internal.set_statuses(
    request tasks_internal.request, first tasks.tasks, ids uuid[], new_status text, detail jsonb,
    returns_rows boolean DEFAULT true, OUT changed tasks.tasks[], OUT unblocked uuid[]
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    is_finished constant boolean := new_status = ANY (tasks_internal.end_statuses());
    has_orders boolean;
    has_checked boolean;
    has_turns boolean;
    stories uuid[];
BEGIN
    WITH moved AS (
        UPDATE tasks.tasks t SET
            status = new_status,
            holder = NULL,
            session = NULL,
            accepted_attempt = CASE WHEN new_status = 'completed' AND (holder IS NOT NULL OR is_order) THEN attempt END,
            expires_at = CASE WHEN finished_at IS NULL THEN expires_at END,
            blocked = blocked AND NOT is_finished,
            on_hold = on_hold AND NOT is_finished,
            stale = false,
            self_ended = NULL,
            started_at = CASE new_status WHEN 'in_progress' THEN moment ELSE started_at END,
            finished_at = CASE WHEN is_finished THEN moment END,
            updated_at = moment
        -- IS TRUE keeps the planner on the primary key, and off the indexes of all tasks with that status.
        WHERE id = ANY (ids) AND (status = first.status) IS TRUE
        -- Whole rows are costly to build and sort, so a caller with a batch of plain tasks may do without.
        RETURNING CASE WHEN returns_rows OR is_order OR checked IS NOT NULL THEN t END AS task, id, attempt, is_order, checked,
            every, parent_id),
    logged AS (
        INSERT INTO tasks.task_events
            (task_id, kind, actor, session, from_status, to_status, reason, no_notify, created_at, attempt, detail)
        SELECT id, 'status_changed', request.profile, request.session, first.status, new_status, request.reason,
            request.no_notify, moment,
            CASE WHEN first.holder IS NOT NULL OR first.status = 'review' THEN attempt END, detail
        FROM moved)
    SELECT array_agg(task ORDER BY array_position(ids, id)) FILTER (WHERE returns_rows OR is_order OR checked IS NOT NULL),
        bool_or(is_order), bool_or(checked IS NOT NULL), bool_or(every IS NOT NULL),
        array_agg(parent_id) FILTER (WHERE parent_id IS NOT NULL)
    INTO changed, has_orders, has_checked, has_turns, stories FROM moved;

    IF has_checked AND new_status IN ('completed', 'review') THEN
        changed := ARRAY(SELECT tasks_internal.require_proof(request, first, task) FROM unnest(changed) task);
    END IF;
    IF has_turns AND is_finished THEN
        changed := tasks_internal.add_next_turns(ids, first.on_hold, changed);
    END IF;
    IF stories IS NOT NULL AND new_status IN ('completed', 'cancelled') THEN
        unblocked := tasks_internal.finish_stories(request, stories);
    ELSIF first.kind = 'story' AND 'paused' IN (first.status, new_status) AND NOT is_finished THEN
        unblocked := tasks_internal.recheck_blocked(ids) || tasks_internal.finish_stories(request, ids);
    END IF;
    IF has_orders THEN
        PERFORM tasks_internal.hook_after_move(first.status, task) FROM unnest(changed) task WHERE is_order;
    END IF;
    IF first.finished_at IS NOT NULL AND NOT is_finished THEN
        PERFORM tasks_internal.recheck_prerequisites(first.id);
    ELSIF new_status = 'pending' THEN
        PERFORM tasks_internal.wake_waiters();
    END IF;
    unblocked := tasks_internal.recheck_dependants(ids, 'completed' IN (first.status, new_status)) || unblocked;
END $$;

-- Changes one task's status, and also ends or opens its attempt. It doesn't check the move; `move_task` does. Returns
-- the tasks that it unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.set_status(request tasks_internal.request, task tasks.tasks, new_status text)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    detail jsonb;
BEGIN
    IF task.archived_at IS NOT NULL THEN
        PERFORM tasks_internal.unarchive(task.id);
    ELSIF task.holder IS NOT NULL THEN
        detail := tasks_internal.end_attempt(request, task,
            CASE WHEN new_status IN ('completed', 'failed', 'cancelled') THEN new_status ELSE 'released' END);
    END IF;
    IF new_status = 'in_progress' AND task.kind IS DISTINCT FROM 'story' THEN
        RETURN tasks_internal.start_attempts(request, ARRAY[task.id], task.status, claim => NULL);
    END IF;
    RETURN (tasks_internal.set_statuses(request, task, ARRAY[task.id], new_status, detail)).unblocked;
END $$;

-- Changes a locked task's status if the caller may, and keeps its story or its slices in step. Returns the tasks that
-- it unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.move_task(request tasks_internal.request, task tasks.tasks, new_status text)
RETURNS uuid[] LANGUAGE plpgsql AS $$
BEGIN
    IF task.kind = 'story' AND task.self_ended THEN
        PERFORM tasks_internal.require_editor(request, task, 'change the status of');
        IF new_status = task.status THEN
            PERFORM tasks_internal.confirm_ending(request, task.id);
            RETURN '{}';
        ELSIF NOT (new_status = 'in_progress' AND tasks_internal.gives_reason(request.reason, 'reopen')) THEN
            PERFORM tasks_internal.start_story(request, task.id);
            task := tasks_internal.lock_task(task.id);
        END IF;
    END IF;
    IF new_status = task.status THEN
        IF task.holder <> request.profile THEN
            PERFORM tasks_internal.refuse_held(task);
        END IF;
        IF task.holder IS NULL OR request.session IS NULL OR task.session = request.session THEN
            RETURN '{}';
        ELSIF (tasks_internal.attempt_of(task.id, task.attempt)).lease_seconds IS NULL THEN
            -- A new session that starts its profile's task takes it over, so `switch` pauses the right one.
            UPDATE tasks.tasks SET session = request.session WHERE id = task.id;
            UPDATE tasks.task_attempts SET session = request.session WHERE task_id = task.id AND number = task.attempt;
        ELSIF tasks_internal.sessions_differ(request.session, task.session) THEN
            PERFORM tasks_internal.refuse_claimed(request, task);
        END IF;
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

-- Pauses the task that the caller is working on, and starts another.
CREATE OR REPLACE FUNCTION tasks.task_switch(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,session,reason,no_notify,checkout}');
    pause tasks_internal.request := request;
    wanted constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    current_id uuid;
    current_task tasks.tasks;
    paused jsonb;
    started jsonb;
BEGIN
    IF wanted.kind = 'story' THEN
        PERFORM tasks_internal.refuse('invalid', format('task %s is a story', tasks_internal.short_id(wanted.id)),
            hint => format('Switch to one of its slices; `task-db show %s` lists them.',
                tasks_internal.short_id(wanted.id)));
    END IF;

    -- Of two racing switches, the second must pause what the first started.
    PERFORM tasks_internal.lock_named('profile ' || request.profile);
    SELECT id INTO current_id FROM tasks.tasks t
    WHERE holder = request.profile AND tasks_internal.lifecycle_of(t) = 'plain'
        -- Another session's claim is not this one's to pause. Nor is a worker's, whose session nested agents share.
        AND ((session IS NOT DISTINCT FROM request.session AND NOT tasks_internal.is_worker_session(session))
            OR (tasks_internal.attempt_of(id, attempt)).lease_seconds IS NULL)
    ORDER BY coalesce(session = request.session, false) DESC, started_at DESC LIMIT 1;
    PERFORM tasks_internal.lock_with_stories(ARRAY[wanted.id, current_id]);

    SELECT * INTO current_task FROM tasks.tasks WHERE id = current_id AND id <> wanted.id AND holder = request.profile;
    IF FOUND THEN
        pause.reason := 'switch';
        PERFORM tasks_internal.move_task(pause, current_task, 'paused');
        paused := tasks_internal.task_json(tasks_internal.lock_task(current_id));
    END IF;
    started := tasks_internal.update_task(request, wanted.id, '{"status": "in_progress"}');
    -- The checkout is most likely still on the other task's branch, so it says nothing about this one.
    PERFORM tasks_internal.record_branch(request, current_task.id, args) WHERE paused IS NOT NULL;
    RETURN started || jsonb_build_object('paused', paused)
        -- Pausing one task is a change, even if the other was already in progress.
        || CASE WHEN paused IS NULL THEN '{}' ELSE '{"changed": true, "warnings": []}' END::jsonb;
END $$;
