-- The two ways in which proof completes a checked task. Each uses the result that was recorded with the work.

-- Returns the tasks that this unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.complete_proven(request tasks_internal.request, task tasks.tasks)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    result tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
BEGIN
    UPDATE tasks.task_landings SET proven_attempt = task.attempt WHERE task_id = task.id
    RETURNING summary, output INTO result.summary, result.output;
    result.output_cid := tasks_internal.json_cid(result.output, 'output');
    RETURN (tasks_internal.store_results(request, ARRAY[task], ARRAY[result])).unblocked;
END $$;

-- Completes a checked task that has no branch to land on, or sends such an order to review. It is for the worker that
-- has its `token`, once the checks have passed.
CREATE OR REPLACE FUNCTION tasks.landing_finish(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,attempt,token,session,no_notify}');
    task tasks.tasks := tasks_internal.find_task(args ->> 'id');
    unblocked uuid[];
BEGIN
    PERFORM tasks_internal.lock_with_stories(ARRAY[task.id]);
    task := tasks_internal.lock_task(task.id);
    IF (tasks_internal.landing_of(task.id)).proven_attempt = request.attempt THEN
        RETURN tasks_internal.write_result(task, changed => false);
    END IF;
    PERFORM tasks_internal.checkers_attempt(request, task, args);
    unblocked := tasks_internal.complete_proven(request, task);
    RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true, unblocked => unblocked);
END $$;

-- Records that one of a task's candidates is on its branch, and completes the task if it is still open. It needs no
-- token: the commit passed its checks before it became a candidate, and the worker that moved the branch may have died.
CREATE OR REPLACE FUNCTION tasks.landing_settle(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{id,commit,session,no_notify}');
    landed constant text := tasks_internal.commit_arg(args, 'commit');
    task tasks.tasks := tasks_internal.find_task(args ->> 'id');
    landing tasks.task_landings;
    unblocked uuid[] := '{}';
BEGIN
    PERFORM tasks_internal.lock_with_stories(ARRAY[task.id]);
    task := tasks_internal.lock_task(task.id);
    landing := tasks_internal.landing_of(task.id);
    IF landing.landed_commit IS NOT NULL THEN
        RETURN tasks_internal.write_result(task, changed => false);
    ELSIF landing.candidates ->> landed IS NULL THEN
        PERFORM tasks_internal.refuse('conflict',
            format('that commit is no candidate of task %s', tasks_internal.short_id(task.id)),
            hint => 'Only a commit that passed its checks can land.');
    END IF;
    UPDATE tasks.task_landings SET landed_branch = candidates ->> landed, landed_commit = landed WHERE task_id = task.id
    RETURNING * INTO landing;
    request.reason := format('landed on %s as %s', landing.landed_branch, left(landed, 12));
    PERFORM tasks.task_log_event(request, task.id, 'landed',
        detail => jsonb_build_object('branch', landing.landed_branch, 'commit', landed));

    IF task.finished_at IS NULL THEN
        IF task.holder IS NULL THEN
            -- A result belongs to an attempt, and the one that landed this has ended.
            PERFORM tasks_internal.set_status(jsonb_populate_record(request, '{"no_notify": true}'), task, 'in_progress');
        END IF;
        unblocked := tasks_internal.complete_proven(request, tasks_internal.lock_task(task.id));
    END IF;
    RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true, unblocked => unblocked);
END $$;
