-- An order's events, read as a session of MACP's Task Mode.

-- NULL for an event that is no message of that protocol.
CREATE OR REPLACE FUNCTION tasks_internal.message_type_of(event tasks.task_events) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN event.kind = 'created' THEN 'TaskRequest'
        WHEN event.kind = 'declined' THEN 'TaskReject'
        WHEN event.kind = 'progress' THEN 'TaskUpdate'
        WHEN event.to_status = 'in_progress' THEN 'TaskAccept'
        WHEN event.to_status = 'review' AND event.detail ->> 'outcome' = 'failed' THEN 'TaskFail'
        WHEN event.to_status = 'review' THEN 'TaskComplete'
        WHEN event.from_status = 'review' AND event.to_status <> 'pending' THEN 'Commitment' END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.message_payload_of(event tasks.task_events) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    terms jsonb;
    attempt tasks.task_attempts;
BEGIN
    CASE tasks_internal.message_type_of(event)
    WHEN 'TaskRequest' THEN
        terms := (tasks_internal.order_of(event.task_id)).terms;
        RETURN jsonb_build_object('title', terms -> 'content', 'instructions', terms -> 'description',
            'deadline', terms -> 'deadline', 'requested_assignee', event.detail -> 'assignee');
    WHEN 'TaskUpdate' THEN
        RETURN event.detail || jsonb_build_object('assignee', event.actor);
    WHEN 'TaskComplete' THEN
        attempt := tasks_internal.attempt_of(event.task_id, event.attempt);
        RETURN jsonb_build_object('assignee', event.actor, 'summary', attempt.summary, 'output', attempt.output);
    WHEN 'TaskFail' THEN
        RETURN jsonb_build_object('assignee', event.actor, 'error_code', event.detail -> 'code',
            'reason', event.reason, 'retryable', event.detail -> 'retryable');
    WHEN 'Commitment' THEN
        RETURN jsonb_build_object('action', 'task.' || event.to_status,
            'outcome_positive', event.to_status = 'completed', 'reason', event.reason, 'by', event.actor);
    ELSE
        RETURN jsonb_build_object('assignee', event.actor, 'reason', event.reason);
    END CASE;
END $$;

-- The order's record after one more event.
CREATE OR REPLACE FUNCTION tasks_internal.record_after(so_far jsonb, event tasks.task_events, payload jsonb)
RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    SELECT so_far || CASE tasks_internal.message_type_of(event)
        WHEN 'TaskRequest' THEN payload || '{"status": "requested", "assignee": null, "progress": 0}'
        WHEN 'TaskAccept' THEN jsonb_build_object('status', 'accepted', 'assignee', event.actor)
        WHEN 'TaskUpdate' THEN jsonb_strip_nulls(
            jsonb_build_object('status', 'in_progress', 'progress', payload -> 'progress'))
        WHEN 'TaskComplete' THEN '{"status": "completed", "progress": 1}'
        WHEN 'TaskFail' THEN '{"status": "failed"}'
        ELSE CASE
            WHEN event.to_status = 'pending' THEN '{"status": "requested", "assignee": null, "progress": 0}'
            WHEN (event.from_status, event.to_status) = ('pending', 'failed') THEN '{"status": "rejected"}'
            WHEN (event.from_status, event.to_status) = ('in_progress', 'failed') THEN '{"status": "failed"}'
            ELSE '{}' END::jsonb END
$$;

-- Returns an order's history as a session of MACP's Task Mode.
CREATE OR REPLACE FUNCTION tasks.order_projection(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id}');
    task constant tasks.tasks := tasks_internal.read_named_order(args);
    event tasks.task_events;
    payload jsonb;
    so_far jsonb := '{}';
    state text := 'Open';
    messages jsonb[] := '{}';
    transcript jsonb;
    payloads constant jsonpath := '$[*] ? (@.message_type == $type).payload';
BEGIN
    FOR event IN SELECT * FROM tasks.task_events WHERE task_id = task.id ORDER BY id LOOP
        payload := tasks_internal.message_payload_of(event) || jsonb_build_object('task_id', task.id);
        so_far := tasks_internal.record_after(so_far, event, payload);
        state := CASE WHEN tasks_internal.message_type_of(event) = 'Commitment' THEN 'Resolved'
            WHEN event.to_status = ANY (tasks_internal.end_statuses()) THEN initcap(event.to_status)
            WHEN event.kind = 'suspended' THEN 'Suspended' WHEN event.kind = 'resumed' THEN 'Open' ELSE state END;
        IF tasks_internal.message_type_of(event) IS NOT NULL THEN
            messages := messages || jsonb_build_object('message_type', tasks_internal.message_type_of(event),
                'sender', event.actor, 'payload', payload, 'created_at', event.created_at);
        END IF;
    END LOOP;
    transcript := to_jsonb(messages);
    RETURN jsonb_build_object(
        'state', state,
        'phase', CASE WHEN state = 'Resolved' THEN 'Committed'
            WHEN so_far ->> 'status' IN ('requested', 'rejected') THEN 'Requested'
            WHEN so_far ->> 'status' IN ('accepted', 'in_progress') THEN 'InProgress'
            ELSE initcap(so_far ->> 'status') END,
        'tasks', jsonb_build_object(task.id, so_far),
        'updates', jsonb_path_query_array(transcript, payloads, '{"type": "TaskUpdate"}'),
        'completions', jsonb_path_query_array(transcript, payloads, '{"type": "TaskComplete"}'),
        'failures', jsonb_path_query_array(transcript, payloads, '{"type": "TaskFail"}'),
        'commitment', jsonb_path_query_first(transcript, payloads, '{"type": "Commitment"}'),
        'transcript', transcript);
END $$;
