-- The brief's look back: what was finished or has failed lately, and what is overdue. Each list looks at the 200 tasks
-- that come first for each set of viewers, so a busy store costs no more than a quiet one.

CREATE OR REPLACE FUNCTION tasks_internal.brief_ended_item(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    latest constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
BEGIN
    IF tasks_internal.is_untrusted(task.source) THEN
        RETURN tasks_internal.brief_item(task, 100);
    END IF;
    RETURN tasks_internal.brief_item(task, 100) || jsonb_build_object(
        'words', tasks_internal.clip(coalesce(latest.summary, CASE WHEN task.status = 'failed' THEN latest.reason END,
            (SELECT text FROM tasks.task_notes WHERE task_id = task.id ORDER BY id DESC LIMIT 1)), 240),
        'branch', coalesce((tasks_internal.landing_of(task.id)).landed_branch, tasks_internal.latest_branch(task.id)));
END $$;

-- `found` may stop short of the real number, if a list was cut before other repositories' tasks were taken out.
CREATE OR REPLACE FUNCTION tasks_internal.brief_sample(items jsonb[], found bigint, is_cut boolean) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('items', coalesce(items, '{}'), 'total', found, 'total_capped', coalesce(is_cut, false))
$$;

-- The tasks that ended in this status during the past week, archived or not, newest first.
CREATE OR REPLACE FUNCTION tasks_internal.brief_ended(
    live text[], archived text[], wanted text, keys text[], size integer
) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    since constant timestamptz := tasks_internal.now() - interval '7 days';
    ids uuid[];
    is_cut boolean;
BEGIN
    SELECT array_agg(id ORDER BY finished_at DESC)
        FILTER (WHERE tasks_internal.is_in_repo(repo, repo_path, keys) IS NOT FALSE), max(place) = 200
    INTO ids, is_cut FROM (
        SELECT latest.* FROM unnest(live) seen, LATERAL (
            SELECT id, repo, repo_path, finished_at, row_number() OVER (ORDER BY finished_at DESC) AS place
            FROM tasks.tasks
            WHERE viewers = seen AND status = wanted AND finished_at > since ORDER BY finished_at DESC LIMIT 200) latest
        UNION ALL
        SELECT latest.* FROM unnest(archived) seen, LATERAL (
            SELECT id, repo, repo_path, finished_at, row_number() OVER (ORDER BY finished_at DESC)
            FROM tasks.task_archive
            WHERE viewers = seen AND status = wanted AND finished_at > since ORDER BY finished_at DESC LIMIT 200) latest
    ) ended;
    RETURN tasks_internal.brief_sample(
        ARRAY(SELECT tasks_internal.brief_ended_item(t) FROM tasks_internal.tasks_in_order(ids[:size]) t),
        coalesce(cardinality(ids), 0), is_cut AND ids IS NOT NULL);
END $$;

-- The open tasks that are past their due date, the latest date first. A whole day is overdue once it is over in UTC.
CREATE OR REPLACE FUNCTION tasks_internal.brief_overdue(live text[], keys text[], size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    ids uuid[];
    is_cut boolean;
BEGIN
    SELECT array_agg(id ORDER BY urgency, due DESC) FILTER (
            WHERE tasks_internal.is_in_repo(repo, repo_path, keys) IS NOT FALSE
                AND NOT (due_is_day AND due > moment - interval '1 day')),
        max(place) = 200
    INTO ids, is_cut FROM unnest(live) seen, LATERAL (
        SELECT id, repo, repo_path, due, due_is_day, urgency, row_number() OVER (ORDER BY due DESC) AS place
        FROM tasks.tasks WHERE viewers = seen AND due < moment AND finished_at IS NULL ORDER BY due DESC LIMIT 200) late;
    RETURN tasks_internal.brief_sample(
        tasks_internal.brief_items(ids[:size]), coalesce(cardinality(ids), 0), is_cut AND ids IS NOT NULL);
END $$;
