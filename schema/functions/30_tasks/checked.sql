-- A *checked* task is completed by proof, not by its agent's word.
--
-- A worker that runs checks marks each task that it claims, and the mark stays between attempts. The agent shares its
-- worker's profile and session, so neither tells them apart. The worker therefore makes up a token, which it never
-- hands on, and the functions in 55_landing ask for it. From anyone else but the owner, "done" is only a proposal.
--
-- `tasks.checked` is "land" if the change must reach a branch, and "check" if it stays on its own. A task that the
-- owner completes loses the mark, so a completed task that has it was proven. The rest is in `task_landings`.

-- All NULL if the task was never checked.
CREATE OR REPLACE FUNCTION tasks_internal.landing_of(task uuid) RETURNS tasks.task_landings
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT landing FROM tasks.task_landings landing WHERE task_id = task);
END $$;

-- The checked run that the caller is a part of, as its agent or as something that the agent started. All NULL if none.
CREATE OR REPLACE FUNCTION tasks_internal.checked_run_of(request tasks_internal.request) RETURNS tasks.task_landings
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT tasks_internal.is_worker_session(request.session) THEN
        RETURN NULL;
    END IF;
    RETURN tasks_internal.landing_of(coalesce(
        (SELECT id FROM tasks.tasks
            WHERE holder = request.profile AND session = request.session AND checked IS NOT NULL LIMIT 1),
        -- An agent may go on for a moment after it has failed its task, or lost it.
        (SELECT task_id FROM tasks.task_landings l
            WHERE landed_commit IS NULL AND proven_attempt IS NULL AND EXISTS (
                SELECT FROM tasks.task_attempts
                WHERE task_id = l.task_id AND profile = request.profile AND session = request.session OFFSET 0)
            LIMIT 1)));
END $$;

-- A worker may run as the owner, and its agent must not then pass for the person.
CREATE OR REPLACE FUNCTION tasks_internal.is_owner_in_person(request tasks_internal.request, task tasks.tasks)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT request.profile = 'owner' AND request.attempt IS NULL
        AND NOT tasks_internal.is_worker_session(request.session)
        AND (task.holder IS NULL OR (tasks_internal.landing_of(task.id)).attempt <> task.attempt)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.only_proposes(request tasks_internal.request, task tasks.tasks)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT task.checked IS NOT NULL AND task.status IN ('pending', 'paused', 'in_progress')
        AND NOT tasks_internal.is_owner_in_person(request, task)
$$;

-- Keeps a result for the worker to complete the task with, and returns the warning that says so. Once the worker has
-- recorded the work, its summary stands.
CREATE OR REPLACE FUNCTION tasks_internal.propose(task tasks.tasks, words text, result jsonb) RETURNS text
LANGUAGE sql AS $$
    UPDATE tasks.task_landings SET summary = coalesce(words, summary), output = coalesce(result, output)
    WHERE task_id = task.id AND work_commit IS NULL;
    SELECT format('Task %s is checked, so this only proposed a result. Its worker completes it once the checks pass, '
        'or the owner does: `AGENT_NAME=owner task-db done %1$s`.', tasks_internal.short_id(task.id));
$$;

-- The backstop, whatever the route: `set_statuses` calls this for a checked task that has just been completed, or
-- submitted for review. `was` is its row from before. Returns the task as it then stands.
CREATE OR REPLACE FUNCTION tasks_internal.require_proof(request tasks_internal.request, was tasks.tasks, task tasks.tasks)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
BEGIN
    IF task.checked IS NULL OR (tasks_internal.landing_of(task.id)).proven_attempt = task.attempt
        OR (task.status = 'review' AND (tasks_internal.attempt_of(task.id, task.attempt)).status <> 'completed')
    THEN
        RETURN task;
    ELSIF was.status <> 'review' AND NOT tasks_internal.is_owner_in_person(request, was) THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('task %s is checked, so only its worker or the owner completes it', tasks_internal.short_id(task.id)),
            hint => 'Leave it to `task-db worker`, or run the command with AGENT_NAME=owner.');
    END IF;
    UPDATE tasks.tasks SET checked = NULL WHERE id = task.id RETURNING * INTO task;
    RETURN task;
END $$;

