-- Where a task's code is. A worker records the branch that it gives an attempt. An agent in its own checkout says
-- nothing of the kind, so its client sends `checkout`, {"repo": …, "branch": …}, when it starts, claims, notes or pauses.

CREATE OR REPLACE FUNCTION tasks_internal.latest_branch(task uuid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT left(coalesce(runtime ->> 'branch', branch), 200) FROM tasks.task_attempts
        WHERE task_id = task AND coalesce(runtime ->> 'branch', branch) IS NOT NULL ORDER BY number DESC LIMIT 1);
END $$;

-- Records the branch on the task's latest attempt, if that is the caller's. The task must be locked.
CREATE OR REPLACE FUNCTION tasks_internal.record_branch(request tasks_internal.request, wanted uuid, args jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    checked_out text;
BEGIN
    IF args ->> 'checkout' IS NULL THEN
        RETURN;
    END IF;
    PERFORM tasks_internal.check_keys(args -> 'checkout', '{repo,branch}');
    checked_out := tasks_internal.required_text_arg(args -> 'checkout', 'branch', 200);
    -- A new session often begins on the main branch, which must not replace the one that has the work.
    IF checked_out = ANY ('{main,master,trunk,develop}') AND tasks_internal.latest_branch(wanted) IS NOT NULL THEN
        RETURN;
    END IF;
    UPDATE tasks.task_attempts a SET branch = checked_out FROM tasks.tasks t
    WHERE t.id = wanted AND t.finished_at IS NULL AND (a.task_id, a.number) = (wanted, t.attempt)
        AND a.profile = request.profile AND a.branch IS DISTINCT FROM checked_out
        AND NOT tasks_internal.sessions_differ(t.session, request.session)
        -- Everyone reads a fleet task, and a branch may be named after a client.
        AND t.scope <> 'fleet' AND (t.repo IS NULL OR tasks_internal.is_in_repo(t.repo, t.repo_path,
            tasks_internal.repo_keys(tasks_internal.repo_arg(args -> 'checkout', 'repo'))));
END $$;
