-- Profiles and their login roles. Only the schema's owner may create roles, so each public function here hands over to
-- a helper that runs as that owner.

CREATE OR REPLACE FUNCTION tasks_internal.agent_json(profile tasks_internal.profiles) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('name', profile.name, 'role', profile.role_name,
        'orchestrator', profile.is_orchestrator, 'created_at', profile.created_at)
$$;

-- Checks an administrator's call, and returns the profile name in it.
CREATE OR REPLACE FUNCTION tasks_internal.begin_agent_change(args jsonb, known text[]) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.begin_administration(args, known, 'manages agents'),
        tasks_internal.required_text_arg(args, 'name', 40), tasks_internal.lock_named('agents');
    RETURN tasks_internal.profile_arg(args, 'name');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.find_agent(wanted text) RETURNS tasks_internal.profiles
LANGUAGE plpgsql AS $$
DECLARE
    profile tasks_internal.profiles;
BEGIN
    SELECT * INTO profile FROM tasks_internal.profiles WHERE name = wanted AND removed_at IS NULL;
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('not_found', format('no agent is called %s', wanted),
            hint => '`task-db agent list` shows who is.');
    END IF;
    RETURN profile;
END $$;

-- The client hashes the password, so that no server log can ever hold it.
CREATE OR REPLACE FUNCTION tasks_internal.set_password(role_name name, verifier text) RETURNS void
LANGUAGE plpgsql STRICT AS $$
BEGIN
    IF verifier !~ '^SCRAM-SHA-256\$\d+:[\w+/=]+\$[\w+/=]+:[\w+/=]+$' THEN
        PERFORM tasks_internal.refuse('invalid', 'password_verifier is not a SCRAM-SHA-256 verifier',
            hint => 'Use `task-db agent add`, which makes one.');
    END IF;
    EXECUTE format('ALTER ROLE %I PASSWORD %L', role_name, verifier);
    INSERT INTO tasks_internal.passwords SELECT name, set_password.verifier FROM tasks_internal.profiles p
    WHERE p.role_name = set_password.role_name
    ON CONFLICT (profile) DO UPDATE SET verifier = excluded.verifier;
END $$;

-- For a server that refuses a hashed password, as Neon does. The password is made here and returned, because a server
-- may log the statements and parameters that it is sent, but not results. No hash of it is kept for backups.
CREATE OR REPLACE FUNCTION tasks_internal.generate_password(profile tasks_internal.profiles) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    password constant text := replace(concat(gen_random_uuid(), gen_random_uuid()), '-', '');
BEGIN
    PERFORM set_config('password_encryption', 'scram-sha-256', true);
    BEGIN
        EXECUTE format('ALTER ROLE %I PASSWORD %L', profile.role_name, password);
    EXCEPTION WHEN OTHERS OR query_canceled THEN
        -- Raised anew, because the first error's context quotes the statement, and would be logged.
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = replace(SQLERRM, password, '[password]');
    END;
    DELETE FROM tasks_internal.passwords p WHERE p.profile = (generate_password.profile).name;
    RETURN password;
END $$;

-- Sets the password as the call asks, if it does, and returns the agent.
CREATE OR REPLACE FUNCTION tasks_internal.agent_with_password(profile tasks_internal.profiles, args jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT tasks_internal.flag_arg(args, 'generate_password') THEN
        PERFORM tasks_internal.set_password(profile.role_name, args ->> 'password_verifier');
        RETURN tasks_internal.agent_json(profile);
    ELSIF args ->> 'password_verifier' IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'password_verifier and generate_password exclude each other',
            hint => 'Give one of them.');
    END IF;
    RETURN tasks_internal.agent_json(profile)
        || jsonb_build_object('password', tasks_internal.generate_password(profile));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.open_login(profile tasks_internal.profiles) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    prefix constant text := (SELECT role_prefix FROM tasks_internal.store);
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = profile.role_name) THEN
        EXECUTE format('ALTER ROLE %I LOGIN', profile.role_name);
    ELSE
        EXECUTE format('CREATE ROLE %I LOGIN IN ROLE %I', profile.role_name, prefix || 'agent');
    END IF;
    -- The HTTP server logs in as the owner, and takes each request's role.
    IF profile.name <> 'owner' THEN
        EXECUTE format('GRANT %I TO %I', profile.role_name, prefix || 'p_owner');
    END IF;
    EXECUTE format('ALTER ROLE %I SET default_transaction_isolation = %L', profile.role_name, 'read committed');
