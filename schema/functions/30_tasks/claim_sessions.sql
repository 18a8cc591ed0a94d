-- A claim belongs to the session that made it. One profile may run several sessions side by side, and none of them may
-- end, renew or ask on another's claim. Two kinds of session are named by a program, and are known by their form.

-- A worker names a session for each claim. The worker's agent inherits it, and so does any agent that this one starts.
CREATE OR REPLACE FUNCTION tasks_internal.is_worker_session(session text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(session ~ '^worker-[0-9a-f]{16}$', false) $$;

-- An MCP server makes up a session when it can't learn its agent's.
CREATE OR REPLACE FUNCTION tasks_internal.is_made_up_session(session text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(session ~ '^mcp-[0-9a-f]{12}$', false) $$;

-- Whether two sessions are known to be different agents. An unnamed one could be anybody. A made-up one differs from
-- another server's, but any other session could be the shell of the same agent.
CREATE OR REPLACE FUNCTION tasks_internal.sessions_differ(one text, other text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN one <> other
        THEN tasks_internal.is_made_up_session(one) = tasks_internal.is_made_up_session(other) ELSE false END
$$;

-- Whether an attempt of the caller's profile is another session's claim. One made by `start` is no claim. A worker's
-- own process doesn't run in the sessions that it claims under, so there the attempt's number stands for the session.
CREATE OR REPLACE FUNCTION tasks_internal.is_another_sessions(
    caller_session text, attempt tasks.task_attempts, by_number boolean
) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT tasks_internal.sessions_differ(caller_session, attempt.session) AND attempt.lease_seconds IS NOT NULL
        AND NOT (by_number AND tasks_internal.is_worker_session(attempt.session))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_claimed(request tasks_internal.request, task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
    holder constant text := concat(task.holder, ' in session ' || task.session);
BEGIN
    IF task.holder <> request.profile THEN
        PERFORM tasks_internal.refuse('conflict', format('%s holds task %s', task.holder, short),
            hint => 'Claim another.');
    END IF;
    PERFORM tasks_internal.refuse('conflict', format('a session of yours holds task %s', short),
        hint => format('Leave it to %s. If that session is gone, take over: `task-db claim %s --take-over`.',
            holder, short));
END $$;

-- Moves a locked task that the caller's profile holds to the caller's session. The old attempt ends without counting as
-- a try, which fences out whoever had it. The new one goes on where it was: the task stays in progress, so an order
-- keeps its bond and its parts, and the running timeout and an open question stand. `lease` is NULL to keep the length.
CREATE OR REPLACE FUNCTION tasks_internal.take_over(request tasks_internal.request, task tasks.tasks, lease integer)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    successor tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
BEGIN
    PERFORM tasks_internal.require_unsuspended(task), tasks_internal.require_impartial(request, task);
    request.reason := concat('taken over', ' by session ' || request.session);
    PERFORM tasks_internal.end_attempt(request, task, 'released', 'taken_over', may_retry => true, is_a_try => false);
    UPDATE tasks.task_attempts SET waiting_since = NULL, banked_lease = NULL, banked_running = NULL
    WHERE task_id = task.id AND number = task.attempt;

    successor.number := successor.number + 1;
    successor.session := request.session;
    successor.status := 'running';
    successor.claimed_at := moment;
    successor.started_at := moment;
    successor.lease_seconds := coalesce(lease, successor.lease_seconds, tasks_internal.usual_lease(task.type));
    successor.running_ends_at :=
        coalesce(successor.running_ends_at, least(moment + task.running_timeout * interval '1s', task.deadline));
    successor.lease_ends_at := least(successor.running_ends_at,
        tasks_internal.renewed_lease(moment, successor.waiting_since, successor.lease_seconds));
    INSERT INTO tasks.task_attempts SELECT (successor).*;

    UPDATE tasks.tasks t SET attempt = t.attempt + 1, session = request.session, stale = false, updated_at = moment
    WHERE id = task.id RETURNING * INTO task;
    PERFORM tasks.task_log_event(request, task.id, 'taken_over', attempt => task.attempt);
    RETURN task;
END $$;
