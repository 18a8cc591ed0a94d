-- The fence: a write counts only if it comes from the task's live attempt. Without it, an agent that stalled, lost its
-- lease and then woke up could overwrite the work of the agent that took over. attempts.sql explains attempts.

-- Which attempt a write comes from. That is the one that the call names; else the latest that its session claimed;
-- else its profile's latest. All NULL if the caller never had one. Another session's claim is refused.
CREATE OR REPLACE FUNCTION tasks_internal.own_attempt(request tasks_internal.request, task tasks.tasks)
RETURNS tasks.task_attempts LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
    attempt tasks.task_attempts;
BEGIN
    IF request.attempt IS NOT NULL THEN
        attempt := tasks_internal.attempt_of(task.id, request.attempt);
        IF attempt.profile IS DISTINCT FROM request.profile THEN
            PERFORM tasks_internal.refuse(CASE WHEN attempt.profile IS NULL THEN 'lease_lost' ELSE 'forbidden' END,
                format('you have no attempt %s of task %s', request.attempt, short),
                hint => 'Pass the attempt number that your claim gave you.');
        END IF;
        PERFORM tasks_internal.require_own_session(request, task, attempt);
        RETURN attempt;
    END IF;

    -- This session's latest attempt, or else the profile's.
    IF request.session IS NOT NULL THEN
        SELECT * INTO attempt FROM tasks.task_attempts
        WHERE task_id = task.id AND profile = request.profile
            AND session = request.session AND (lease_seconds IS NOT NULL OR number = task.attempt)
            -- An agent may give a task back in its shell and claim it again through its MCP server, or the reverse.
            AND (number = task.attempt OR status = 'timed_out' OR error_code = 'taken_over' OR task.session IS NULL
                OR tasks_internal.sessions_differ(session, task.session))
        ORDER BY number DESC LIMIT 1;
    END IF;
    IF attempt.number IS NULL THEN
        SELECT * INTO attempt FROM tasks.task_attempts WHERE task_id = task.id AND profile = request.profile
        ORDER BY number DESC LIMIT 1;
    END IF;
    PERFORM tasks_internal.require_own_session(request, task, attempt);
    -- If an earlier attempt of this profile timed out, its process may still be running, and this write may be from
    -- it. Unless their sessions tell the two apart, the caller has to say which attempt it means.
    IF attempt.number > 1 AND attempt.status <> 'timed_out' AND EXISTS (
        SELECT FROM tasks.task_attempts
        WHERE task_id = task.id AND profile = request.profile AND status = 'timed_out' AND number < attempt.number
            AND (attempt.session = request.session AND session IS DISTINCT FROM request.session) IS NOT TRUE
    ) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('an earlier attempt of yours on task %s timed out, so this write must name its attempt', short),
            hint => 'Pass --attempt N, with the number that your own claim gave you.');
    END IF;
    RETURN attempt;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_own_session(
    request tasks_internal.request, task tasks.tasks, attempt tasks.task_attempts
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF tasks_internal.is_another_sessions(request.session, attempt, by_number => request.attempt IS NOT NULL)
        AND tasks_internal.is_live(attempt)
    THEN
        PERFORM tasks_internal.refuse_claimed(request, task);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.is_live(attempt tasks.task_attempts) RETURNS boolean
LANGUAGE sql AS $$
    SELECT attempt.number IS NOT NULL AND attempt.ended_at IS NULL
        AND coalesce(attempt.lease_ends_at > tasks_internal.now(), true)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.require_live(task tasks.tasks, attempt tasks.task_attempts) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    IF tasks_internal.is_live(attempt) THEN
        IF task.is_order THEN
            PERFORM tasks_internal.require_unsuspended(task);
        END IF;
        RETURN;
    ELSIF attempt.number IS NULL THEN
        PERFORM tasks_internal.refuse(CASE WHEN task.holder IS NULL THEN 'conflict' ELSE 'forbidden' END,
            format('you don''t hold task %s: %s', short, coalesce(task.holder || ' does', 'it is ' || task.status)),
            hint => CASE task.status WHEN 'pending' THEN format('Claim it first: `task-db claim %s`.', short)
                ELSE 'Take a task of your own with `task-db claim`.' END);
    END IF;
    PERFORM tasks_internal.refuse('lease_lost',
        format('attempt %s of task %s %s', attempt.number, short, CASE attempt.status
            WHEN 'completed' THEN CASE WHEN task.is_order THEN 'is already submitted' ELSE 'is already completed' END
            WHEN 'failed' THEN 'has already failed'
            WHEN 'released' THEN CASE attempt.error_code WHEN 'taken_over' THEN 'was ' || attempt.reason
                ELSE 'was released' END
            WHEN 'cancelled' THEN concat('was cancelled', ': ' || tasks_internal.clip(attempt.reason, 200))
            ELSE format('has timed out (%s)', coalesce(attempt.error_code,
                CASE WHEN attempt.lease_ends_at >= task.deadline THEN 'deadline_passed' END,
                tasks_internal.timeout_code(attempt))) END),
        hint => CASE WHEN task.attempt = attempt.number AND task.status IN ('pending', 'paused', 'in_progress')
                AND tasks_internal.has_tries_left(task)
                AND coalesce(task.deadline > tasks_internal.now(), true)
            THEN format('Claim it again before you go on: `task-db claim %s`.', short)
            ELSE format('Stop working on it. `task-db show %s` says what became of it.', short) END);
END $$;

-- A result or an upload needs an attempt that is live, and has started.
CREATE OR REPLACE FUNCTION tasks_internal.require_running(task tasks.tasks, attempt tasks.task_attempts) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF task.is_order OR NOT tasks_internal.is_live(attempt) THEN
        PERFORM tasks_internal.require_live(task, attempt);
    END IF;
    IF attempt.status <> 'running' THEN
        PERFORM tasks_internal.refuse('conflict',
            format('attempt %s of task %s has not started', attempt.number, tasks_internal.short_id(task.id)),
            hint => format('Its first heartbeat starts it: `task-db heartbeat %s`.', tasks_internal.short_id(task.id)));
    END IF;
END $$;

-- For messages, notes and checkpoints, which an agent may still be sending after it has submitted. They are accepted
-- from a live attempt, and also from one that its holder ended, until the next attempt begins.
CREATE OR REPLACE FUNCTION tasks_internal.require_last_word(task tasks.tasks, attempt tasks.task_attempts) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF (attempt.number = task.attempt AND attempt.status IN ('completed', 'failed', 'released')) IS NOT TRUE
        AND NOT tasks_internal.is_live(attempt) THEN
        PERFORM tasks_internal.require_live(task, attempt);
    END IF;
END $$;

-- The fence for an update. It is looser than for a result, because whoever lost a lease may also be the task's editor.
-- As such it may still cancel the task, and while nobody holds the task, edit it or start it anew. Likewise
-- any session may cancel or edit a task that another has claimed, but not give it any other status.
CREATE OR REPLACE FUNCTION tasks_internal.fence_update(request tasks_internal.request, task tasks.tasks,
    new_status text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    attempt tasks.task_attempts;
BEGIN
    IF request.attempt IS NULL AND (task.attempt IS NULL OR new_status = 'cancelled'
        OR (task.holder IS NULL AND coalesce(new_status, 'in_progress') = 'in_progress')) THEN
        RETURN;
    END IF;
    IF request.attempt IS NULL AND new_status IS NULL AND task.holder = request.profile
        AND tasks_internal.sessions_differ(request.session, task.session)
        AND NOT EXISTS (SELECT FROM tasks.task_attempts WHERE task_id = task.id AND session = request.session)
    THEN
        RETURN;
    END IF;
    attempt := tasks_internal.own_attempt(request, task);
    IF attempt.number = task.attempt AND new_status = task.status AND attempt.status = task.status THEN
        -- Saying "done" twice is harmless.
        RETURN;
    ELSIF request.attempt IS NOT NULL OR attempt.status = 'timed_out' OR attempt.error_code = 'taken_over'
        OR (attempt.error_code = 'retried' AND attempt.session = request.session) OR task.holder = request.profile
    THEN
        PERFORM tasks_internal.require_live(task, attempt);
    END IF;
END $$;

-- The locked task that a holder's call names.
CREATE OR REPLACE FUNCTION tasks_internal.lock_named_task(args jsonb) RETURNS tasks.tasks
LANGUAGE sql AS $$ SELECT tasks_internal.lock_task((tasks_internal.find_task(args ->> 'id')).id) $$;
