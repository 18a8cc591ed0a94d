-- An *attempt* is one agent's try at a task: a row of `task_attempts`, numbered from 1 within the task. The task says
-- how the work stands, and its attempts say who tried, until when they may, and what came of it.
--
-- Each move to in_progress opens an attempt, and each move out of it ends that attempt. (A story has none.)
--
--   claimed --> running --> completed   its holder submitted a result, or said "done"
--                           failed      its holder reported a failure
--                           released    it was given back, or the task was paused
--                           timed_out   its lease ran out; see timeouts.sql
--                           cancelled   the task was cancelled
--
-- A typed task's attempt is "claimed" until its first heartbeat, and so is one that a worker has claimed ahead. An
-- attempt made by `claim` has a *lease*: a time by which its holder must be heard from again. One made by `start` has
-- none, and never times out.
--
-- `max_attempts` limits only the attempts that *count* as a try. One doesn't count if it never ran, if it ended before
-- its agent had the answer to a question, or if its holder gave it back through no fault of the task's. Counting begins
-- anew at a retry.
--
-- For example, ada claims a task and crashes. Attempt 1 times out and the task is pending again. bob claims it and
-- submits, so attempt 2 is completed, and the task has attempt = 2 and accepted_attempt = 2. If ada comes back and
-- submits, she is refused, because her attempt is no longer the live one; fence.sql has that rule.
--
-- Every write to an attempt holds its task's lock, and only the latest can be live. So a task never has two live
-- attempts, or two accepted results.

-- What came of an attempt. Its status "completed" says only that work was handed in, which may yet be turned down.
CREATE OR REPLACE FUNCTION tasks_internal.attempt_outcome(work tasks.task_attempts, accepted integer) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF work.status IS DISTINCT FROM 'completed' OR work.number = accepted THEN
        RETURN work.status;
    END IF;
    RETURN coalesce((
        SELECT CASE WHEN decision IS NULL THEN 'in_review' WHEN decision = 'reopened' THEN 'sent_back' ELSE decision END
        FROM tasks.task_reviews WHERE task_id = work.task_id AND attempt = work.number
    ), 'reopened');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.attempt_json(attempt tasks.task_attempts, accepted integer) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(attempt) - '{number,banked_lease,banked_running,awaits_answer}'::text[]
        || jsonb_build_object('attempt', attempt.number, 'accepted', attempt.number IS NOT DISTINCT FROM accepted,
            'outcome', tasks_internal.attempt_outcome(attempt, accepted))
$$;

-- A task's attempt by its number. All NULL if there is none.
CREATE OR REPLACE FUNCTION tasks_internal.attempt_of(task uuid, wanted integer) RETURNS tasks.task_attempts
LANGUAGE plpgsql STABLE AS $$
DECLARE
    attempt tasks.task_attempts;
BEGIN
    SELECT * INTO attempt FROM tasks.task_attempts WHERE task_id = task AND number = wanted;
    RETURN attempt;
END $$;

-- Interactive agents send no heartbeats, so an untyped task gets the longer lease.
CREATE OR REPLACE FUNCTION tasks_internal.usual_lease(type text) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN type IS NULL THEN 3600 ELSE 300 END $$;

