-- Task types: input and output schemas, a prompt and an execution policy. Everyone reads them.

CREATE OR REPLACE FUNCTION tasks_internal.workspace_modes() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT '{none,shared_mount,dedicated_worktree}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.parse_policy(given jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    resumable boolean;
BEGIN
    PERFORM tasks_internal.check_keys(given,
        '{resumable,workspace,workspace_scope,session_scope,session_key,continuable,judge,target_type}');
    resumable := tasks_internal.flag_arg(given, 'resumable');
    RETURN jsonb_build_object(
        'resumable', resumable,
        'workspace',
            coalesce(tasks_internal.choice_arg(given, 'workspace', tasks_internal.workspace_modes()), 'shared_mount'),
        'workspace_scope', coalesce(tasks_internal.choice_arg(given, 'workspace_scope', '{attempt,session}'),
            CASE WHEN resumable THEN 'session' ELSE 'attempt' END),
        'session_scope', coalesce(tasks_internal.choice_arg(given, 'session_scope', '{none,correlation,custom}'),
            CASE WHEN resumable THEN 'correlation' ELSE 'none' END),
        'session_key', tasks_internal.name_arg(given, 'session_key'),
        'continuable', tasks_internal.flag_arg(given, 'continuable'),
        'judge', tasks_internal.flag_arg(given, 'judge'),
        'target_type', tasks_internal.name_arg(given, 'target_type'));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.schema_arg(args jsonb, key text) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF jsonb_typeof(args -> key) IS DISTINCT FROM 'object' OR args -> key -> 'type' <> '"object"' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be the JSON Schema of an object', key),
            hint => 'Write it as {"type": "object", "required": […], "properties": {…}}.');
    END IF;
    PERFORM tasks_internal.json_cid(args -> key, key), tasks_internal.list_arg(args -> key, 'required', 1000);
    RETURN args -> key;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.type_json(definition tasks.task_types) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(definition) || jsonb_build_object('built_in', definition.created_by = 'system')
$$;

-- Adds a version, unless the definition is that of the latest.
CREATE OR REPLACE FUNCTION tasks_internal.define_type(request tasks_internal.request, args jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    wanted tasks.task_types;
    latest tasks.task_types;
    author text;
BEGIN
    wanted.name := lower(tasks_internal.checked_name(tasks_internal.required_text_arg(args, 'name', 64), 'type'));
    wanted.description := tasks_internal.text_arg(args, 'description', 4000);
    wanted.input_schema := tasks_internal.schema_arg(args, 'input_schema');
    wanted.output_schema := tasks_internal.schema_arg(args, 'output_schema');
    wanted.prompt := coalesce(tasks_internal.text_arg(args, 'prompt', 100000), '');
    wanted.policy := tasks_internal.parse_policy(coalesce(nullif(args -> 'policy', 'null'), '{}'));

    PERFORM tasks_internal.lock_named('type ' || wanted.name);
    SELECT * INTO latest FROM tasks.task_types WHERE name = wanted.name ORDER BY version DESC LIMIT 1;
    IF to_jsonb(wanted) - '{version,created_by,created_at}'::text[]
        = to_jsonb(latest) - '{version,created_by,created_at}'::text[] THEN
        RETURN tasks_internal.type_json(latest) || '{"changed": false}';
    END IF;
    -- Other agents run a type's prompt, so not everyone may replace it.
    SELECT created_by INTO author FROM tasks.task_types WHERE name = wanted.name AND version = 1;
    IF author <> request.profile AND (author = 'system' OR NOT request.is_orchestrator) THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('the type %s %s', wanted.name,
                CASE author WHEN 'system' THEN 'is built in' ELSE 'belongs to ' || author END),
            hint => 'Give yours another name.');
    END IF;
    wanted.version := coalesce(latest.version, 0) + 1;
    wanted.created_by := request.profile;
    wanted.created_at := tasks_internal.now();
    INSERT INTO tasks.task_types VALUES (wanted.*);
    RETURN tasks_internal.type_json(wanted) || '{"changed": true}';
END $$;

-- The latest version, unless one is given.
CREATE OR REPLACE FUNCTION tasks_internal.find_type(wanted text, wanted_version integer) RETURNS tasks.task_types
LANGUAGE plpgsql AS $$
DECLARE
    definition tasks.task_types;
BEGIN
    SELECT * INTO definition FROM tasks.task_types
    WHERE name = lower(wanted) AND version BETWEEN coalesce(wanted_version, 1) AND coalesce(wanted_version, 2147483647)
    ORDER BY version DESC LIMIT 1;
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('invalid',
            concat('unknown type ', tasks_internal.quoted(wanted), ', version ' || wanted_version),
            hint => format('The types are: %s. `task-db schemas add FILE` adds one.', (
                SELECT tasks_internal.clip(string_agg(DISTINCT name, ', '), 400) FROM tasks.task_types)));
    END IF;
    RETURN definition;
END $$;

-- Defines a task type, or adds a version of one if its definition has changed.
CREATE OR REPLACE FUNCTION tasks.type_add(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.define_type(
        tasks_internal.begin_request(args, '{name,description,input_schema,output_schema,prompt,policy}'), args)
$$;

-- Returns a task type by its name, or the version that the task `id` was made with. It is null for an untyped task.
CREATE OR REPLACE FUNCTION tasks.type_show(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{name,version,id}');
    task tasks.tasks;
BEGIN
    IF args ->> 'id' IS NULL THEN
        RETURN tasks_internal.type_json(tasks_internal.find_type(
            tasks_internal.required_text_arg(args, 'name', 64),
                tasks_internal.integer_arg(args, 'version', 1, 1000000)));
    END IF;
    task := tasks_internal.find_task(args ->> 'id');
    RETURN CASE WHEN task.type IS NULL THEN 'null'
        ELSE tasks_internal.type_json(tasks_internal.find_type(task.type, task.type_version)) END;
END $$;

-- Lists the latest version of each task type.
CREATE OR REPLACE FUNCTION tasks.type_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_request(args, '{}');
    SELECT tasks_internal.whole_list(jsonb_agg(tasks_internal.type_json(latest) ORDER BY (latest).name))
    FROM (SELECT DISTINCT ON (name) t FROM tasks.task_types t ORDER BY name, version DESC) each_name (latest);
$$;

CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE
ON tasks.task_types FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();
