-- An idempotency key makes a write safe to repeat after its reply was lost. Keys are each profile's own.
--
-- A call reserves its key before it locks a task, so a repeat that overtakes it waits, and then finds the key taken. A
-- refused call rolls its key back. The key that added a task lasts as long as the task. Any other lasts a day, and
-- keeps an *outcome*: the ids by which a repeat finds what the first call stored.

-- A hash that tells a repeat of a request from a different one. It leaves out what may differ between tries: the
-- session, whether it waits, the working folder's repository, and the type's latest version. A date that the client
-- worked out from "in 2 hours" differs too, so the client sends those words in `as_typed`, which count in its place.
CREATE OR REPLACE FUNCTION tasks_internal.request_digest(args jsonb) RETURNS bytea
LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(coalesce(jsonb_object_agg(key, value), '{}')::text, 'UTF8'))
    FROM jsonb_each(args - '{session,no_notify,wait,default_repo,type_version,as_typed,checkout}'::text[]
        || coalesce(tasks_internal.object_arg(args, 'as_typed'), '{}'))
    WHERE value <> 'null'
$$;

-- Reserves the key in `args`, and returns NULL. If the same request has it already, returns that one's row.
CREATE OR REPLACE FUNCTION tasks_internal.reserve_key(caller text, args jsonb, new_task uuid)
RETURNS tasks_internal.idempotency_keys LANGUAGE plpgsql AS $$
DECLARE
    wanted constant text := tasks_internal.required_text_arg(args, 'idempotency_key', 200);
    digest constant bytea := tasks_internal.request_digest(args);
    earlier tasks_internal.idempotency_keys;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    -- A sweep may delete the row between the two statements.
    LOOP
        INSERT INTO tasks_internal.idempotency_keys (profile, key, task_id, request_digest, expires_at)
        VALUES (caller, wanted, new_task, digest,
            CASE WHEN new_task IS NULL THEN tasks_internal.now() + interval '1 day' END)
        ON CONFLICT (profile, key) DO NOTHING;
        IF FOUND THEN
            RETURN NULL;
        END IF;
        SELECT * INTO earlier FROM tasks_internal.idempotency_keys WHERE profile = caller AND key = wanted;
        EXIT WHEN FOUND;
    END LOOP;
    -- A client of release 0.1.0 sends no `as_typed`, so its key was stored with the dates.
    IF earlier.request_digest NOT IN (digest, tasks_internal.request_digest(args - 'as_typed')) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('the idempotency key %s %s another request', tasks_internal.quoted(wanted),
                coalesce('made task ' || tasks_internal.short_id(earlier.task_id) || ', from', 'was used for')),
            hint => 'Repeat that request exactly, or use a new key.');
    END IF;
    RETURN earlier;
END $$;

-- The task that this key has already made, or NULL once it is reserved for `new_id`.
CREATE OR REPLACE FUNCTION tasks_internal.earlier_with_key(request tasks_internal.request, args jsonb, new_id uuid)
RETURNS uuid LANGUAGE sql AS $$ SELECT (tasks_internal.reserve_key(request.profile, args, new_id)).task_id $$;

-- The outcome of the call that this one repeats. NULL for a first call, which must end with `keep_outcome`. PostgreSQL
-- inlines this, so a call with no key reads nothing.
CREATE OR REPLACE FUNCTION tasks_internal.earlier_outcome(caller text, operation text, args jsonb)
RETURNS jsonb LANGUAGE sql AS $$
    SELECT CASE WHEN args ->> 'idempotency_key' IS NOT NULL
        THEN (tasks_internal.reserve_key(caller, args || jsonb_build_object('operation', operation), NULL)).outcome END
$$;

-- Records the outcome under the call's key, if it has one. NULL says that it stored nothing, and frees the key.
CREATE OR REPLACE FUNCTION tasks_internal.keep_outcome(caller text, args jsonb, outcome jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wanted constant text := CASE WHEN args ->> 'idempotency_key' IS NOT NULL
        THEN tasks_internal.required_text_arg(args, 'idempotency_key', 200) END;
BEGIN
    IF wanted IS NULL THEN
        RETURN;
    ELSIF outcome IS NULL THEN
        DELETE FROM tasks_internal.idempotency_keys WHERE profile = caller AND key = wanted;
    ELSE
        UPDATE tasks_internal.idempotency_keys SET outcome = keep_outcome.outcome
        WHERE profile = caller AND key = wanted;
    END IF;
END $$;

-- For the sweep.
CREATE OR REPLACE FUNCTION tasks_internal.remove_expired_keys() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
BEGIN
    DELETE FROM tasks_internal.idempotency_keys WHERE (profile, key) IN (
        SELECT profile, key FROM tasks_internal.idempotency_keys WHERE expires_at <= moment FOR UPDATE SKIP LOCKED);
END $$;