-- Puts locked tasks in the caller's hands: it moves them from the status `old_status` to in_progress, logs that, and
-- opens an attempt on each. It is one statement because every claim pays for it. Returns the tasks that this unblocked.
--
-- `claim` is a claim's arguments, or NULL for an attempt without a lease. A typed task's attempt waits as "claimed"
-- for its first heartbeat, unless the claim says `start`. With `ahead`, a task that has a limit on its tries stays
-- "claimed", under the lease, until its worker gets to it.
CREATE OR REPLACE FUNCTION tasks_internal.start_attempts(
    request tasks_internal.request, ids uuid[], old_status text, claim jsonb
) RETURNS uuid[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    is_leased constant boolean := claim IS NOT NULL;
    lease constant integer := CASE WHEN claim ->> 'lease' IS NOT NULL THEN tasks_internal.seconds_arg(claim, 'lease', 3600) END;
    start constant boolean := claim IS NULL OR (claim ? 'start' AND tasks_internal.flag_arg(claim, 'start'));
    ahead constant boolean := tasks_internal.flag_arg(claim, 'ahead');
    has_order boolean;
BEGIN
    WITH moved AS (
        UPDATE tasks.tasks SET status = 'in_progress', holder = request.profile, session = request.session,
            attempt = coalesce(attempt, 0) + 1, accepted_attempt = NULL, stale = false,
            expires_at = CASE WHEN finished_at IS NULL THEN expires_at END,
            started_at = moment, finished_at = NULL, updated_at = moment
        -- IS TRUE keeps the planner on the primary key, and off the indexes of all tasks with that status.
        WHERE id = ANY (ids) AND (status = old_status) IS TRUE
        RETURNING id, attempt, is_order, deadline, running_timeout, dispatch_timeout,
            CASE WHEN ahead THEN max_attempts IS NULL ELSE start OR type IS NULL END AS runs,
            CASE WHEN is_leased THEN coalesce(lease, tasks_internal.usual_lease(type)) END AS seconds),
    logged AS (
        INSERT INTO tasks.task_events
            (task_id, kind, actor, session, from_status, to_status, reason, no_notify, created_at, attempt, detail)
        SELECT id, 'status_changed', request.profile, request.session, old_status, 'in_progress', request.reason,
            request.no_notify, moment, attempt, CASE WHEN is_leased THEN '{"claimed": true}'::jsonb END
        FROM moved),
    opened AS (
        INSERT INTO tasks.task_attempts (task_id, number, profile, session, status, claimed_at, started_at,
            lease_seconds, running_ends_at, lease_ends_at)
        SELECT id, attempt, request.profile, request.session, CASE WHEN runs THEN 'running' ELSE 'claimed' END,
            moment, CASE WHEN runs THEN moment END, seconds,
            CASE WHEN is_leased AND runs THEN least(moment + running_timeout * interval '1s', deadline) END,
            CASE WHEN is_leased THEN least(deadline, moment + interval '1s' * CASE
                WHEN runs THEN least(seconds, running_timeout) WHEN ahead THEN seconds ELSE dispatch_timeout END) END
        FROM moved)
    SELECT true INTO has_order FROM moved WHERE is_order;

    IF has_order THEN
        PERFORM tasks_internal.hook_after_move(old_status, t) FROM tasks.tasks t WHERE id = ANY (ids) AND is_order;
    END IF;
    IF old_status = ANY (tasks_internal.end_statuses()) THEN
        PERFORM tasks_internal.recheck_prerequisites(ids[1]);
    END IF;
    RETURN tasks_internal.recheck_dependants(ids, old_status = 'completed');
END $$;

-- Ends a task's live attempt with no result. Returns what its event should say of that.
CREATE OR REPLACE FUNCTION tasks_internal.end_attempt(
    request tasks_internal.request, task tasks.tasks, outcome text, code text DEFAULT NULL,
    may_retry boolean DEFAULT NULL, is_a_try boolean DEFAULT true
) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tasks.task_attempts SET status = outcome, ended_at = tasks_internal.now(), lease_ends_at = NULL,
        error_code = code, reason = request.reason, retryable = may_retry,
        counts = is_a_try AND status = 'running' AND NOT (awaits_answer AND outcome = 'released')
            AND NOT (waiting_since IS NOT NULL AND outcome = 'timed_out')
    WHERE task_id = task.id AND number = task.attempt AND ended_at IS NULL;
    RETURN jsonb_strip_nulls(jsonb_build_object('outcome', outcome, 'code', code, 'retryable', may_retry));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.has_tries_left(task tasks.tasks) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    landing constant tasks.task_landings := CASE WHEN task.checked IS NOT NULL THEN tasks_internal.landing_of(task.id) END;
    most constant integer := coalesce(landing.tries, task.max_attempts);
BEGIN
    IF NOT tasks_internal.has_runs_left(landing) THEN
        RETURN false;
    -- Counting is needed only once there have been as many attempts as the limit.
    ELSIF coalesce(task.attempt < most, true) THEN
        RETURN true;
    END IF;
    RETURN (SELECT count(*) FROM tasks.task_attempts
        WHERE task_id = task.id AND number > coalesce(task.retried_after, 0) AND counts) < most;
END $$;

-- Ends the live attempt unfinished. The task goes back to the queue if it may be retried and has
-- attempts left, and otherwise fails; but a failed order goes to review. Returns the tasks that this unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.give_up(
    request tasks_internal.request, task tasks.tasks, outcome text, code text, may_retry boolean,
    is_a_try boolean DEFAULT true
) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    -- A checking worker renews the lease for as long as it lives, so a lapse is the worker's death and not the task's.
    detail constant jsonb := tasks_internal.end_attempt(request, task, outcome, code, may_retry,
        is_a_try AND NOT (task.checked IS NOT NULL AND code = 'lease_expired'));
    requeues constant boolean := may_retry AND tasks_internal.has_tries_left(task);
BEGIN
    IF task.is_order AND outcome = 'failed' THEN
        PERFORM tasks_internal.hook_after_result(request, task, detail);
        RETURN '{}';
    ELSIF task.checked IS NOT NULL AND requeues AND code IN ('released', 'running_total_exceeded')
        AND (tasks_internal.attempt_of(task.id, task.attempt)).counts
    THEN
        PERFORM tasks_internal.back_off(task.id);
    END IF;
    RETURN (tasks_internal.set_statuses(request, task, ARRAY[task.id], CASE
        WHEN (outcome, code) = ('timed_out', 'deadline_passed') THEN 'expired'
        WHEN requeues THEN 'pending' ELSE 'failed' END, detail)).unblocked;
END $$;

-- When a lease of this many seconds ends if it is renewed at `moment`. While the attempt waits for the owner's answer,
-- it counts from the end of the longest wait instead.
CREATE OR REPLACE FUNCTION tasks_internal.renewed_lease(moment timestamptz, waiting_since timestamptz, seconds integer)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT greatest(moment, waiting_since + tasks_internal.longest_wait()) + seconds * interval '1s'
$$;

-- Interactive agents send no heartbeats, so on an untyped task any write by the holder renews the lease.
CREATE OR REPLACE FUNCTION tasks_internal.renew_by_writing(request tasks_internal.request, task tasks.tasks)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
BEGIN
    IF task.holder = request.profile AND task.type IS NULL THEN
        UPDATE tasks.task_attempts
        SET lease_ends_at = least(running_ends_at, tasks_internal.renewed_lease(moment, waiting_since, lease_seconds))
        WHERE task_id = task.id AND number = task.attempt AND (lease_ends_at > moment) IS TRUE
            AND NOT tasks_internal.is_another_sessions(request.session, task_attempts, request.attempt IS NOT NULL);
    END IF;
END $$;

-- Lists a task's attempts, oldest first, or only the accepted one.
CREATE OR REPLACE FUNCTION tasks.attempt_list(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,accepted_only,limit,after,all}');
    task constant tasks.tasks := tasks_internal.up_to_date(tasks_internal.find_task(args ->> 'id'));
    size constant bigint := tasks_internal.page_size(args);
    after constant bigint := coalesce(tasks_internal.number_cursor(args), 0);
BEGIN
    IF tasks_internal.flag_arg(args, 'accepted_only') THEN
        IF task.accepted_attempt IS NULL THEN
            PERFORM tasks_internal.refuse('not_found',
                format('task %s is %s and has no accepted attempt', tasks_internal.short_id(task.id), task.status),
                hint => format('`task-db tail %s` waits for its outcome.', tasks_internal.short_id(task.id)));
        END IF;
        RETURN tasks_internal.whole_list(jsonb_build_array(
            tasks_internal.attempt_json(tasks_internal.attempt_of(task.id, task.accepted_attempt),
                task.accepted_attempt)));
    END IF;
    RETURN tasks_internal.page(
        (SELECT jsonb_agg(tasks_internal.attempt_json(a, task.accepted_attempt) ORDER BY number)
         FROM tasks.task_attempts a WHERE task_id = task.id AND number > after AND number <= after + size),
        coalesce(task.attempt, 0), CASE WHEN task.attempt > after + size THEN (after + size)::text END);
END $$;
