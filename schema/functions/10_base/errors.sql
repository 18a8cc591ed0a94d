-- Every refusal has one of our SQLSTATEs, a one-line message, and a hint that names the fix.

CREATE OR REPLACE FUNCTION tasks_internal.refuse(code text, message text, hint text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING
        ERRCODE = CASE code
            WHEN 'invalid' THEN 'TD001'
            WHEN 'not_found' THEN 'TD002'
            WHEN 'forbidden' THEN 'TD003'
            WHEN 'conflict' THEN 'TD004'
            WHEN 'lease_lost' THEN 'TD005'
            WHEN 'too_large' THEN 'TD006'
            WHEN 'unavailable' THEN 'TD007'
        END,
        MESSAGE = message,
        HINT = hint;
END $$;

-- Raises a caught refusal again, naming the part of the input that caused it, as in "entry 3: content is empty".
CREATE OR REPLACE FUNCTION tasks_internal.refuse_part(part text, state text, message text, hint text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = state, MESSAGE = format('%s: %s', part, message), HINT = hint;
END $$;

-- One line of at most max_length characters.
CREATE OR REPLACE FUNCTION tasks_internal.clip(value text, max_length integer) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT translate(left(value, max_length - 1), E'\n\r\t', '   ')
        || CASE WHEN length(left(value, max_length)) = max_length THEN '…' ELSE '' END
$$;

-- Of a long text both ends are kept: a cause or an aim comes first, and a verdict or the next step last.
CREATE OR REPLACE FUNCTION tasks_internal.both_ends(value text, max_length integer) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN length(value) > max_length
        THEN left(value, max_length / 2) || '…' || right(value, (max_length - 1) / 2) ELSE value END
$$;

-- A caller's text as a message may repeat it: short, and with control characters escaped.
CREATE OR REPLACE FUNCTION tasks_internal.quoted(value text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT coalesce(to_json(tasks_internal.clip(value, 60))::text, 'null') $$;

CREATE OR REPLACE FUNCTION tasks_internal.short_id(id uuid) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT left(id::text, 8) $$;

-- The name of one of our SQLSTATEs, such as "conflict" for TD004.
CREATE OR REPLACE FUNCTION tasks_internal.code_of(state text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT ('{invalid,not_found,forbidden,conflict,lease_lost,too_large,unavailable}'::text[])[right(state, 1)::integer]
$$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_rewrite() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    -- Retention says so with a setting, because switching the trigger off would make every writer wait. Anybody can
    -- set that, but only the schema's owner has the right to delete.
    IF TG_OP = 'DELETE' AND TG_TABLE_NAME IN ('task_events', 'task_notes')
        AND current_setting('taskdb.retention', true) = 'removing'
    THEN
        RETURN NULL;
    END IF;
    PERFORM tasks_internal.refuse('forbidden', format('%s is append-only', TG_TABLE_NAME),
        hint => 'Add a new row instead.');
END $$;
