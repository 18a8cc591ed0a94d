-- What an agent needs to know beyond its task, and where the code that it builds on is.

-- A story stands for its slices, and a continuation builds on the task that it continues.
CREATE OR REPLACE FUNCTION tasks_internal.prerequisites_of(task tasks.tasks) RETURNS SETOF tasks.tasks
LANGUAGE sql STABLE AS $$
    WITH named (id) AS (
        SELECT depends_on FROM tasks.task_dependencies WHERE task_id IN (task.id, task.parent_id)
        UNION
        SELECT tasks_internal.uuid_or_null(input #>> '{continueFrom,taskId}') FROM tasks.task_specs
        WHERE task_id = task.id)
    SELECT other.* FROM named, LATERAL (
        SELECT * FROM tasks_internal.all_tasks() t WHERE t.id = named.id
        UNION ALL
        SELECT * FROM tasks_internal.all_tasks() t WHERE t.parent_id = named.id) other
    WHERE other.status = 'completed' AND other.kind IS DISTINCT FROM 'story'
$$;

-- Its branch was merged into a dependant, and landed as a part of that one's commit.
CREATE OR REPLACE FUNCTION tasks_internal.was_carried(prerequisite uuid) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM tasks.task_dependencies d,
            LATERAL (SELECT d.task_id UNION ALL SELECT id FROM tasks_internal.all_tasks() WHERE parent_id = d.task_id)
                dependant (id),
            tasks_internal.landing_of(dependant.id) landing
        WHERE d.depends_on = prerequisite AND landing.landed_commit IS NOT NULL AND landing.base_commit IS NOT NULL)
$$;

-- Returns what a prompt needs beyond the task: its story, its completed prerequisites with their summaries and
-- branches, why its last try failed, and the agent's run that a limit, a question or a stop cut short. Its `facts`
-- are those of its repository, or if it has none those of `repo`, where the worker is.
-- A prerequisite `is_here` if it may have been done in `repo`, by default the task's own.
CREATE OR REPLACE FUNCTION tasks.task_background(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,repo}');
    task constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    here constant text[] := tasks_internal.repo_keys(
        coalesce(tasks_internal.repo_arg(args, 'repo'), tasks_internal.repo_spelling(task.repo, task.repo_path)));
BEGIN
    RETURN jsonb_build_object(
        'story', (SELECT jsonb_build_object('content', content, 'description', description,
                'untrusted', tasks_internal.is_untrusted(source))
            FROM tasks_internal.all_tasks() WHERE id = task.parent_id),
        'prerequisites', ARRAY(
            SELECT jsonb_build_object('id', other.id, 'content', other.content, 'repo', other.repo,
                'is_here', other.repo IS NULL OR tasks_internal.is_in_repo(other.repo, other.repo_path, here) IS TRUE,
                'untrusted', tasks_internal.is_untrusted(other.source), 'summary', left(result.summary, 2000),
                'landed', landing.landed_commit IS NOT NULL OR tasks_internal.was_carried(other.id),
                -- The one that its worker gave it, and the one that its agent reported. A turn that changed nothing has none.
                'branches', CASE WHEN landing.diff = '' AND landing.base_commit IS NULL AND other.checked IS NOT NULL THEN '{}'
                    ELSE array_remove(ARRAY[result.runtime ->> 'branch', result.output ->> 'branch'], NULL) END)
            FROM (SELECT DISTINCT ON (id) * FROM tasks_internal.prerequisites_of(task)) other,
                tasks_internal.attempt_of(other.id, other.accepted_attempt) result,
                tasks_internal.landing_of(other.id) landing
            ORDER BY other.finished_at),
        'facts', tasks_internal.facts_for_prompt(task, tasks_internal.repo_arg(args, 'repo')),
        'last_failure', (SELECT jsonb_build_object('attempt', number, 'code', error_code, 'reason', reason)
            FROM tasks.task_attempts
            WHERE task_id = task.id AND error_code IS NOT NULL AND (counts OR status = 'failed')
            ORDER BY number DESC LIMIT 1),
        'unfinished_run', (SELECT CASE WHEN status = 'released' AND NOT counts AND error_code <> 'no_change'
                THEN runtime END
            FROM tasks.task_attempts WHERE task_id = task.id AND ended_at IS NOT NULL AND runtime ? 'agent'
            ORDER BY number DESC LIMIT 1));
END $$;
