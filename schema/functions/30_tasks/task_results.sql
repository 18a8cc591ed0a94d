-- What a call says about a task, beside the task object that fields.sql defines.

-- What a write returns: the task, whether it changed, any warnings, and the tasks that it unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.write_result(
    task tasks.tasks, changed boolean, warnings text[] DEFAULT '{}', unblocked uuid[] DEFAULT '{}'
) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.task_json(task)
        || jsonb_build_object('changed', changed, 'warnings', warnings, 'unblocked', unblocked)
$$;

-- A related task's id, title and status. Of a task that is hidden from the caller, only the id.
CREATE OR REPLACE FUNCTION tasks_internal.task_reference(task_id uuid) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN coalesce(
        (SELECT jsonb_build_object('id', id, 'content', content, 'status', status,
            'untrusted', tasks_internal.is_untrusted(source))
         FROM tasks_internal.all_tasks() WHERE id = task_id),
        jsonb_build_object('id', task_id, 'content', NULL, 'status', NULL, 'untrusted', false));
END $$;

-- An agent may be added after a task is assigned to it, so an unknown name is a warning and not a refusal.
CREATE OR REPLACE FUNCTION tasks_internal.assignee_warnings(assignee text) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(
        SELECT format('No agent is called %s yet. `task-db agent list` shows who is.', assignee)
        WHERE NOT EXISTS (SELECT FROM tasks_internal.profiles WHERE name = assignee AND removed_at IS NULL))
$$;

-- Warns of each assignee or allowed profile that doesn't exist, or is not in the task's team.
CREATE OR REPLACE FUNCTION tasks_internal.taker_warnings(task tasks.tasks) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(
        SELECT warning FROM unnest(coalesce(task.allowed_profiles, ARRAY[task.assignee])) taker, unnest(CASE
            WHEN task.team IS NULL OR taker = 'owner'
                OR EXISTS (SELECT FROM tasks_internal.team_members WHERE profile = taker AND team = task.team)
            THEN tasks_internal.assignee_warnings(taker)
            ELSE ARRAY[format('%s is not in the team %s, and so can''t see this task.', taker, task.team)] END) warning
        WHERE taker IS NOT NULL)
$$;
