-- Who is calling, and the first step of every public function. Inside a SECURITY DEFINER function, current_user is the
-- function's owner, so the caller is read from the "role" setting or else session_user. PostgreSQL doesn't let a
-- profile set either to another profile.

CREATE OR REPLACE FUNCTION tasks_internal.caller_role() RETURNS name
LANGUAGE sql STABLE AS $$ SELECT coalesce(nullif(current_setting('role'), 'none')::name, session_user) $$;

-- The caller's profile name, read off its role's name with no look-up: "ada" for the role tdb_1a2b3c4d_p_ada. It can't
-- tell that a profile was removed, so use it only after `begin_request`. Each store has a prefix of its own, which is
-- written into the function here.
DO $$
BEGIN
    EXECUTE format($sql$
        CREATE OR REPLACE FUNCTION tasks_internal.name_in_role() RETURNS text LANGUAGE sql STABLE
        RETURN CASE WHEN starts_with(tasks_internal.caller_role(), %1$L)
            THEN substr(tasks_internal.caller_role(), length(%1$L) + 1) END COLLATE "default"
    $sql$, (SELECT role_prefix || 'p_' FROM tasks_internal.store));
END $$;

-- All NULL for a role that is no profile, or a removed one.
CREATE OR REPLACE FUNCTION tasks_internal.caller() RETURNS tasks_internal.profiles
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    profile tasks_internal.profiles;
BEGIN
    SELECT * INTO profile FROM tasks_internal.profiles
    WHERE role_name = tasks_internal.caller_role() AND removed_at IS NULL;
    RETURN profile;
END $$;

-- Whether the caller is the profile "owner", or the role that applied the schema.
CREATE OR REPLACE FUNCTION tasks_internal.caller_is_administrator() RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT (tasks_internal.caller()).name IS NOT DISTINCT FROM 'owner'
        OR pg_has_role(tasks_internal.caller_role(), nspowner, 'MEMBER')
    FROM pg_namespace WHERE nspname = 'tasks'
$$;

-- The first step of a public function: refuse strangers and unknown keys, and read the keys
-- that all writes share.
CREATE OR REPLACE FUNCTION tasks_internal.begin_request(args jsonb, known text[]) RETURNS tasks_internal.request
LANGUAGE plpgsql AS $$
DECLARE
    profile constant tasks_internal.profiles := tasks_internal.caller();
    request tasks_internal.request := ROW(profile.name, profile.is_orchestrator, NULL, NULL, false, NULL);
BEGIN
    IF profile.name IS NULL THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('the database role %s is not an agent of this store',
                tasks_internal.quoted(tasks_internal.caller_role())),
            hint => 'Run `task-db agent add NAME` as the administrator, and use the connection string it prints.');
    END IF;
    -- A call costs more than a test, and every request comes through here.
    IF (CASE jsonb_typeof(args) WHEN 'object' THEN args - known END) IS DISTINCT FROM '{}' THEN
        PERFORM tasks_internal.check_keys(args, known);
    END IF;
    IF args ? 'session' THEN
        request.session := tasks_internal.text_arg(args, 'session', 200);
        -- Whoever sees a task sees its events, so a session that looks like a path or an address is hashed.
        IF translate(request.session, '/\@.', '') <> request.session THEN
            request.session := left(encode(sha256(convert_to(request.session, 'UTF8')), 'hex'), 16);
        END IF;
    END IF;
    IF args ?| '{reason,attempt}' OR args -> 'no_notify' <> 'false' THEN
        request.reason := tasks_internal.text_arg(args, 'reason', 4000);
        request.no_notify := tasks_internal.flag_arg(args, 'no_notify');
        request.attempt := tasks_internal.integer_arg(args, 'attempt', 1, 1000000000);
    END IF;
    RETURN request;
END $$;

-- A request for a change that no agent asked for: the store's own, such as a timeout, or the administrator's.
CREATE OR REPLACE FUNCTION tasks_internal.request_by(actor text, reason text) RETURNS tasks_internal.request
LANGUAGE sql IMMUTABLE AS $$ SELECT ROW(actor, actor = 'owner', NULL, reason, false, NULL)::tasks_internal.request $$;

-- The first step of a public function for upkeep, which the administrator may call too. Returns whose work the call
-- covers: the agent's own name, or "owner" for everyone's.
CREATE OR REPLACE FUNCTION tasks_internal.begin_operation(args jsonb, known text[]) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF (tasks_internal.caller()).name IS NULL AND tasks_internal.caller_is_administrator() THEN
        PERFORM tasks_internal.check_keys(args, known);
        RETURN 'owner';
    END IF;
    RETURN (tasks_internal.begin_request(args, known)).profile;
END $$;

-- The first step of a public function that only the owner or the administrator may call.
CREATE OR REPLACE FUNCTION tasks_internal.begin_administration(args jsonb, known text[], action text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT tasks_internal.caller_is_administrator() THEN
        PERFORM tasks_internal.refuse('forbidden', 'only the owner ' || action,
            hint => 'Set TASKS_DSN to the connection string of the owner, or of the role that applied the schema.');
    END IF;
    PERFORM tasks_internal.check_keys(args, known), tasks_internal.require_read_committed();
END $$;

-- Returns the caller's profile, and whether it is an orchestrator. With `expect` it refuses any other profile. Clients
-- put it in the FROM clause of a call, so that a wrong DSN is caught in the same round trip.
CREATE OR REPLACE FUNCTION tasks.whoami(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{expect}');
BEGIN
    IF lower(args ->> 'expect') <> request.profile THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('this connection belongs to the agent %s, not to %s',
                request.profile, tasks_internal.quoted(args ->> 'expect')),
            hint => format('Set AGENT_NAME=%s, or set TASKS_DSN to your own connection string.', request.profile));
    END IF;
    RETURN jsonb_build_object('profile', request.profile, 'orchestrator', request.is_orchestrator);
END $$;

-- A team that doesn't exist answers as one that the caller is not in.
CREATE OR REPLACE FUNCTION tasks_internal.require_member(team text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF '#' || team <> ALL (tasks_internal.caller_names()) THEN
        PERFORM tasks_internal.refuse('forbidden', format('you are not in a team called %s', team),
            hint => format('The owner adds you with `task-db team add %s %s`.', team, (tasks_internal.caller()).name));
    END IF;
END $$;

-- What "team" means as a scope when no team is named. Teams that `share` made don't count.
CREATE OR REPLACE FUNCTION tasks_internal.only_team() RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    teams constant text[] := ARRAY(
        SELECT substr(name, 2) FROM unnest(tasks_internal.caller_names()) name
        WHERE name LIKE '#%' AND name <> ALL (tasks_internal.sharing_teams(unasked => false)) ORDER BY name);
BEGIN
    IF cardinality(teams) <> 1 THEN
        PERFORM tasks_internal.refuse('invalid', 'a team task needs a team', hint => CASE teams
            WHEN '{}' THEN 'You are in none. The owner adds you with `task-db team add TEAM AGENT`.'
            ELSE format('Name one with --team: %s.', array_to_string(teams, ', ')) END);
    END IF;
    RETURN teams[1];
END $$;
