-- The event trail. Each change writes its event in its own transaction.

-- Not SECURITY DEFINER, and so not public: no profile can call it.
CREATE OR REPLACE FUNCTION tasks.task_log_event(
    request tasks_internal.request, task_id uuid, kind text,
    from_status text DEFAULT NULL, to_status text DEFAULT NULL, changes jsonb DEFAULT NULL,
    attempt integer DEFAULT NULL, detail jsonb DEFAULT NULL
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tasks.task_events
        (task_id, kind, actor, session, from_status, to_status, changes, reason, no_notify, created_at, attempt, detail)
    VALUES (task_id, kind, request.profile, request.session, from_status, to_status, changes,
        request.reason, request.no_notify, tasks_internal.now(), attempt, detail);
END $$;

CREATE OR REPLACE TRIGGER append_only
BEFORE DELETE OR TRUNCATE
    OR UPDATE OF task_id, id, kind, actor, session, from_status, to_status, changes, reason, no_notify, created_at,
        attempt, detail
ON tasks.task_events FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();

CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE
ON tasks.task_notes FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();

-- The other end of the link that an event added or removed, whose id is the only text in its `changes`. Row security
-- runs this, so like `is_visible` it has a RETURN body.
CREATE OR REPLACE FUNCTION tasks_internal.other_end_in(changes jsonb) RETURNS uuid
LANGUAGE sql IMMUTABLE
RETURN (jsonb_path_query_first(changes, '$.*.* ? (@.type() == "string")') #>> '{}')::uuid;

CREATE OR REPLACE FUNCTION tasks_internal.event_json(event tasks.task_events) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(event) - '{position,no_notify}'::text[] $$;
