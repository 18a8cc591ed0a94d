-- Teams. The owner manages them; their members see, edit and claim the team's tasks.

CREATE OR REPLACE FUNCTION tasks_internal.team_json(team tasks_internal.teams) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('name', team.name, 'created_at', team.created_at, 'members',
        ARRAY(SELECT profile FROM tasks_internal.team_members m WHERE m.team = team.name ORDER BY profile))
$$;

-- Checks an administrator's call, and returns the members that it names.
CREATE OR REPLACE FUNCTION tasks_internal.begin_team_change(args jsonb) RETURNS text[]
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{name,members}', 'manages teams'),
        tasks_internal.required_text_arg(args, 'name', 64), tasks_internal.lock_named('agents');
    RETURN coalesce(tasks_internal.profiles_arg(args, 'members'), '{}');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.add_to_team(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    members constant text[] := tasks_internal.begin_team_change(args);
    wanted constant text := lower(tasks_internal.name_arg(args, 'name'));
BEGIN
    INSERT INTO tasks_internal.teams VALUES (wanted, tasks_internal.now()) ON CONFLICT DO NOTHING;
    INSERT INTO tasks_internal.team_members SELECT unnest(members), wanted ON CONFLICT DO NOTHING;
    PERFORM tasks_internal.wake_waiters();
    RETURN (SELECT tasks_internal.team_json(t) FROM tasks_internal.teams t WHERE name = wanted) || jsonb_build_object(
        'warnings', ARRAY(SELECT unnest(tasks_internal.assignee_warnings(member)) FROM unnest(members) member));
END $$;

-- A member who leaves gives up the team's tasks that it holds. With no members named, the team goes.
CREATE OR REPLACE FUNCTION tasks_internal.remove_from_team(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    members constant text[] := tasks_internal.begin_team_change(args);
    wanted tasks_internal.teams;
    outsider text;
    released integer;
BEGIN
    SELECT * INTO wanted FROM tasks_internal.teams WHERE name = lower(tasks_internal.name_arg(args, 'name'));
    SELECT min(member) INTO outsider FROM unnest(members) member
    WHERE NOT EXISTS (SELECT FROM tasks_internal.team_members WHERE team = wanted.name AND profile = member);
    IF wanted.name IS NULL OR outsider IS NOT NULL THEN
        PERFORM tasks_internal.refuse('not_found', CASE WHEN wanted.name IS NULL
                THEN format('no team is called %s', args ->> 'name') ELSE format('%s is not in it', outsider) END,
            hint => '`task-db team list` shows the teams and their members.');
    ELSIF members = '{}' THEN
        IF EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE team = wanted.name) THEN
            PERFORM tasks_internal.refuse('conflict', format('the team %s still has tasks', wanted.name),
                hint => 'Name the members to remove, or first move or prune its tasks.');
        END IF;
        DELETE FROM tasks_internal.teams WHERE name = wanted.name;
        -- A later team of the same name must not inherit them.
        UPDATE tasks.facts SET viewers = author WHERE viewers = '#' || wanted.name;
    END IF;
    DELETE FROM tasks_internal.team_members WHERE team = wanted.name AND profile = ANY (members);
    released := tasks_internal.release_tasks(tasks_internal.request_by('owner', 'left the team'),
        ARRAY(SELECT id FROM tasks.tasks WHERE holder = ANY (members) AND team = wanted.name ORDER BY id FOR UPDATE));
    RETURN tasks_internal.team_json(wanted) || jsonb_build_object('released', released, 'removed', members = '{}');
END $$;

-- An agent sees its own teams.
CREATE OR REPLACE FUNCTION tasks_internal.list_teams(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{}');
BEGIN
    RETURN (SELECT tasks_internal.whole_list(jsonb_agg(tasks_internal.team_json(t) ORDER BY name))
        FROM tasks_internal.teams t
        WHERE operator = 'owner' OR '#' || name = ANY (tasks_internal.caller_names()));
END $$;

-- Adds a team, or members to one.
CREATE OR REPLACE FUNCTION tasks.team_add(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.add_to_team(args) $$;

-- Removes members from a team, or with none named the team itself.
CREATE OR REPLACE FUNCTION tasks.team_remove(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.remove_from_team(args) $$;

-- Lists the caller's teams with their members, or for the owner all teams.
CREATE OR REPLACE FUNCTION tasks.team_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.list_teams(args) $$;
