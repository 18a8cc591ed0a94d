-- An idempotency key makes adding a task safe to repeat. Keys are each profile's own.

-- A hash that tells a repeat of a request from a different one. It leaves out what may differ between tries: the
-- session, the working folder's repository, and the type's latest version. A date that the client worked out from
-- "in 2 hours" differs too, so the client sends those words in `as_typed`, and they count in its place.
CREATE OR REPLACE FUNCTION tasks_internal.request_digest(args jsonb) RETURNS bytea
LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(coalesce(jsonb_object_agg(key, value), '{}')::text, 'UTF8'))
    FROM jsonb_each(args - '{session,no_notify,default_repo,type_version,as_typed}'::text[]
        || coalesce(tasks_internal.object_arg(args, 'as_typed'), '{}'))
    WHERE value <> 'null'
$$;

-- The task that this key has already made, or NULL once it is reserved for `new_id`.
CREATE OR REPLACE FUNCTION tasks_internal.earlier_with_key(request tasks_internal.request, args jsonb, new_id uuid)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    wanted constant text := tasks_internal.required_text_arg(args, 'idempotency_key', 200);
    digest constant bytea := tasks_internal.request_digest(args);
    earlier tasks_internal.idempotency_keys;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    INSERT INTO tasks_internal.idempotency_keys VALUES (request.profile, wanted, new_id, digest)
    ON CONFLICT (profile, key) DO NOTHING;
    IF FOUND THEN
        RETURN NULL;
    END IF;
    SELECT * INTO STRICT earlier FROM tasks_internal.idempotency_keys WHERE profile = request.profile AND key = wanted;
    -- A client of release 0.1.0 sends no `as_typed`, so its key was stored with the dates.
    IF earlier.request_digest NOT IN (digest, tasks_internal.request_digest(args - 'as_typed')) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('the idempotency key %s made task %s, from another request',
                tasks_internal.quoted(wanted), tasks_internal.short_id(earlier.task_id)),
            hint => 'Repeat that request exactly, or use a new key.');
    END IF;
    RETURN earlier.task_id;
END $$;
