-- What a task can be given only when it is added: its type and input, timeouts, condition and references.

CREATE OR REPLACE FUNCTION tasks_internal.spec_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{type,type_version,input,max_attempts,dispatch_timeout,running_timeout,claim_within,claim_condition,
        references}'::text[]
$$;

-- A typed task has each limit by default. An untyped one has only those that it is given.
CREATE OR REPLACE FUNCTION tasks_internal.with_limits(task tasks.tasks, args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    definition tasks.task_types;
BEGIN
    task.max_attempts := tasks_internal.integer_arg(args, 'max_attempts', 1, 1000000);
    task.dispatch_timeout := tasks_internal.seconds_arg(args, 'dispatch_timeout', 86400);
    task.running_timeout := tasks_internal.seconds_arg(args, 'running_timeout', 86400);
    task.expires_at := task.created_at + tasks_internal.seconds_arg(args, 'claim_within', 2000000000) * interval '1s';

    IF args ->> 'type' IS NOT NULL THEN
        definition :=
            tasks_internal.find_type(args ->> 'type', tasks_internal.integer_arg(args, 'type_version', 1, 1000000));
        task.type := definition.name;
        task.type_version := definition.version;
        task.input_cid := tasks_internal.json_cid(coalesce(nullif(args -> 'input', 'null'), '{}'), 'input');
        task.max_attempts := coalesce(task.max_attempts, 1);
        task.dispatch_timeout := coalesce(task.dispatch_timeout, 300);
        task.running_timeout := coalesce(task.running_timeout, 7200);
        task.expires_at := coalesce(task.expires_at, task.created_at + interval '90 days');
    ELSIF coalesce(args ->> 'input', args ->> 'type_version', args ->> 'dispatch_timeout') IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'only a typed task has an input or a dispatch timeout',
            hint => 'Add --type, such as --type freeform. `task-db schemas` lists the types.');
    END IF;
    RETURN task;
END $$;

-- For a task that has just been inserted. Returns warnings.
CREATE OR REPLACE FUNCTION tasks_internal.add_spec(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    spec tasks.task_specs;
    definition tasks.task_types;
    judged tasks.tasks;
    to_read uuid[];
    watched uuid[];
BEGIN
    IF task.kind = 'story' THEN
        PERFORM tasks_internal.refuse('invalid', 'a story is never claimed, so it has no type, limits or references',
            hint => 'Give them to its slices.');
    END IF;
    spec.task_id := task.id;
    spec.chose_max_attempts := args ->> 'max_attempts' IS NOT NULL;
    spec.task_references := tasks_internal.bind_references(request, task, args -> 'references');
    to_read := tasks_internal.tasks_named_in(spec.task_references);
    IF args ->> 'claim_condition' IS NOT NULL THEN
        spec.claim_condition := tasks_internal.parse_condition(args -> 'claim_condition');
    END IF;
    watched := tasks_internal.tasks_named_in(spec.claim_condition);

    IF task.type IS NOT NULL THEN
        definition := tasks_internal.find_type(task.type, task.type_version);
        spec.input := coalesce(nullif(args -> 'input', 'null'), '{}');
        PERFORM tasks_internal.check_input(definition, spec.input);
        -- A fulfill_brief ends in commits on a branch, so it always has its worktree.
        spec.workspace := coalesce(CASE WHEN definition.policy -> 'continuable' = 'true'
                AND task.type <> 'fulfill_brief'
                THEN tasks_internal.choice_arg(spec.input -> 'execution', 'workspace',
                    tasks_internal.workspace_modes()) END,
            definition.policy ->> 'workspace');
        IF definition.policy ->> 'target_type' IS NOT NULL THEN
            judged := tasks_internal.check_target(definition, spec.input,
                watched || ARRAY(SELECT depends_on FROM tasks.task_dependencies WHERE task_id = task.id));
            to_read := to_read || judged.id;
            IF definition.policy -> 'judge' = 'true' THEN
                UPDATE tasks.tasks SET judges = judged.id WHERE id = task.id;
                spec.judgment_binds := tasks_internal.may_edit(request, judged);
            END IF;
        END IF;
        IF spec.input ->> 'continueFrom' IS NOT NULL THEN
            to_read := to_read || (tasks_internal.find_task(spec.input #>> '{continueFrom,taskId}')).id;
            spec := tasks_internal.as_continuation(spec, task);
        END IF;
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_json('input', spec.input),
            tasks_internal.check_fleet_json('references', spec.task_references);
    END IF;

    INSERT INTO tasks.task_specs VALUES (spec.*);
    IF watched || to_read <> '{}' THEN
        PERFORM tasks_internal.watch(task.id, watched || to_read, until_they_end => false);
        PERFORM tasks_internal.recheck_prerequisites(task.id);
        PERFORM tasks_internal.follow_judgments(work)
        FROM unnest(tasks_internal.verdicts_awaited(spec.claim_condition) || judged.id) work WHERE work IS NOT NULL;
    END IF;
    RETURN ARRAY(
        SELECT format('Whoever claims this may not be able to read task %s. Give both the same team.',
            tasks_internal.short_id(id))
        FROM tasks_internal.all_tasks() WHERE id = ANY (to_read)
            AND NOT string_to_array(viewers, ' ') @> string_to_array(task.viewers, ' ') AND viewers <> '*');
END $$;

-- What `show` and a claim add to a task.
CREATE OR REPLACE FUNCTION tasks_internal.spec_json(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    spec tasks.task_specs;
BEGIN
    SELECT * INTO spec FROM tasks.task_specs WHERE task_id = task.id;
    RETURN tasks_internal.hook_detail_json(task) || jsonb_build_object(
        'input', spec.input, 'references', coalesce(spec.task_references, '[]'),
        'claim_condition', spec.claim_condition, 'workspace', spec.workspace,
        'dispatch_timeout', task.dispatch_timeout, 'running_timeout', task.running_timeout);
END $$;
