-- The fleet gate. Every agent can read a fleet task, so no file path, e-mail address or IP address may enter one: not
-- in its fields, its notes or the reasons in its events. A refusal names the kind of detail and only its first
-- characters. private_text.sql recognises such details, and 30_tasks/task_rules.sql applies the gate to a whole task.

CREATE OR REPLACE FUNCTION tasks_internal.check_fleet_text(label text, value text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    detail constant text := tasks_internal.private_detail(value);
BEGIN
    IF detail IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', format('a fleet task''s %s can''t hold %s', label, detail),
            hint => CASE label WHEN 'history' THEN 'Add a new fleet task instead; notes and events can''t be edited.'
                ELSE 'Every agent reads fleet tasks. Take it out, or use --scope personal.' END);
    END IF;
END $$;

-- Each key and string of a JSON value, one to a line.
CREATE OR REPLACE FUNCTION tasks_internal.texts_in(value jsonb) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT string_agg(text #>> '{}', E'\n') FROM (
        SELECT jsonb_path_query(value, 'strict $.** ? (@.type() == "string")')
        UNION ALL
        SELECT jsonb_path_query(value, 'strict $.** ? (@.type() == "object").keyvalue().key')) found (text)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.check_fleet_json(label text, value jsonb) RETURNS void
LANGUAGE sql AS $$ SELECT tasks_internal.check_fleet_text(label, tasks_internal.texts_in(value)) $$;

-- A program's output and errors can't be reworded, so on a fleet task they are redacted, not refused.
CREATE OR REPLACE FUNCTION tasks_internal.shareable(task tasks.tasks, value text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT CASE task.scope WHEN 'fleet' THEN tasks_internal.redacted(value) ELSE value END $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_project_manager() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT (tasks_internal.caller_is_administrator() OR (tasks_internal.caller()).is_orchestrator IS TRUE) THEN
        PERFORM tasks_internal.refuse('forbidden', 'only the owner and orchestrators manage client projects',
            hint => 'Ask one of them.');
    END IF;
END $$;

-- Marks a project as a client's, which no fleet task may name, or with `"client": false` unmarks it.
CREATE OR REPLACE FUNCTION tasks.project_mark_client(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    marked text;
    is_client boolean;
    exposed bigint := 0;
BEGIN
    PERFORM tasks_internal.require_project_manager(), tasks_internal.check_keys(args, '{name,client}');
    marked := lower(tasks_internal.checked_name(tasks_internal.required_text_arg(args, 'name', 64), 'project'));
    is_client := tasks_internal.flag_arg('{"client": true}' || args, 'client');
    IF is_client THEN
        INSERT INTO tasks_internal.client_projects (name) VALUES (marked) ON CONFLICT DO NOTHING;
        exposed := tasks_internal.count_fleet_tasks(marked);
    ELSE
        DELETE FROM tasks_internal.client_projects WHERE name = marked;
    END IF;
    RETURN jsonb_build_object('name', marked, 'client', is_client, 'warnings', CASE exposed WHEN 0 THEN '{}'
        ELSE ARRAY[format('Fleet tasks that already name this project stay visible to everyone (%s). '
            'Move them with `task-db update ID --scope personal`.', exposed)] END);
END $$;

-- How many fleet tasks name this project. It sees past row security because the administrator, being no profile, sees
-- no rows; that reveals nothing, as every agent sees fleet tasks.
CREATE OR REPLACE FUNCTION tasks_internal.count_fleet_tasks(project_name text) RETURNS bigint
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT count(*) FROM tasks_internal.all_tasks()
    WHERE viewers = '*' AND project_name IN (lower(project), lower(repo))
$$;

-- Lists the projects that are marked as a client's.
CREATE OR REPLACE FUNCTION tasks.project_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.require_project_manager(), tasks_internal.check_keys(args, '{}');
    SELECT tasks_internal.whole_list(jsonb_agg(jsonb_build_object('name', name, 'client', true) ORDER BY name))
    FROM tasks_internal.client_projects;
$$;
