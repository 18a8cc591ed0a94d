-- Messages from a bus become untrusted tasks, one for each correlation id, and a result completes its task.

-- "EXEC", "exec: detail" and "EXEC detail" are all EXEC; "Issues with the build" is not ISSUES.
CREATE OR REPLACE FUNCTION tasks_internal.subject_class(subject text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN subject ~* '^\s*task\s*:' THEN 'TASK_REQUEST' ELSE (
        SELECT word FROM unnest('{EXEC,UPDATE_REQUEST,TASK_REQUEST,PROPOSAL,ISSUES,IMPROVEMENTS,
            EXEC_RESULT,UPDATE_RESULT}'::text[]) word
        WHERE word = upper(substring(subject FROM '^\s*(\w+)\s*(?::|$)'))
            OR word = substring(subject FROM '^\s*(\w+)\s')) END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.complete_from_result(
    request tasks_internal.request, correlation text, body text
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
BEGIN
    task.created_by := request.profile;
    task.correlation_id := correlation;
    task := tasks_internal.same_message(task);
    IF task.id IS NULL THEN
        RETURN jsonb_build_object('outcome', 'skipped', 'reason', 'no inbox task has this correlation id');
    END IF;
    task := tasks_internal.lock_task(task.id);
    IF task.status = ANY (tasks_internal.end_statuses()) THEN
        RETURN jsonb_build_object('outcome', 'skipped', 'id', task.id,
            'reason', format('its task is already %s', task.status));
    END IF;
    IF body IS NOT NULL THEN
        PERFORM tasks_internal.add_note(request, task, body);
    END IF;
    PERFORM tasks_internal.move_task(request, task, 'completed');
    RETURN jsonb_build_object('outcome', 'completed', 'id', task.id);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.receive_message(request tasks_internal.request, message jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    subject text := btrim(tasks_internal.text_arg(message, 'subject', 4000));
    class constant text := tasks_internal.subject_class(subject);
    correlation constant text := nullif(btrim(tasks_internal.text_arg(message, 'correlation_id', 200)), '');
    body text;
    task jsonb;
BEGIN
    IF class IS NULL OR correlation IS NULL THEN
        RETURN jsonb_build_object('outcome', 'skipped', 'reason', CASE
            WHEN jsonb_typeof(message) <> 'object' THEN 'it is not a JSON object'
            WHEN subject IS NULL THEN 'it has no subject'
            WHEN class IS NULL THEN format('the subject %s is not tracked', tasks_internal.quoted(subject))
            ELSE 'it has no correlation_id' END);
    END IF;
    request.reason := concat(class, ' from ' || tasks_internal.clip(message ->> 'from', 100));
    IF class LIKE '%\_RESULT' THEN
        -- Long output must not keep a task open.
        RETURN tasks_internal.complete_from_result(request, correlation, nullif(left(message ->> 'body', 100000), ''));
    END IF;
    body := tasks_internal.text_arg(jsonb_build_object('body', message ->> 'body'), 'body', 100000);

    -- A bare subject says nothing in a list, so the title borrows the start of the body.
    IF upper(rtrim(subject, ': ')) IN (class, 'TASK') AND body ~ '\S' THEN
        subject := format('%s: %s', rtrim(subject, ': '), tasks_internal.clip(substring(body FROM '\S[^\r\n]*'), 120));
    END IF;
    task := tasks_internal.create_task(request,
        jsonb_build_object('content', subject, 'description', body, 'source', 'inbox', 'correlation_id', correlation));
    -- The program that got such a message carries it out itself, so no agent must take it too.
    IF class IN ('EXEC', 'UPDATE_REQUEST') AND task -> 'existed' IS DISTINCT FROM 'true' THEN
        request.no_notify := true;
        PERFORM tasks_internal.move_task(request, tasks_internal.lock_task((task ->> 'id')::uuid), 'in_progress');
    END IF;
    RETURN jsonb_build_object('id', task -> 'id') || CASE task -> 'existed'
        WHEN 'true' THEN '{"outcome": "existed", "reason": "its task already existed"}'
            ELSE '{"outcome": "created"}' END::jsonb;
END $$;

-- Turns messages from a bus into untrusted tasks, and completes those whose result has arrived. Each message gets its
-- own outcome, in the order given, so a bad one doesn't cost the others.
CREATE OR REPLACE FUNCTION tasks.inbox_receive(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{messages,session,no_notify}');
    message jsonb;
    place bigint;
    outcomes jsonb[];
BEGIN
    IF jsonb_typeof(args -> 'messages') IS DISTINCT FROM 'array' THEN
        PERFORM tasks_internal.refuse('invalid', 'messages must be a list', hint => 'Pass a JSON array of messages.');
    END IF;
    -- Taken outside the loop: a lock that is taken inside a block is released when that block catches an error.
    PERFORM tasks_internal.lock_named('inbox ' || request.profile);
    outcomes := array_fill(NULL::jsonb, ARRAY[jsonb_array_length(args -> 'messages')]);
    -- Results go last, in case one overtook its request.
    FOR message, place IN
        SELECT * FROM jsonb_array_elements(args -> 'messages') WITH ORDINALITY given (body, n)
        ORDER BY tasks_internal.subject_class(body ->> 'subject') LIKE '%\_RESULT' IS TRUE, n
    LOOP
        BEGIN
            outcomes[place] := tasks_internal.receive_message(request, message);
        EXCEPTION WHEN SQLSTATE 'TD000' THEN
            outcomes[place] := jsonb_build_object('outcome', 'skipped', 'reason', SQLERRM);
        END;
    END LOOP;
    RETURN jsonb_build_object('items', outcomes);
END $$;
