-- Continuing a completed task. An extend works on its parent's branch, and a fork on a new one.
-- Git can't check one branch out twice, so each extend is blocked until the earlier ones have ended.

CREATE OR REPLACE FUNCTION tasks_internal.require_continuable(parent tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- A type that has become continuable is so for its earlier tasks too.
    IF NOT EXISTS (
        SELECT FROM tasks.task_types
        WHERE name = parent.type AND version >= parent.type_version AND policy -> 'continuable' = 'true'
    ) THEN
        PERFORM tasks_internal.refuse('invalid',
            format('a %s task can''t be continued', coalesce(parent.type, 'plain')),
            hint => 'Of the built-in types, freeform and fulfill_brief can. '
                'Add a task with the same --correlation-id instead.');
    ELSIF parent.accepted_attempt IS NULL THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is %s; only a completed one continues', tasks_internal.short_id(parent.id), parent.status),
            hint => format('`task-db tail %s` waits for its outcome.', tasks_internal.short_id(parent.id)));
    END IF;
END $$;

-- Makes a task wait for the open tasks on the same branch. It sees past row security, because one of those may be
-- hidden from the caller.
CREATE OR REPLACE FUNCTION tasks_internal.queue_on_branch(task uuid, root uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM tasks_internal.lock_named('branch ' || root);
    PERFORM tasks_internal.watch(task, until_they_end => true, others => ARRAY(
        SELECT task_id FROM tasks.task_specs
        WHERE branch_root = root AND (SELECT finished_at IS NULL FROM tasks.tasks WHERE id = task_id)));
END $$;

-- For any new task whose input has "continueFrom", however it was added.
CREATE OR REPLACE FUNCTION tasks_internal.as_continuation(spec tasks.task_specs, task tasks.tasks)
RETURNS tasks.task_specs LANGUAGE plpgsql AS $$
DECLARE
    origin constant jsonb := spec.input -> 'continueFrom';
    parent constant tasks.tasks := tasks_internal.find_task(origin ->> 'taskId');
    inherited tasks.task_specs;
BEGIN
    PERFORM tasks_internal.check_keys(origin, '{taskId,attemptN,mode}'), tasks_internal.require_continuable(parent);
    IF task.type <> parent.type THEN
        PERFORM tasks_internal.refuse('invalid',
            format('input.continueFrom: only a %s task continues one', parent.type),
            hint => 'Use `task-db continue ID`.');
    ELSIF origin -> 'attemptN' <> to_jsonb(parent.accepted_attempt) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('input.continueFrom.attemptN: the completed attempt is %s', parent.accepted_attempt),
            hint => 'Name that one, or leave it out.');
    ELSIF spec.input #>> '{execution,workspace}' IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid',
            'input.execution.workspace: a continuation has its parent''s workspace',
            hint => 'Leave it out.');
    END IF;
    SELECT * INTO inherited FROM tasks.task_specs WHERE task_id = parent.id;
    spec.workspace := inherited.workspace;
    IF tasks_internal.choice_arg(origin, 'mode', '{extend,fork}') = 'fork' THEN
        spec.branch_root := task.id;
    ELSE
        spec.branch_root := coalesce(inherited.branch_root, parent.id);
        PERFORM tasks_internal.queue_on_branch(task.id, spec.branch_root);
    END IF;
    RETURN spec;
END $$;

-- Adds a task that goes on from a completed one, on its branch or on a fork of it.
CREATE OR REPLACE FUNCTION tasks.task_continue(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,mode,brief,input,content,priority,
        assignee,allowed_profiles,tags,max_attempts,dispatch_timeout,running_timeout,claim_within,references,
        idempotency_key,session,no_notify}');
    parent constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    input constant jsonb := coalesce(nullif(args -> 'input', 'null'), '{}');
BEGIN
    PERFORM tasks_internal.require_continuable(parent),
        tasks_internal.check_required(input, '{}', 'input', parent.type);
    RETURN tasks_internal.create_task(request,
        (SELECT jsonb_object_agg(key, value)
            FROM jsonb_each(tasks_internal.task_json(parent) || tasks_internal.spec_json(parent))
            WHERE key = ANY (tasks_internal.inherited_fields()
                || '{type,type_version,max_attempts,dispatch_timeout,running_timeout}'))
        || (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(args - '{id,mode,brief}'::text[])
            WHERE value <> 'null')
        || jsonb_build_object(
            'claim_condition', jsonb_build_object('task', parent.id, 'status', 'completed'),
            'input', input || jsonb_build_object(
                'brief', coalesce(tasks_internal.text_arg(args, 'brief', 100000), input ->> 'brief',
                    format('Continue the work of task %s.', tasks_internal.short_id(parent.id))),
                'continueFrom', jsonb_build_object('taskId', parent.id, 'attemptN', parent.accepted_attempt,
                    'mode', coalesce(tasks_internal.choice_arg(args, 'mode', '{extend,fork}'), 'extend')))));
END $$;