END $$;

-- The last step of restoring a backup. `earlier` are the agents of the empty store that it replaced, who keep
-- their logins. Returns the names of those that have no password.
CREATE OR REPLACE FUNCTION tasks_internal.restore_logins(earlier jsonb) RETURNS jsonb
LANGUAGE sql AS $$
    INSERT INTO tasks_internal.profiles SELECT * FROM jsonb_populate_recordset(NULL::tasks_internal.profiles, earlier)
    ON CONFLICT (name) DO UPDATE SET removed_at = NULL;
    SELECT tasks_internal.open_login(p), tasks_internal.set_password(role_name, coalesce(
        (SELECT verifier FROM jsonb_to_recordset(earlier) agent (name text, verifier text) WHERE name = p.name),
        (SELECT verifier FROM tasks_internal.passwords WHERE profile = p.name)))
    FROM tasks_internal.profiles p WHERE removed_at IS NULL;
    SELECT to_jsonb(ARRAY(
        SELECT name FROM tasks_internal.profiles WHERE removed_at IS NULL
        EXCEPT SELECT profile FROM tasks_internal.passwords ORDER BY 1));
$$;

-- The private cluster passes `first_use`, which accepts an existing agent but not a removed one,
-- and `first_leads`, which makes the store's first agent an orchestrator.
CREATE OR REPLACE FUNCTION tasks_internal.add_agent(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    wanted constant text := tasks_internal.begin_agent_change(args,
        '{name,orchestrator,password_verifier,generate_password,first_use,first_leads}');
    prefix constant text := (SELECT role_prefix FROM tasks_internal.store);
    profile tasks_internal.profiles;
BEGIN
    IF wanted = 'system' THEN
        PERFORM tasks_internal.refuse('invalid', 'the name system is reserved for the store''s own events',
            hint => 'Choose another name.');
    END IF;
    SELECT * INTO profile FROM tasks_internal.profiles WHERE name = wanted;
    IF FOUND AND tasks_internal.flag_arg(args, 'first_use') THEN
        IF profile.removed_at IS NOT NULL THEN
            PERFORM tasks_internal.refuse('forbidden', format('the agent %s was removed', wanted),
                hint => format('Bring it back with `task-db agent add %s`.', wanted));
        END IF;
        RETURN tasks_internal.agent_json(profile);
    ELSIF FOUND AND profile.removed_at IS NULL THEN
        PERFORM tasks_internal.refuse('conflict', format('the agent %s already exists', wanted),
            hint => format('Change it with `task-db agent update %s`, with --orchestrator or --new-password.', wanted));
    END IF;

    INSERT INTO tasks_internal.profiles (name, role_name, is_orchestrator)
    VALUES (wanted, prefix || 'p_' || wanted, tasks_internal.flag_arg(args, 'orchestrator')
        OR (tasks_internal.flag_arg(args, 'first_leads')
            AND NOT EXISTS (SELECT FROM tasks_internal.profiles WHERE name <> 'owner')))
    ON CONFLICT (name) DO UPDATE SET is_orchestrator = excluded.is_orchestrator, removed_at = NULL
    RETURNING * INTO profile;
    PERFORM tasks_internal.open_login(profile);
    RETURN tasks_internal.agent_with_password(profile, args);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.update_agent(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    profile tasks_internal.profiles := tasks_internal.find_agent(
        tasks_internal.begin_agent_change(args, '{name,orchestrator,password_verifier,generate_password}'));
BEGIN
    IF args ->> 'orchestrator' IS NOT NULL THEN
        UPDATE tasks_internal.profiles
        SET is_orchestrator = tasks_internal.flag_arg(args, 'orchestrator') OR name = 'owner'
        WHERE name = profile.name RETURNING * INTO profile;
    END IF;
    RETURN tasks_internal.agent_with_password(profile, args);
END $$;

-- Releases these locked tasks from their holders, and returns how many. An order that fails by this cancels its parts,
-- so each row is read when its turn comes. Any other task loses no try by it.
CREATE OR REPLACE FUNCTION tasks_internal.release_tasks(request tasks_internal.request, ids uuid[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    held_id uuid;
    task tasks.tasks;
    released integer := 0;
BEGIN
    FOR held_id IN SELECT id FROM tasks.tasks WHERE id = ANY (ids) ORDER BY arrival LOOP
        task := tasks_internal.lock_task(held_id);
        CONTINUE WHEN task.holder IS NULL;
        PERFORM tasks_internal.give_up(request, task, 'released', 'released', true, is_a_try => task.is_order);
        released := released + 1;
    END LOOP;
    RETURN released;
END $$;

-- The agent's tasks stay, and those that it was working on are released. With `reassign` the agent may be one that was
-- removed already, so that the owner can decide after seeing what it left.
CREATE OR REPLACE FUNCTION tasks_internal.remove_agent(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    wanted constant text := tasks_internal.begin_agent_change(args, '{name,reassign}');
    heir constant text := tasks_internal.profile_arg(args, 'reassign');
    removed tasks_internal.profiles;
    held uuid[];
    warnings constant text[] := tasks_internal.last_member_warnings(wanted);
    request tasks_internal.request := tasks_internal.request_by('owner', 'agent removed');
    released integer;
BEGIN
    SELECT * INTO removed FROM tasks_internal.profiles WHERE name = wanted AND heir IS NOT NULL;
    IF NOT FOUND THEN
        removed := tasks_internal.find_agent(wanted);
    END IF;
    IF heir = wanted THEN
        PERFORM tasks_internal.refuse('invalid', format('%s can''t take over its own tasks', heir),
            hint => 'Name another agent.');
    ELSIF heir IS NOT NULL THEN
        PERFORM tasks_internal.find_agent(heir);
    END IF;
    IF removed.name = 'owner' THEN
        PERFORM tasks_internal.refuse('forbidden', 'the owner can''t be removed',
            hint => 'To lock out a leaked password: `task-db agent update owner --new-password`.');
    END IF;
    request.no_notify := true;
    held := ARRAY(SELECT id FROM tasks.tasks WHERE holder = removed.name ORDER BY id FOR UPDATE);
    released := tasks_internal.release_tasks(request, held);
    DELETE FROM tasks_internal.subscriptions WHERE profile = removed.name;
    DELETE FROM tasks_internal.passwords WHERE profile = removed.name;
    DELETE FROM tasks_internal.tokens WHERE profile = removed.name;
    DELETE FROM tasks_internal.team_members WHERE profile = removed.name;
    UPDATE tasks_internal.profiles SET removed_at = tasks_internal.now() WHERE name = removed.name AND removed_at IS NULL;
    BEGIN
        EXECUTE format('DROP ROLE IF EXISTS %I', removed.role_name);
    EXCEPTION WHEN dependent_objects_still_exist THEN
        -- It owns something, if only a large object, and must not stay in by that.
        EXECUTE format('ALTER ROLE %I NOLOGIN PASSWORD NULL', removed.role_name);
    END;
    RETURN tasks_internal.agent_json(removed) || jsonb_build_object('released', released, 'warnings', warnings,
        'tasks', tasks_internal.settle_tasks_of(request, removed.name, held, heir));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.list_agents() RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT tasks_internal.whole_list(jsonb_agg(tasks_internal.agent_json(p) ORDER BY name))
    FROM tasks_internal.profiles p WHERE removed_at IS NULL
$$;

-- Adds an agent, with a login role of its own.
CREATE OR REPLACE FUNCTION tasks.agent_add(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.add_agent(args) $$;

-- Changes an agent's password, or whether it is an orchestrator.
CREATE OR REPLACE FUNCTION tasks.agent_update(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.update_agent(args) $$;

-- Removes an agent's login and tokens, and releases the tasks that it holds. Lists the `tasks` that it leaves, and with
-- `reassign` gives them to that agent.
CREATE OR REPLACE FUNCTION tasks.agent_remove(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.remove_agent(args) $$;

-- Lists the agents.
CREATE OR REPLACE FUNCTION tasks.agent_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_operation(args, '{}');
    SELECT tasks_internal.list_agents();
$$;
