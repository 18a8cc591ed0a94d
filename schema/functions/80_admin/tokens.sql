-- Bearer tokens for the HTTP server. The client makes a token, and the store sees only its hash.

CREATE OR REPLACE FUNCTION tasks_internal.token_json(token tasks_internal.tokens) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(token) - '{hash,parent}'::text[] || jsonb_build_object('id', left(token.hash, 12)) $$;

CREATE OR REPLACE FUNCTION tasks_internal.add_token(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    token tasks_internal.tokens;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{name,hash,label,expires_in}', 'manages tokens'),
        tasks_internal.required_text_arg(args, 'name', 40);
    DELETE FROM tasks_internal.tokens WHERE expires_at <= tasks_internal.now();
    INSERT INTO tasks_internal.tokens VALUES (tasks_internal.hex_arg(args, 'hash', 64),
        (tasks_internal.find_agent(tasks_internal.profile_arg(args, 'name'))).name,
        tasks_internal.text_arg(args, 'label', 200), tasks_internal.now(),
        tasks_internal.now() + tasks_internal.seconds_arg(args, 'expires_in', 2000000000) * interval '1s')
    RETURNING * INTO token;
    RETURN tasks_internal.token_json(token);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.list_tokens(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_administration(args, '{}', 'manages tokens');
    SELECT tasks_internal.whole_list(jsonb_agg(tasks_internal.token_json(t) ORDER BY created_at))
    FROM tasks_internal.tokens t WHERE (expires_at <= tasks_internal.now()) IS NOT TRUE;
$$;

-- One token by its id, or all of an agent's by its name. Returns those that it revoked.
CREATE OR REPLACE FUNCTION tasks_internal.revoke_tokens(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    revoked jsonb;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{id}', 'manages tokens');
    WITH gone AS (
        DELETE FROM tasks_internal.tokens t
        WHERE lower(tasks_internal.required_text_arg(args, 'id', 64)) IN (left(hash, 12), profile) RETURNING t)
    SELECT jsonb_agg(tasks_internal.token_json(t)) INTO revoked FROM gone;
    IF revoked IS NULL THEN
        PERFORM tasks_internal.refuse('not_found', 'no token has that id or agent',
            hint => '`task-db token list` shows them.');
    END IF;
    RETURN tasks_internal.whole_list(revoked);
END $$;

-- The agent of a token that is in force, or null.
CREATE OR REPLACE FUNCTION tasks_internal.agent_of_token(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_administration(args, '{hash}', 'serves HTTP');
    SELECT coalesce((
        SELECT tasks_internal.agent_json(p) || jsonb_build_object('label', label)
        FROM tasks_internal.tokens JOIN tasks_internal.profiles p ON name = profile
        WHERE hash = args ->> 'hash' AND removed_at IS NULL
            AND (expires_at <= tasks_internal.now()) IS NOT TRUE), 'null');
$$;

-- Where the console was last served, which is where tasks' links point.
CREATE OR REPLACE FUNCTION tasks_internal.set_console_url(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{url}', 'serves HTTP');
    IF tasks_internal.required_text_arg(args, 'url', 300) !~ '^https?://[][a-zA-Z0-9._:-]+/?$' THEN
        PERFORM tasks_internal.refuse('invalid', 'the console''s address is a scheme and a host, with no path',
            hint => 'Write it as https://tasks.example.com.');
    END IF;
    UPDATE tasks_internal.store SET console_url = rtrim(args ->> 'url', '/');
    RETURN jsonb_build_object('url', rtrim(args ->> 'url', '/'));
END $$;

-- Registers the hash of a bearer token for an agent.
CREATE OR REPLACE FUNCTION tasks.token_add(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.add_token(args) $$;

-- Lists the tokens that have not expired.
CREATE OR REPLACE FUNCTION tasks.token_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.list_tokens(args) $$;

-- Revokes one token by its id, or all of an agent's by its name.
CREATE OR REPLACE FUNCTION tasks.token_revoke(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.revoke_tokens(args) $$;

-- Returns the agent that a token's hash belongs to, or null.
CREATE OR REPLACE FUNCTION tasks.token_agent(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.agent_of_token(args) $$;

-- Sets the console's address, which the links to tasks point to.
CREATE OR REPLACE FUNCTION tasks.console_register(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.set_console_url(args) $$;
