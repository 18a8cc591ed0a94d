-- An agent's cost is known only once it has exited, which may be after it has ended its own attempt, or after a cancel.

-- Adds keys to the `usage` and the `runtime` of one of the caller's attempts, whether or not it has ended.
CREATE OR REPLACE FUNCTION tasks.attempt_record(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,attempt,usage,runtime,session}');
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    own tasks.task_attempts := tasks_internal.own_attempt(request, task);
    used constant jsonb := tasks_internal.usage_arg(task, args);
    place constant jsonb := tasks_internal.object_arg(args, 'runtime');
BEGIN
    IF own.number IS NULL THEN
        PERFORM tasks_internal.require_live(task, own);
    ELSIF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_json('runtime', place - 'branch');
    END IF;
    UPDATE tasks.task_attempts
    SET usage = coalesce(usage || used, used, usage), runtime = coalesce(runtime || place, place, runtime)
    WHERE task_id = task.id AND number = own.number RETURNING * INTO own;
    RETURN tasks_internal.attempt_json(own, task.accepted_attempt) - 'output';
END $$;
