-- What an attempt says while it runs. Messages are numbered under their task's lock, so a reader's
-- cursor misses none.

CREATE OR REPLACE FUNCTION tasks_internal.message_payload(task tasks.tasks, message jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    payload jsonb := coalesce(tasks_internal.object_arg(message, 'payload'), '{}');
BEGIN
    PERFORM tasks_internal.check_keys(message, '{kind,text,payload}');
    IF message ->> 'text' IS NOT NULL THEN
        payload :=
            payload || jsonb_build_object('text', coalesce(tasks_internal.text_arg(message, 'text', 100000), ''));
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_json('messages', payload - 'text');
        IF payload ->> 'text' IS NOT NULL THEN
            payload := payload || jsonb_build_object('text', tasks_internal.shareable(task, payload ->> 'text'));
        END IF;
    END IF;
    RETURN payload;
END $$;

-- Zero if the task has no messages.
CREATE OR REPLACE FUNCTION tasks_internal.last_message_number(task uuid) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT seq FROM tasks.task_messages WHERE task_id = task ORDER BY seq DESC LIMIT 1), 0);
END $$;

-- Returns the number of the last message.
CREATE OR REPLACE FUNCTION tasks_internal.add_messages(task tasks.tasks, attempt_number integer, messages jsonb[])
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    latest constant integer := tasks_internal.last_message_number(task.id);
BEGIN
    INSERT INTO tasks.task_messages
    SELECT task.id, latest + place, attempt_number,
        coalesce(tasks_internal.choice_arg(message, 'kind',
            '{text_delta,tool_call_start,tool_call_end,turn_end,error,info}'),
            'info'),
        tasks_internal.message_payload(task, message), tasks_internal.now()
    FROM unnest(messages) WITH ORDINALITY given (message, place);
    RETURN latest + cardinality(messages);
END $$;

-- Appends messages to the log of the caller's attempt.
CREATE OR REPLACE FUNCTION tasks.message_add(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,messages,session,idempotency_key}');
    earlier constant jsonb := tasks_internal.earlier_outcome(request.profile, 'messages', args);
    messages constant jsonb[] := tasks_internal.objects_arg(args, 'messages', 1000);
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    attempt tasks.task_attempts;
    added jsonb;
BEGIN
    IF earlier IS NOT NULL THEN
        RETURN earlier;
    END IF;
    attempt := tasks_internal.own_attempt(request, task);
    PERFORM tasks_internal.require_last_word(task, attempt), tasks_internal.renew_by_writing(request, task);
    added := jsonb_build_object('task_id', task.id, 'attempt', attempt.number,
        'seq', tasks_internal.add_messages(task, attempt.number, messages));
    PERFORM tasks_internal.keep_outcome(request.profile, args, added);
    RETURN added;
END $$;

-- The number at which this attempt's messages begin, or else a later attempt's, or `latest` + 1. Only the latest attempt
-- may write, so each attempt's messages stand together, and halving finds them with no index of their own.
CREATE OR REPLACE FUNCTION tasks_internal.first_message_number(task uuid, wanted integer, latest integer) RETURNS integer
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    low integer := 1;
    high integer := latest + 1;
    middle integer;
BEGIN
    WHILE low < high LOOP
        middle := low + (high - low) / 2;
        IF (SELECT attempt FROM tasks.task_messages WHERE task_id = task AND seq <= middle ORDER BY seq DESC LIMIT 1) >= wanted
        THEN
            high := middle;
        ELSE
            low := middle + 1;
        END IF;
    END LOOP;
    RETURN low;
END $$;

-- Lists the messages of a task's attempts, oldest first, with the task's status. The status is read before the
-- messages, so a follower that sees the task end has every message that led to it. `last` gives the last page,
-- and `before` leaves out the message with that `seq` and all later ones.
CREATE OR REPLACE FUNCTION tasks.message_list(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET enable_bitmapscan = off AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,limit,after,all,last,before}');
    task constant tasks.tasks := tasks_internal.up_to_date(tasks_internal.find_task(args ->> 'id'));
    size constant bigint := tasks_internal.page_size(args);
    latest constant integer := tasks_internal.last_message_number(task.id);
    low constant integer := CASE WHEN request.attempt IS NULL THEN 1
        ELSE tasks_internal.first_message_number(task.id, request.attempt, latest) END;
    beyond constant integer := CASE WHEN request.attempt IS NULL THEN latest + 1
        ELSE tasks_internal.first_message_number(task.id, request.attempt + 1, latest) END;
    before constant integer := least(tasks_internal.integer_arg(args, 'before', 1, 2000000000), beyond);
    after constant bigint := greatest(low - 1, coalesce(tasks_internal.number_cursor(args),
        CASE WHEN tasks_internal.flag_arg(args, 'last') THEN (
            SELECT seq FROM tasks.task_messages WHERE task_id = task.id AND seq >= low AND seq < before
            ORDER BY seq DESC OFFSET size LIMIT 1) END));
    messages constant tasks.task_messages[] := ARRAY(
        SELECT m FROM tasks.task_messages m
        WHERE task_id = task.id AND seq > after AND seq < before ORDER BY seq LIMIT size + 1);
BEGIN
    RETURN jsonb_build_object('status', task.status) || tasks_internal.page(to_jsonb(messages[:size]),
        CASE WHEN request.attempt IS NULL THEN latest ELSE coalesce((
            SELECT seq - low + 1 FROM tasks.task_messages WHERE task_id = task.id AND seq >= low AND seq < beyond
            ORDER BY seq DESC LIMIT 1), 0) END,
        CASE WHEN cardinality(messages) > size THEN messages[size].seq::text END);
END $$;
