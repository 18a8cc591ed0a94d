-- Some typed tasks need a git worktree. With the claim's key `worktrees`, a worker passes over those that it can't
-- serve. Otherwise it would use up an attempt on a task that it could only fail, or keep waiting.

-- Whether the task works in its correlation's worktree. A judge and a fork each have their own.
CREATE OR REPLACE FUNCTION tasks_internal.shares_worktree(task tasks.tasks) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT task.correlation_id IS NOT NULL AND EXISTS (
        SELECT FROM tasks.task_specs spec, tasks.task_types definition
        WHERE task_id = task.id AND workspace = 'dedicated_worktree'
            AND (name, version) = (task.type, task.type_version) AND policy ->> 'workspace_scope' = 'session'
            AND NOT EXISTS (SELECT FROM tasks.task_specs WHERE task_id = spec.branch_root AND branch_root = task_id))
$$;

-- Whether the worker must pass this task over. With "none" the worker has no repository, so it can't take a task that
-- needs a worktree. With "free" it can't take one whose worktree is in use, by a running task or by one that this
-- claim has already `chosen`.
CREATE OR REPLACE FUNCTION tasks_internal.lacks_worktree(worktrees text, task tasks.tasks, chosen tasks.tasks[])
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF task.type IS NULL THEN
        RETURN false;
    ELSIF worktrees = 'none' THEN
        RETURN (SELECT workspace = 'dedicated_worktree' FROM tasks.task_specs WHERE task_id = task.id);
    END IF;
    RETURN tasks_internal.shares_worktree(task) AND EXISTS (
        SELECT FROM unnest(chosen || ARRAY(
            SELECT t FROM tasks.tasks t WHERE correlation_id = task.correlation_id AND holder IS NOT NULL)) other
        WHERE other.correlation_id = task.correlation_id AND tasks_internal.shares_worktree(other)
            AND coalesce('#' || other.team, other.created_by) = coalesce('#' || task.team, task.created_by));
END $$;
