-- Signing in to the console. A session is a token, so it is listed and revoked like any other.
--
-- A link stands for one session, which is made with it. Opening the link doesn't use it up and makes no new token, so
-- a preview or a second click does no harm. The link ends after a quarter of an hour, or with its session.

CREATE OR REPLACE FUNCTION tasks_internal.add_sign_in(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ends_at constant timestamptz := tasks_internal.now() + interval '15 minutes';
    maker tasks_internal.tokens;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{hash,salt,session,made_by}', 'makes sign-in links');
    DELETE FROM tasks_internal.sign_in_links WHERE expires_at <= tasks_internal.now();
    DELETE FROM tasks_internal.tokens WHERE expires_at <= tasks_internal.now();
    SELECT * INTO maker FROM tasks_internal.tokens WHERE hash = args ->> 'made_by' FOR KEY SHARE;
    IF NOT FOUND AND args ->> 'made_by' IS NOT NULL THEN
        PERFORM tasks_internal.refuse('forbidden', 'that token is unknown, expired or revoked', hint => 'Sign in again.');
    END IF;
    -- Signing out on the laptop leaves the phone signed in. Revoking the token that the laptop was given ends both.
    INSERT INTO tasks_internal.tokens (hash, profile, label, created_at, expires_at, parent)
    VALUES (tasks_internal.hex_arg(args, 'session', 64), coalesce(maker.profile, 'owner'), 'console link',
        tasks_internal.now(), least(ends_at, maker.expires_at),
        CASE WHEN maker.label = 'console sign-in' THEN maker.parent ELSE maker.hash END);
    INSERT INTO tasks_internal.sign_in_links VALUES (tasks_internal.hex_arg(args, 'hash', 64),
        tasks_internal.hex_arg(args, 'session', 64), tasks_internal.hex_arg(args, 'salt', 32), maker.hash, ends_at);
    RETURN jsonb_build_object('expires_at', ends_at, 'console', (SELECT console_url FROM tasks_internal.store));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.open_sign_in(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    link tasks_internal.sign_in_links;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{hash}', 'serves HTTP');
    SELECT l.* INTO link FROM tasks_internal.sign_in_links l JOIN tasks_internal.tokens t ON t.hash = l.session
    WHERE l.hash = args ->> 'hash' AND least(l.expires_at, t.expires_at) > tasks_internal.now();
    IF NOT FOUND THEN
        RETURN 'null';
    END IF;
    UPDATE tasks_internal.tokens t SET label = 'console sign-in', expires_at = least(
        created_at + interval '30 days', (SELECT expires_at FROM tasks_internal.tokens WHERE hash = t.parent))
    WHERE hash = link.session;
    RETURN jsonb_build_object('salt', link.salt);
END $$;

-- Registers the hashes of a sign-in link's code and of its session: the owner's, or that of the token `made_by`.
CREATE OR REPLACE FUNCTION tasks.sign_in_add(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.add_sign_in(args) $$;

-- Makes a link's session last 30 days, and returns the salt that gives its token. Null if the link has ended.
CREATE OR REPLACE FUNCTION tasks.sign_in_open(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.open_sign_in(args) $$;
