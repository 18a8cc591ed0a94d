-- Leases that run out, and tasks that nobody claims in time. No background process is needed: whoever next claims a
-- task or looks at one applies the timeouts that are due, for any profile's task. The sweep does the same for an idle
-- store.

CREATE OR REPLACE FUNCTION tasks_internal.timeout_code(attempt tasks.task_attempts) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN attempt.status = 'claimed' THEN 'dispatch_expired'
        WHEN attempt.lease_ends_at >= attempt.running_ends_at THEN 'running_total_exceeded' ELSE 'lease_expired' END
$$;

-- Applies the timeout of a locked task, if one is due. Returns "timed_out" if its attempt's lease ran out, "expired"
-- if nobody claimed it in time, and otherwise NULL.
CREATE OR REPLACE FUNCTION tasks_internal.apply_timeout(task tasks.tasks) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    attempt tasks.task_attempts;
    code text;
BEGIN
    IF task.holder IS NOT NULL THEN
        attempt := tasks_internal.attempt_of(task.id, task.attempt);
        IF attempt.lease_ends_at <= tasks_internal.now() THEN
            code := CASE WHEN attempt.lease_ends_at >= task.deadline THEN 'deadline_passed'
                ELSE tasks_internal.timeout_code(attempt) END;
            PERFORM tasks_internal.give_up(tasks_internal.request_by('system', code), task, 'timed_out', code, true);
            PERFORM tasks_internal.apply_timeout(tasks_internal.lock_task(task.id));
            RETURN 'timed_out';
        END IF;
    ELSIF task.status = 'pending' AND task.expires_at <= tasks_internal.now() THEN
        PERFORM tasks_internal.set_status(tasks_internal.request_by('system',
            CASE task.expires_at WHEN task.deadline THEN 'deadline_passed' ELSE 'not claimed in time' END),
            task, 'expired');
        RETURN 'expired';
    END IF;
    RETURN NULL;
END $$;

-- Applies the timeout of a locked task, if one is due, and returns the task as it then stands.
CREATE OR REPLACE FUNCTION tasks_internal.after_timeout(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF task.blocked THEN
        IF tasks_internal.end_deferrals(ARRAY[task.id, task.parent_id]) THEN
            task := tasks_internal.lock_task(task.id);
        END IF;
    END IF;
    IF task.holder IS NOT NULL OR task.expires_at IS NOT NULL THEN
        IF tasks_internal.apply_timeout(task) IS NOT NULL THEN
            RETURN tasks_internal.lock_task(task.id);
        END IF;
    END IF;
    RETURN task;
END $$;

-- A read-only transaction, such as one on a standby, can't write, and one on an old snapshot must not. Both leave the
-- timeouts to the next caller.
CREATE OR REPLACE FUNCTION tasks_internal.may_apply_timeouts() RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT current_setting('transaction_read_only') = 'off'
        AND current_setting('transaction_isolation') = 'read committed'
$$;

-- The task with any due timeout applied, for a caller that is only reading. It takes the task's lock only if one is
-- due.
CREATE OR REPLACE FUNCTION tasks_internal.up_to_date(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF tasks_internal.may_apply_timeouts() AND tasks_internal.now() >= least(
        CASE WHEN task.blocked THEN tasks_internal.waits_until(task) END,
        CASE task.status WHEN 'pending' THEN task.expires_at
            WHEN 'in_progress' THEN (tasks_internal.attempt_of(task.id, task.attempt)).lease_ends_at END)
    THEN
        RETURN tasks_internal.after_timeout(tasks_internal.lock_task(task.id));
    END IF;
    RETURN task;
END $$;

-- Applies up to `most` lease timeouts and as many expiries, longest overdue first, and ends the deferrals that are due.
-- A task that another transaction has locked is left for the next caller.
CREATE OR REPLACE FUNCTION tasks_internal.apply_timeouts(most integer, OUT timed_out uuid[], OUT expired uuid[])
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off
SET enable_sort = off AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    overdue uuid;
    task tasks.tasks;
    outcome text;
BEGIN
    timed_out := '{}';
    expired := '{}';
    -- One query looks for all three kinds, since every claim runs it. NULL stands for the deferrals that have ended.
    FOR overdue IN
        (SELECT NULL::uuid FROM tasks.tasks WHERE deferred_until <= moment ORDER BY deferred_until LIMIT 1)
        UNION ALL
        (SELECT task_id FROM tasks.task_attempts WHERE lease_ends_at <= moment ORDER BY lease_ends_at LIMIT most)
        UNION ALL
        (SELECT id FROM tasks.tasks WHERE status = 'pending' AND expires_at <= moment ORDER BY expires_at LIMIT most)
    LOOP
        EXIT WHEN NOT tasks_internal.may_apply_timeouts();
        IF overdue IS NULL THEN
            PERFORM tasks_internal.end_due_deferrals();
            CONTINUE;
        END IF;
        SELECT * INTO task FROM tasks.tasks WHERE id = overdue FOR UPDATE SKIP LOCKED;
        outcome := tasks_internal.apply_timeout(task);
        IF outcome = 'timed_out' THEN
            timed_out := timed_out || overdue;
        ELSIF outcome = 'expired' THEN
            expired := expired || overdue;
        END IF;
    END LOOP;
END $$;
