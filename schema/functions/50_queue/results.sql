-- How a holder ends its attempt: submit, fail or release. Repeating one of them changes nothing.

CREATE OR REPLACE FUNCTION tasks_internal.usage_arg(task tasks.tasks, args jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_json('usage', args -> 'usage');
    END IF;
    RETURN tasks_internal.object_arg(args, 'usage');
END $$;

-- Checks a submission, and returns the attempt with its result filled in, but not yet stored. If the attempt is
-- already completed with this same result, it is returned as it is, and its `ended_at` tells the caller so.
CREATE OR REPLACE FUNCTION tasks_internal.with_result(task tasks.tasks, attempt tasks.task_attempts, args jsonb)
RETURNS tasks.task_attempts LANGUAGE plpgsql AS $$
DECLARE
    result tasks.task_attempts := attempt;
BEGIN
    IF attempt.status IS DISTINCT FROM 'completed' OR attempt.number <> task.attempt OR task.status = 'pending' THEN
        PERFORM tasks_internal.require_running(task, attempt);
    END IF;
    result.output := nullif(args -> 'output', 'null');
    IF task.type IS NOT NULL AND args ->> 'summary' <> '' AND result.output -> 'summary' IS NULL THEN
        result.output := tasks_internal.with_summary(task, result.output, args ->> 'summary');
    END IF;
    result.output_cid := tasks_internal.json_cid(result.output, 'output');
    result.summary := CASE WHEN args ->> 'summary' IS NOT NULL THEN tasks_internal.text_arg(args, 'summary', 100000)
        WHEN jsonb_typeof(result.output -> 'summary') = 'string' THEN left(result.output ->> 'summary', 100000) END;

    IF attempt.status = 'completed' THEN
        IF (result.output_cid, result.summary) IS DISTINCT FROM (attempt.output_cid, attempt.summary) THEN
            PERFORM tasks_internal.refuse('conflict',
                format('task %s already has another result', tasks_internal.short_id(task.id)),
                hint => 'A result can''t be replaced. Add a note, or a new task.');
        END IF;
        RETURN attempt;
    END IF;
    IF task.type IS NOT NULL THEN
        PERFORM tasks_internal.check_output(task, result.output);
    END IF;
    IF task.is_order THEN
        PERFORM tasks_internal.hook_before_submit(task, result.output);
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('summary', result.summary),
            tasks_internal.check_fleet_json('output', result.output);
    END IF;
    IF args ->> 'usage' IS NOT NULL THEN
        result.usage := tasks_internal.usage_arg(task, args);
    END IF;
    RETURN result;
END $$;

-- Stores checked results, and completes their locked tasks. An order goes to review instead.
CREATE OR REPLACE FUNCTION tasks_internal.store_results(
    request tasks_internal.request, held tasks.tasks[], results tasks.task_attempts[],
    OUT changed tasks.tasks[], OUT unblocked uuid[]
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    detail constant jsonb := '{"outcome": "completed"}';
    ids uuid[] := '{}';
    moment constant timestamptz := tasks_internal.now();
    task tasks.tasks;
    orders tasks.tasks[] := '{}';
    finished uuid[] := '{}';
    moved record;
BEGIN
    FOREACH task IN ARRAY held LOOP
        ids := ids || task.id;
        IF task.is_order THEN
            orders := orders || task;
        ELSE
            finished := finished || task.id;
        END IF;
    END LOOP;
    UPDATE tasks.task_attempts a SET status = 'completed', ended_at = moment, lease_ends_at = NULL,
        (summary, output, output_cid, usage) = (
            SELECT (result).summary, (result).output, (result).output_cid, (result).usage
            FROM (SELECT results[array_position(ids, a.task_id)] OFFSET 0) own (result))
    WHERE task_id = ANY (ids) AND ended_at IS NULL;
    unblocked := '{}';
    FOREACH task IN ARRAY orders LOOP
        changed := changed || tasks_internal.hook_after_result(request, task, detail);
    END LOOP;
    IF finished <> '{}' THEN
        moved := tasks_internal.set_statuses(request, held[array_position(ids, finished[1])], finished,
            'completed', detail);
        changed := changed || moved.changed;
        unblocked := moved.unblocked;
    END IF;
END $$;

-- A worker reports how its agent's run ended, with `unless_asked`. If the agent left without the answer to its own
-- question, that end means nothing: the task goes back to wait, and this returns true.
CREATE OR REPLACE FUNCTION tasks_internal.put_back_if_asked(
    request tasks_internal.request, task tasks.tasks, attempt tasks.task_attempts, args jsonb
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF attempt.error_code = 'asked' AND attempt.status = 'released' THEN
        RETURN true;
    ELSIF NOT (attempt.awaits_answer AND tasks_internal.is_live(attempt)) THEN
        RETURN false;
    END IF;
    PERFORM tasks_internal.require_live(task, attempt);
    UPDATE tasks.task_attempts SET usage = coalesce(tasks_internal.usage_arg(task, args), usage)
    WHERE task_id = task.id AND number = attempt.number;
    request.reason := 'its agent asked a question';
    PERFORM tasks_internal.give_up(request, task, 'released', 'asked', may_retry => true);
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.repeat_result(task tasks.tasks, attempt tasks.task_attempts) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT tasks_internal.hook_detail_json(task) || tasks_internal.write_result(task, changed => false,
        warnings => ARRAY[format('Nothing changed: attempt %s of task %s had already ended this way.',
            attempt.number, tasks_internal.short_id(task.id))])
$$;

-- Completing a slice locks its story, and the order in 20_access/lookup.sql has the story first.
CREATE OR REPLACE FUNCTION tasks_internal.lock_to_complete(args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    task constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
BEGIN
    IF task.parent_id IS NOT NULL THEN
        PERFORM tasks_internal.lock_with_stories(ARRAY[task.id]);
    END IF;
    RETURN tasks_internal.lock_task(task.id);
END $$;

-- Completes a task that the caller holds, with its result, or sends an order to review.
CREATE OR REPLACE FUNCTION tasks.task_submit(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,summary,output,usage,session,no_notify}');
    task constant tasks.tasks := tasks_internal.lock_to_complete(args);
    result constant tasks.task_attempts :=
        tasks_internal.with_result(task, tasks_internal.own_attempt(request, task), args);
    stored record;
BEGIN
    IF result.ended_at IS NOT NULL THEN
        RETURN tasks_internal.repeat_result(task, result) || jsonb_build_object('output_cid', result.output_cid);
    ELSIF tasks_internal.only_proposes(request, task) THEN
        RETURN tasks_internal.write_result(task, changed => false,
                warnings => ARRAY[tasks_internal.propose(task, result.summary, result.output)])
            || jsonb_build_object('output_cid', result.output_cid, 'proposed', true);
    END IF;
    stored := tasks_internal.store_results(request, ARRAY[task], ARRAY[result]);
    RETURN tasks_internal.write_result((stored.changed)[1], changed => true, unblocked => stored.unblocked)
        || tasks_internal.hook_detail_json(task) || jsonb_build_object('output_cid', result.output_cid)
        || CASE task.kind WHEN 'slice' THEN tasks_internal.story_news((stored.changed)[1]) ELSE '{}' END;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.end_unfinished(args jsonb, request tasks_internal.request, outcome text)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    attempt constant tasks.task_attempts := tasks_internal.own_attempt(request, task);
    ended tasks.tasks;
    code constant text := coalesce(tasks_internal.name_arg(args, 'code'), outcome);
    may_retry constant boolean := outcome = 'released' OR tasks_internal.flag_arg(args, 'retryable');
    unblocked uuid[];
BEGIN
    IF tasks_internal.flag_arg(args, 'unless_asked') AND tasks_internal.put_back_if_asked(request, task, attempt, args)
    THEN
        RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true) || '{"waits": true}';
    END IF;
    request.reason := tasks_internal.shareable(task, request.reason);
    IF (attempt.status, attempt.error_code, attempt.retryable, attempt.reason)
        IS NOT DISTINCT FROM (outcome, code, may_retry, request.reason) AND attempt.number = task.attempt THEN
        RETURN tasks_internal.repeat_result(task, attempt);
    ELSIF outcome = 'failed' THEN
        PERFORM tasks_internal.require_running(task, attempt);
    ELSE
        PERFORM tasks_internal.require_live(task, attempt);
    END IF;
    IF args ->> 'usage' IS NOT NULL THEN
        UPDATE tasks.task_attempts SET usage = tasks_internal.usage_arg(task, args)
        WHERE task_id = task.id AND number = attempt.number;
    END IF;
    unblocked := tasks_internal.give_up(request, task, outcome, code, may_retry,
        is_a_try => args ->> 'counts' IS NULL OR tasks_internal.flag_arg(args, 'counts'));
    ended := tasks_internal.lock_task(task.id);
    RETURN tasks_internal.write_result(ended, changed => true, unblocked => unblocked,
        warnings => ARRAY(
        SELECT format('Task %s has failed, because that was the last of its attempts (%s).',
            tasks_internal.short_id(task.id), task.max_attempts)
        WHERE may_retry AND ended.status = 'failed' AND NOT (task.is_order AND outcome = 'failed')))
        || tasks_internal.hook_detail_json(task)
        || CASE task.kind WHEN 'slice' THEN tasks_internal.story_news(ended) ELSE '{}' END;
END $$;

-- Ends the caller's attempt as failed. With `retryable`, the task is pending again if it has attempts left.
CREATE OR REPLACE FUNCTION tasks.task_fail(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.end_unfinished(args,
        tasks_internal.begin_request(args, '{id,attempt,code,reason,retryable,usage,unless_asked,session,no_notify}'),
        'failed')
$$;

-- Gives back a task that the caller holds. That uses up a try unless `counts` is false, and a task with none
-- left fails.
CREATE OR REPLACE FUNCTION tasks.task_release(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.end_unfinished(args,
        tasks_internal.begin_request(args, '{id,attempt,code,reason,usage,counts,session,no_notify}'),
        'released')
$$;
