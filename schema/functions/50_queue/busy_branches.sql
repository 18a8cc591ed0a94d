-- Tells a host which of its worktrees may still be wanted.

-- It sees past row security for the administrator's sake, who is no profile. An agent hears only of tasks that it sees.
CREATE OR REPLACE FUNCTION tasks_internal.find_busy_branches(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{branches}');
    wanted constant text[] := tasks_internal.list_arg(args, 'branches', 1000);
    names constant text[] := tasks_internal.caller_names();
BEGIN
    RETURN jsonb_build_object('busy', ARRAY(
        SELECT DISTINCT a.runtime ->> 'branch' FROM tasks.tasks t, LATERAL (
            SELECT runtime FROM tasks.task_attempts WHERE task_id = t.id OFFSET 0) a
        WHERE t.attempt IS NOT NULL AND t.finished_at IS NULL AND a.runtime ->> 'branch' = ANY (wanted)
            AND (operator = 'owner' OR tasks_internal.is_visible(t.viewers, names))));
END $$;

-- Returns those of the `branches` that a worker has given to a task that is still open.
CREATE OR REPLACE FUNCTION tasks.branches_in_use(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.find_busy_branches(args) $$;