-- Marks a task that a checking worker has just claimed. `terms` is the claim's "check".
CREATE OR REPLACE FUNCTION tasks_internal.mark_checked(task tasks.tasks, terms jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    -- A typed task always has a max_attempts, but its default of 1 is nobody's choice.
    has_own_limit constant boolean := task.max_attempts IS NOT NULL AND (task.type IS NULL OR task.max_attempts > 1
        OR (SELECT chose_max_attempts FROM tasks.task_specs WHERE task_id = task.id));
BEGIN
    PERFORM tasks_internal.check_keys(terms, '{token,branch,command,tries,follow_ups,only}');
    UPDATE tasks.tasks SET checked = CASE WHEN terms ->> 'branch' IS NULL THEN 'check' ELSE 'land' END
    WHERE id = task.id;
    INSERT INTO tasks.task_landings AS l (task_id, attempt, token_sha256, branch, command, follow_ups, tries)
    VALUES (task.id, task.attempt, sha256(convert_to(tasks_internal.required_text_arg(terms, 'token', 200), 'UTF8')),
        tasks_internal.text_arg(terms, 'branch', 200),
        tasks_internal.shareable(task, tasks_internal.text_arg(terms, 'command', 20000)),
        tasks_internal.flag_arg(terms, 'follow_ups'),
        CASE WHEN has_own_limit THEN task.max_attempts
            ELSE coalesce(tasks_internal.integer_arg(terms, 'tries', 1, 1000), 3) END)
    ON CONFLICT (task_id) DO UPDATE SET
        (attempt, token_sha256, branch, command, follow_ups, tries) = (excluded.attempt, excluded.token_sha256,
            excluded.branch, excluded.command, excluded.follow_ups, excluded.tries),
        backs_off_until = NULL, proven_attempt = NULL,
        -- A task that was reopened begins again, and an approval was for one branch.
        work_commit = CASE WHEN l.proven_attempt IS NULL AND l.landed_commit IS NULL THEN l.work_commit END,
        approved_commit = CASE WHEN l.branch IS NOT DISTINCT FROM excluded.branch THEN l.approved_commit END,
        candidates = CASE WHEN l.landed_commit IS NULL THEN l.candidates ELSE '{}' END,
        landed_branch = NULL, landed_commit = NULL;
END $$;

-- However they ended, this many runs of the agent are enough.
CREATE OR REPLACE FUNCTION tasks_internal.has_runs_left(landing tasks.task_landings) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(cardinality(landing.runs), 0) < 10 OR landing.work_commit IS NOT NULL
$$;

-- Ten seconds the first time, doubling up to fifteen minutes.
CREATE OR REPLACE FUNCTION tasks_internal.back_off(task uuid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    until timestamptz;
BEGIN
    UPDATE tasks.task_landings SET back_offs = back_offs + 1,
        backs_off_until = tasks_internal.now() + least(10 << least(back_offs, 10), 900) * interval '1s'
    -- Once for each attempt: its end sets this, and the next claim clears it.
    WHERE task_id = task AND backs_off_until IS NULL RETURNING backs_off_until INTO until;
    IF FOUND THEN
        PERFORM tasks_internal.defer(task, until);
    END IF;
END $$;

-- What follows from the owner's answer to a question that the landing itself asked. Any other answer is for the agent,
-- which finds it in its next prompt.
CREATE OR REPLACE FUNCTION tasks_internal.apply_answer(
    request tasks_internal.request, task tasks.tasks, asked tasks.task_questions
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    words constant text := lower(btrim(asked.answer, E' .!\t\r\n'));
BEGIN
    IF asked.kind = 'approval' AND words IN ('land', 'yes') THEN
        UPDATE tasks.task_landings SET approved_commit = work_commit WHERE task_id = task.id;
    ELSIF asked.kind = 'approval' THEN
        UPDATE tasks.task_landings SET work_commit = NULL WHERE task_id = task.id;
    ELSIF task.status = 'pending' AND words = 'cancel' THEN
        PERFORM tasks_internal.set_status(request, task, 'cancelled');
    ELSIF task.status = 'pending' AND words = 'mark done' AND asked.kind = 'no_change' AND NOT task.is_order THEN
        PERFORM tasks_internal.set_status(request, task, 'completed');
    END IF;
END $$;
