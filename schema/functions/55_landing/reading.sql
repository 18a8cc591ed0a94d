-- Reading the state of checked work: one task's, and what is under way on a branch.

CREATE OR REPLACE FUNCTION tasks_internal.landing_json(landing tasks.task_landings) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN landing.task_id IS NOT NULL THEN jsonb_build_object(
        'branch', landing.branch, 'tries', landing.tries, 'runs', cardinality(landing.runs),
        'summary', landing.summary, 'output', landing.output,
        'tip_commit', landing.tip_commit, 'base_commit', landing.base_commit, 'work_commit', landing.work_commit,
        'approved', coalesce(landing.approved_commit = landing.work_commit, false),
        'judgment', landing.judgment, 'has_diff', coalesce(landing.diff <> '', false)) END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.landed_json(landing tasks.task_landings) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN landing.landed_commit IS NOT NULL
        THEN jsonb_build_object('branch', landing.landed_branch, 'commit', landing.landed_commit) END
$$;

-- The keys that `show` adds, with the latest `size` runs of checks.
CREATE OR REPLACE FUNCTION tasks_internal.proof_json(task uuid, size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    landing constant tasks.task_landings := tasks_internal.landing_of(task);
BEGIN
    IF landing.task_id IS NULL THEN
        RETURN '{"landing": null, "landed": null, "evidence": []}';
    END IF;
    RETURN jsonb_build_object(
        'landing', tasks_internal.landing_json(landing), 'landed', tasks_internal.landed_json(landing),
        'evidence', ARRAY(
            SELECT to_jsonb(latest) - '{task_id,number,output_sha256}'::text[]
            FROM (SELECT * FROM tasks.task_evidence WHERE task_id = task ORDER BY attempt DESC, number DESC LIMIT size)
                latest
            ORDER BY attempt, number));
END $$;

-- Returns the stored diff of a checked task's latest change, and whether it was cut at the limit.
CREATE OR REPLACE FUNCTION tasks.task_diff(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id}');
    task constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    landing constant tasks.task_landings := tasks_internal.landing_of(task.id);
BEGIN
    IF coalesce(landing.diff, '') = '' THEN
        PERFORM tasks_internal.refuse_if_removed(task.id, 'diffs', 'diff',
            format('Its repository has the change: `git show %s`.', left(landing.landed_commit, 12)))
        WHERE landing.landed_commit IS NOT NULL;
        PERFORM tasks_internal.refuse('not_found', format('task %s has no diff', tasks_internal.short_id(task.id)),
            hint => 'One is stored once an agent has changed something under `task-db worker --check` or `--land`.');
    END IF;
    RETURN jsonb_build_object('id', task.id, 'diff', landing.diff, 'is_cut', landing.diff_is_cut);
END $$;

-- Tells a checking worker what is under way for its `repo` and `branch`: the candidates that may have landed without
-- being settled, and whether `more_may_come` from a back-off that ends or from another worker's attempt.
CREATE OR REPLACE FUNCTION tasks.landing_outlook(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{repo,branch}');
    here constant text[] := tasks_internal.repo_keys(tasks_internal.repo_arg(args, 'repo'));
    wanted constant text := tasks_internal.text_arg(args, 'branch', 200);
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'candidates', coalesce(jsonb_object_agg(task_id, ARRAY(SELECT jsonb_object_keys(candidates)))
                FILTER (WHERE candidates <> '{}'), '{}'),
            -- A back-off that ended a moment ago may have been missed by the claim before this call.
            'more_may_come', coalesce(bool_or((t.status = 'in_progress' AND t.attempt = l.attempt)
                OR (t.status = 'pending' AND backs_off_until > tasks_internal.now() - interval '5s')), false))
        FROM tasks.task_landings l, LATERAL (SELECT * FROM tasks_internal.all_tasks() WHERE id = l.task_id OFFSET 0) t
        WHERE landed_commit IS NULL AND proven_attempt IS NULL AND l.branch IS NOT DISTINCT FROM wanted
            AND tasks_internal.is_in_repo(t.repo, t.repo_path, here) IS NOT FALSE);
END $$;
