-- Carrying a secret to the server without logging it. PostgreSQL may log a statement with its parameters, and shows it in
-- pg_stat_activity, but it never logs a result. So the client first fetches a one-time pad, and then sends the secret
-- XOR that pad. The pad is deleted when it is used.

-- In bytes. Every pad is this long, so a log doesn't show the secret's length either.
CREATE OR REPLACE FUNCTION tasks_internal.longest_secret() RETURNS integer LANGUAGE sql IMMUTABLE AS $$ SELECT 16384 $$;

CREATE OR REPLACE FUNCTION tasks_internal.begin_redaction(args jsonb, known text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF tasks_internal.begin_operation(args, known) <> 'owner' THEN
        PERFORM tasks_internal.refuse('forbidden', 'only the owner redacts a secret',
            hint => 'Tell the owner, who runs `AGENT_NAME=owner task-db redact -`.');
    END IF;
    PERFORM tasks_internal.require_read_committed();
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.new_pad(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    made tasks_internal.redaction_pads;
BEGIN
    PERFORM tasks_internal.begin_redaction(args, '{}');
    INSERT INTO tasks_internal.redaction_pads
    SELECT gen_random_uuid(), string_agg(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), '')
    FROM generate_series(1, tasks_internal.longest_secret() / 32)
    RETURNING * INTO made;
    RETURN jsonb_build_object('id', made.id, 'pad', encode(made.pad, 'hex'));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.secret_arg(args jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    used bytea;
BEGIN
    IF args ->> 'pad_id' IS NULL THEN
        RETURN tasks_internal.text_arg(args, 'secret', 100000);
    END IF;
    DELETE FROM tasks_internal.redaction_pads WHERE id = tasks_internal.uuid_or_null(args ->> 'pad_id')
    RETURNING pad INTO used;
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('conflict', 'that pad is gone: it was used, or another redaction ended meanwhile',
            hint => 'Nothing was changed. Try again.');
    END IF;
    -- Only bit strings have XOR. In binary form they start with four bytes of length.
    RETURN convert_from(substr(varbit_send(('x' || encode(used, 'hex'))::varbit
        # ('x' || tasks_internal.hex_arg(args, 'padded', 2 * length(used)))::varbit), 5), 'UTF8');
END $$;

-- A refused call leaves its pad behind, and with the server's log that would give its secret away.
CREATE OR REPLACE FUNCTION tasks_internal.remove_pads() RETURNS void
LANGUAGE sql AS $$
    DELETE FROM tasks_internal.redaction_pads
    WHERE id IN (SELECT id FROM tasks_internal.redaction_pads FOR UPDATE SKIP LOCKED)
$$;

-- Returns a one-time `pad`, in hex, and its `id`, with which `store_redact` takes a secret that no log can show.
CREATE OR REPLACE FUNCTION tasks.redaction_pad(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.new_pad(args) $$;
