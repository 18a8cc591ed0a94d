-- A suspended order takes no work, and its clocks stand still: the deadline, the lease and the auto-decision.

-- The owner may resume too, or an order whose poster is gone would keep its holds forever.
CREATE OR REPLACE FUNCTION tasks_internal.set_suspended(args jsonb, wanted boolean) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,reason,session}');
    task constant tasks.tasks := tasks_internal.lock_named_order(request, args);
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    IF request.profile <> task.created_by AND (wanted OR request.profile <> 'owner') THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('only %s may suspend and resume order %s', task.created_by, short), hint => 'Ask them to.');
    ELSIF task.finished_at IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', format('order %s is %s', short, task.status),
            hint => 'Only an open order is suspended or resumed.');
    ELSIF wanted = tasks_internal.is_suspended(task) THEN
        RETURN tasks_internal.write_result(task, changed => false, warnings => ARRAY[
            format('Nothing changed: order %s is %s suspended.', short,
                CASE WHEN wanted THEN 'already' ELSE 'not' END)]);
    ELSIF wanted THEN
        PERFORM tasks_internal.stop_clocks(task);
    ELSE
        PERFORM tasks_internal.restart_clocks(task);
    END IF;
    PERFORM tasks.task_log_event(request, task.id, CASE WHEN wanted THEN 'suspended' ELSE 'resumed' END);
    RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true);
END $$;

-- Saves ("banks") the order's expiry and lease, and clears them. They thereby leave the indexes of due times, so no
-- claim or sweep reads past a suspended order.
CREATE OR REPLACE FUNCTION tasks_internal.stop_clocks(task tasks.tasks) RETURNS void
LANGUAGE sql AS $$
    UPDATE tasks.task_orders SET banked_expiry = task.expires_at,
        banked_lease = (tasks_internal.attempt_of(task.id, task.attempt)).lease_ends_at
    WHERE task_id = task.id;
    UPDATE tasks.task_attempts SET lease_ends_at = NULL WHERE task_id = task.id AND number = task.attempt;
    UPDATE tasks.tasks SET suspended_at = tasks_internal.now(), expires_at = NULL, updated_at = tasks_internal.now()
    WHERE id = task.id;
$$;

CREATE OR REPLACE FUNCTION tasks_internal.restart_clocks(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    pause constant interval := tasks_internal.now() - task.suspended_at;
    posted constant tasks.task_orders := tasks_internal.order_of(task.id);
    ends constant timestamptz := least(task.deadline + pause, (
        SELECT deadline + coalesce(tasks_internal.now() - suspended_at, '0') FROM tasks.tasks
        WHERE id = posted.delegated_from));
BEGIN
    UPDATE tasks.task_attempts SET lease_ends_at = least(posted.banked_lease + pause, ends),
        running_ends_at = CASE status WHEN 'running' THEN least(running_ends_at + pause, ends) END,
        -- A question may have stopped the same clocks. Its wait leaves out the pause, or both would give it back.
        waiting_since = waiting_since + pause,
        banked_lease = banked_lease + pause,
        banked_running = banked_running + pause
    WHERE task_id = task.id AND number = task.attempt AND ended_at IS NULL;
    UPDATE tasks.task_reviews SET decides_at = decides_at + pause WHERE task_id = task.id AND decides_at IS NOT NULL;
    UPDATE tasks.task_orders SET banked_expiry = NULL, banked_lease = NULL WHERE task_id = task.id;
    UPDATE tasks.tasks SET suspended_at = NULL, deadline = ends, expires_at = least(posted.banked_expiry + pause, ends),
        updated_at = tasks_internal.now()
    WHERE id = task.id;
    IF NOT tasks_internal.has_open_question(task.id) THEN
        PERFORM tasks_internal.end_wait(tasks_internal.lock_task(task.id));
    END IF;
    PERFORM tasks_internal.wake_waiters();
END $$;

-- Suspends an order, so that it takes no work and its deadline and lease stand still.
CREATE OR REPLACE FUNCTION tasks.order_suspend(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.set_suspended(args, true) $$;

-- Resumes a suspended order, and moves its deadline and lease by as long as it was suspended.
CREATE OR REPLACE FUNCTION tasks.order_resume(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.set_suspended(args, false) $$;
