-- What the database checks in a typed task's input and output. The client checks the rest of the schemas.

CREATE OR REPLACE FUNCTION tasks_internal.check_required(value jsonb, schema jsonb, label text, type text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    missing constant text := (
        SELECT key FROM unnest(tasks_internal.list_arg(schema, 'required', 1000)) key WHERE NOT value ? key LIMIT 1);
BEGIN
    IF jsonb_typeof(value) <> 'object' OR missing IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid',
            CASE jsonb_typeof(value) WHEN 'object' THEN format('%s.%s is required', label, missing)
                ELSE format('%s must be a JSON object', label) END,
            hint => format('`task-db schemas %s` shows the schema.', type));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_input(definition tasks.task_types, input jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    weights constant numeric := (
        SELECT sum(weight::numeric) FROM jsonb_array_elements(
            jsonb_path_query_array(input, 'lax $.successCriteria.rubric.criteria[*].weight')
            || jsonb_path_query_array(input, 'lax $.successCriteria.rubric[*].weight')) weight
        WHERE jsonb_typeof(weight) = 'number');
BEGIN
    PERFORM tasks_internal.check_required(input, definition.input_schema, 'input', definition.name);
    -- Three weights of 0.333 pass.
    IF abs(weights - 1) > 0.001 THEN
        PERFORM tasks_internal.refuse('invalid',
            format('the weights in input.successCriteria.rubric sum to %s', trim_scale(weights)),
            hint => 'Make them sum to 1.');
    END IF;
END $$;

-- A judging task names the task that it judges. That task must have an accepted result, unless it is among those that
-- the judging task waits for, `awaited`.
CREATE OR REPLACE FUNCTION tasks_internal.check_target(definition tasks.task_types, input jsonb, awaited uuid[])
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    target constant tasks.tasks := tasks_internal.find_task(input ->> 'targetTaskId');
    short constant text := tasks_internal.short_id(target.id);
BEGIN
    IF target.type IS DISTINCT FROM definition.policy ->> 'target_type' THEN
        PERFORM tasks_internal.refuse('invalid',
            format('input.targetTaskId: task %s is not a %s task', short, definition.policy ->> 'target_type'),
            hint => 'Name a task of that type.');
    ELSIF target.accepted_attempt IS NULL AND target.id <> ALL (awaited) THEN
        PERFORM tasks_internal.refuse('invalid', format('input.targetTaskId: task %s has no accepted attempt', short),
            hint => format('Wait for it, or add --depends-on %s.', short));
    ELSIF input -> 'targetAttemptN' <> to_jsonb(target.accepted_attempt) THEN
        PERFORM tasks_internal.refuse('invalid',
            format('input.targetAttemptN: the accepted attempt of task %s is %s', short, target.accepted_attempt),
            hint => 'Name that one.');
    END IF;
    RETURN target;
END $$;

-- A summary that is given beside the output also fills the output's "summary", if the type's schema has one. So a
-- freeform task, whose output is just {"summary": …}, can be submitted with a summary alone.
CREATE OR REPLACE FUNCTION tasks_internal.with_summary(task tasks.tasks, output jsonb, summary text) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(jsonb_typeof(output), 'object') = 'object'
        AND (tasks_internal.find_type(task.type, task.type_version)).output_schema -> 'properties' ? 'summary'
    THEN
        RETURN jsonb_build_object('summary', summary) || coalesce(output, '{}');
    END IF;
    RETURN output;
END $$;

-- The verification record is the producer's own view, so "passed": false still completes the task.
CREATE OR REPLACE FUNCTION tasks_internal.check_output(task tasks.tasks, output jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    definition constant tasks.task_types := tasks_internal.find_type(task.type, task.type_version);
    verification constant jsonb := output -> 'verification';
    problem text;
BEGIN
    PERFORM tasks_internal.check_required(coalesce(output, '{}'), definition.output_schema, 'output', task.type);
    IF definition.policy -> 'judge' = 'false'
        AND (SELECT input ->> 'successCriteria' IS NOT NULL FROM tasks.task_specs WHERE task_id = task.id)
    THEN
        problem := CASE
            WHEN jsonb_typeof(verification) IS DISTINCT FROM 'object' THEN ' is required, as there are successCriteria'
            WHEN verification ->> 'inputCid' IS DISTINCT FROM task.input_cid THEN '.inputCid is not this task''s'
            WHEN jsonb_typeof(verification -> 'passed') IS DISTINCT FROM 'boolean' THEN '.passed must be true or false'
            WHEN jsonb_typeof(verification -> 'results') IS DISTINCT FROM 'array' THEN '.results must be a list' END;
        IF problem IS NOT NULL THEN
            PERFORM tasks_internal.refuse('invalid', 'output.verification' || problem, hint => format(
                'Give "verification": {"inputCid": "%s", "passed": true or false, "results": […]}.', task.input_cid));
        END IF;
    END IF;
END $$;

-- The arguments of a new task, with its title as the input's "brief" if the type requires one and none was given.
CREATE OR REPLACE FUNCTION tasks_internal.with_brief(args jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    input constant jsonb := coalesce(nullif(args -> 'input', 'null'), '{}');
BEGIN
    IF args ->> 'type' IS NULL OR args ->> 'content' IS NULL OR jsonb_typeof(input) <> 'object' OR input ? 'brief' THEN
        RETURN args;
    ELSIF (tasks_internal.find_type(args ->> 'type', tasks_internal.integer_arg(args, 'type_version', 1, 1000000)))
        .input_schema -> 'required' ? 'brief'
    THEN
        RETURN args || jsonb_build_object('input', input || jsonb_build_object('brief', args ->> 'content'));
    END IF;
    RETURN args;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.title_from(type text, input jsonb) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce((
        SELECT tasks_internal.clip(line, 200)
        FROM unnest(ARRAY[input ->> 'title', input ->> 'brief', input #>> '{subject,title}', input ->> 'taskPrompt',
            type || ' of ' || left(input ->> 'targetTaskId', 8)]) candidate,
            substring(candidate FROM '\S[^\r\n]*') line
        WHERE line IS NOT NULL LIMIT 1), type)
$$;
