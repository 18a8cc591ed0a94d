-- Where a new task should go when its author has no working folder, as on a phone.
--
-- The owner's personal task is in no agent's lane, so no worker would take it. It needs an assignee, and the repository
-- in which that agent's worker runs. Both are suggested together, from the places where work was last seen.

-- Who works where, the likeliest first: workers that run, then those that ran, then the agents of the latest tasks.
-- `state` is the worker's, and NULL for a task.
CREATE OR REPLACE FUNCTION tasks_internal.work_places()
RETURNS TABLE (agent text, repo text, repo_path text, state text) LANGUAGE sql AS $$
    SELECT CASE WHEN tasks_internal.assignee_warnings(agent) = '{}' THEN agent END, repo, repo_path, state FROM (
        (SELECT profile, repo, repo_path, tasks_internal.worker_state(w), seen_at FROM tasks.workers w
            ORDER BY seen_at DESC LIMIT 50)
        UNION ALL
        -- The newest few of each range of the index, so the store's size doesn't matter. A veiled path is no spelling.
        (SELECT nullif(coalesce(holder, (tasks_internal.attempt_of(id, attempt)).profile, assignee, created_by), 'owner'),
            repo, CASE WHEN scope <> 'fleet' THEN repo_path END, NULL, created_at
        FROM (SELECT t.* FROM unnest(tasks_internal.visible_viewers(false)) seen,
            unnest(tasks_internal.open_statuses() || tasks_internal.end_statuses()) wanted, generate_series(0, 3) level,
            LATERAL (SELECT * FROM tasks.tasks WHERE viewers = seen AND status = wanted AND urgency = level
                ORDER BY created_at DESC LIMIT 10) t
            WHERE NOT tasks_internal.is_untrusted(source) ORDER BY created_at DESC LIMIT 100) latest)
    ) places (agent, repo, repo_path, state, seen_at)
    ORDER BY array_position('{running,parked}', state), state IS NULL, seen_at DESC
$$;

-- Suggests the `repo` and the `assignee` that get a new task to a worker, with the choices for each in `repos` and
-- `assignees`. Given one of the two, it suggests the other to suit. `worker` is the state of the latest worker that takes
-- such a task, or null.
CREATE OR REPLACE FUNCTION tasks.task_defaults(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{repo,assignee}');
    here constant text := tasks_internal.repo_arg(args, 'repo');
    keys constant text[] := tasks_internal.repo_keys(here);
    named constant text := tasks_internal.profile_arg(args, 'assignee');
    agents constant text[] := ARRAY(SELECT name FROM unnest(tasks_internal.caller_names()) name
        WHERE name <> 'owner' AND tasks_internal.assignee_warnings(name) = '{}');
BEGIN
    RETURN (
        WITH places AS (
            SELECT *, tasks_internal.repo_spelling(repo, repo_path) AS spelling,
                -- A worker without a repository takes the tasks of all.
                coalesce(tasks_internal.is_in_repo(repo, repo_path, keys), here IS NULL OR state IS NOT NULL) AS suits
            FROM tasks_internal.work_places() WITH ORDINALITY),
        best AS (
            SELECT * FROM places WHERE agent = coalesce(named, agent)
            ORDER BY NOT suits, state IS NULL AND repo IS NULL, ordinality LIMIT 1)
        SELECT jsonb_build_object(
            'repo', coalesce(here, (SELECT spelling FROM best),
                (SELECT spelling FROM places WHERE repo IS NOT NULL AND NOT EXISTS (SELECT FROM best)
                    ORDER BY ordinality LIMIT 1)),
            'assignee', coalesce(named, (SELECT agent FROM best), CASE WHEN cardinality(agents) = 1 THEN agents[1] END),
            'worker', (SELECT state FROM best WHERE suits),
            'repos', ARRAY(
                SELECT spelling FROM places WHERE repo IS NOT NULL GROUP BY spelling ORDER BY min(ordinality) LIMIT 20),
            'assignees', ARRAY(
                SELECT agent FROM (SELECT agent, ordinality FROM places UNION ALL SELECT unnest(agents), NULL) known
                WHERE agent IS NOT NULL GROUP BY agent ORDER BY min(ordinality), agent)));
END $$;
