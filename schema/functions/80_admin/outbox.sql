-- Notifications. A status change or a question queues a row in its own transaction, so neither exists without the
-- other. A notifier takes the turn, sends one message, and settles: a crash in between repeats that
-- message and loses none.
--
-- A change is queued once for each chat that wants it. The owner's notifier delivers all of its
-- chat's rows, and an agent's only that agent's own changes.

CREATE OR REPLACE FUNCTION tasks_internal.fill_outbox() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF EXISTS (SELECT FROM tasks_internal.subscriptions) THEN
        INSERT INTO tasks_internal.outbox (chat, event_id, task_id, actor, status, created_at)
        SELECT DISTINCT chat, id, task_id, actor, coalesce(to_status, 'question'), created_at
        FROM new_events JOIN tasks_internal.subscriptions ON profile IN ('owner', actor)
        WHERE (to_status IS NOT NULL OR kind = 'asked') AND NOT no_notify;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER fill_outbox AFTER INSERT ON tasks.task_events
REFERENCING NEW TABLE AS new_events FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.fill_outbox();

-- Whether a queued row is this operator's to deliver to this chat. An agent gets only its own changes, so it can't
-- read another's by naming their chat.
CREATE OR REPLACE FUNCTION tasks_internal.is_waiting_for(operator text, wanted_chat text, queued tasks_internal.outbox)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT queued.chat = wanted_chat AND queued.refused_at IS NULL AND operator IN ('owner', queued.actor)
$$;

-- Moves the notifications that wait for `old_chat` to `new_chat`, or drops them if that is NULL. An agent leaves alone
-- those that the owner's subscription also wants. Returns how many there were.
CREATE OR REPLACE FUNCTION tasks_internal.leave_chat(operator text, old_chat text, new_chat text) RETURNS bigint
LANGUAGE sql AS $$
    WITH taken AS (
        DELETE FROM tasks_internal.outbox o
        WHERE operator IN ('owner', actor) AND coalesce(chat = old_chat, operator = 'owner') AND (operator = 'owner'
            OR NOT EXISTS (SELECT FROM tasks_internal.subscriptions s WHERE profile = 'owner' AND s.chat = o.chat))
        RETURNING *),
    moved AS (
        INSERT INTO tasks_internal.outbox (chat, event_id, task_id, actor, status, created_at, alert)
        SELECT new_chat, event_id, task_id, actor, status, created_at, alert
        FROM taken WHERE new_chat IS NOT NULL ON CONFLICT DO NOTHING)
    SELECT count(*) FROM taken
$$;

-- Nothing is queued for a chat before it subscribes, so turning notifications on replays no history.
CREATE OR REPLACE FUNCTION tasks_internal.subscribe(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{chat,off}');
    old_chat constant text := (SELECT chat FROM tasks_internal.subscriptions WHERE profile = operator);
    -- Cut, not refused: this runs inside a write, which a wrong setting must not fail.
    new_chat constant text := left(args ->> 'chat', 100);
BEGIN
    IF args ? 'off' AND tasks_internal.flag_arg(args, 'off') THEN
        DELETE FROM tasks_internal.subscriptions WHERE operator IN ('owner', profile);
        RETURN jsonb_build_object('dropped',
            tasks_internal.leave_chat(operator, CASE WHEN operator <> 'owner' THEN old_chat END, NULL));
    ELSIF new_chat IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'chat is missing', hint => 'Pass the chat''s id, or "off": true.');
    ELSIF old_chat IS NULL THEN
        INSERT INTO tasks_internal.subscriptions (profile, chat) VALUES (operator, new_chat) ON CONFLICT DO NOTHING;
    ELSIF old_chat <> new_chat THEN
        UPDATE tasks_internal.subscriptions SET chat = new_chat, chat_moved_to = NULL, last_error = NULL
        WHERE operator IN ('owner', profile) AND chat = old_chat;
        PERFORM tasks_internal.leave_chat(operator, old_chat, new_chat);
    END IF;
    RETURN '{"dropped": 0}';
END $$;

-- A title as it may leave the store: only if the caller sees it, and with private details taken out.
CREATE OR REPLACE FUNCTION tasks_internal.outgoing_title(task tasks.tasks, names text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.clip(tasks_internal.outgoing_text(task.content), 300)
    WHERE names IS NULL OR tasks_internal.is_visible(task.viewers, names)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.take_turn(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{chat,mute,peek}');
    wanted constant text := tasks_internal.required_text_arg(args, 'chat', 100);
    muted constant text[] := ARRAY(
        SELECT tasks_internal.status_named(word) FROM unnest(tasks_internal.list_arg(args, 'mute', 20)) word);
    names constant text[] := CASE WHEN operator <> 'owner' THEN tasks_internal.caller_names() END;
    state tasks_internal.sending_turns;
    waiting bigint;
BEGIN
    IF array_position(muted, NULL) IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'TASKS_NOTIFY_MUTE has a word that is no status',
            hint => 'List statuses with commas, such as in_progress,paused.');
    END IF;
    SELECT count(*) INTO waiting FROM tasks_internal.outbox o
    WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND status <> ALL (muted);
    IF tasks_internal.flag_arg(args, 'peek') THEN
        RETURN jsonb_build_object('waiting', waiting);
    END IF;
    DELETE FROM tasks_internal.outbox o
    WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND status = ANY (muted);
    IF waiting = 0 THEN
        RETURN '{"waiting": 0}';
    END IF;

    PERFORM tasks_internal.require_read_committed();
    INSERT INTO tasks_internal.sending_turns (chat) VALUES (wanted) ON CONFLICT DO NOTHING;
    SELECT * INTO state FROM tasks_internal.sending_turns WHERE chat = wanted FOR UPDATE;
    IF state.busy_until > tasks_internal.now() THEN
        RETURN jsonb_build_object('waiting', waiting, 'sending', state.turn IS NOT NULL,
            'wait', greatest(extract(epoch FROM state.busy_until - tasks_internal.now()), 0));
    END IF;
    UPDATE tasks_internal.sending_turns
    SET turn = gen_random_uuid(), busy_until = tasks_internal.now() + interval '1 minute'
    WHERE chat = wanted RETURNING * INTO state;

    RETURN jsonb_build_object(
        'waiting', waiting,
        'turn', state.turn,
        'chat_moved_to',
            (SELECT chat_moved_to FROM tasks_internal.subscriptions WHERE profile = operator AND chat = wanted),
        'digest_since', (SELECT digest_sent_at FROM tasks_internal.subscriptions WHERE profile = operator),
        'items', ARRAY(
            SELECT jsonb_build_object('id', event_id, 'task_id', task_id, 'actor', actor, 'status', o.status,
                'title', coalesce(o.alert, tasks_internal.outgoing_title(task, names)),
                'proof', CASE WHEN o.status = 'completed' AND task.status = 'completed' THEN task.checked END,
                'prompt', CASE WHEN names IS NULL OR tasks_internal.is_visible(task.viewers, names)
                    THEN tasks_internal.prompt_of(o, task) END,
                'story', (SELECT tasks_internal.outgoing_title(s, names) FROM tasks_internal.all_tasks() s
                    WHERE id = task.parent_id))
            FROM (SELECT * FROM tasks_internal.outbox o
                  WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND status <> ALL (muted)
                  ORDER BY event_id LIMIT 2000) o
                LEFT JOIN LATERAL (SELECT * FROM tasks_internal.all_tasks() WHERE id = o.task_id OFFSET 0) task ON true
            ORDER BY event_id));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.settle_turn(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text :=
        tasks_internal.begin_operation(args, '{chat,turn,sent,refused,error,pause,chat_moved_to,message_id,text}');
    wanted constant text := tasks_internal.required_text_arg(args, 'chat', 100);
    problem constant text := tasks_internal.text_arg(args, 'error', 1000);
    sent constant text[] := tasks_internal.list_arg(args, 'sent', 2000);
    pause constant interval := least(tasks_internal.parse_duration(coalesce(args ->> 'pause', '0'), 'pause'), '1 day');
BEGIN
    INSERT INTO tasks_internal.question_messages
    SELECT coalesce((SELECT chat_moved_to FROM tasks_internal.subscriptions WHERE profile = operator), wanted),
        tasks_internal.text_arg(args, 'message_id', 20), o.task_id, (detail -> 'question')::bigint,
        CASE status WHEN 'review' THEN e.attempt END, tasks_internal.text_arg(args, 'text', 4096)
    FROM tasks_internal.outbox o JOIN tasks.task_events e ON (e.task_id, e.id) = (o.task_id, o.event_id)
    WHERE args ->> 'message_id' <> '' AND tasks_internal.is_waiting_for(operator, wanted, o)
        AND status IN ('question', 'review') AND event_id::text = ANY (sent)
    ON CONFLICT DO NOTHING;
    -- The next digest begins where this one was read, which was within this turn.
    UPDATE tasks_internal.subscriptions SET digest_has_buttons = args ->> 'text' IS NOT NULL, digest_sent_at = coalesce(
        (SELECT busy_until - interval '1 minute' FROM tasks_internal.sending_turns
         WHERE chat = wanted AND turn::text = args ->> 'turn'), digest_sent_at)
    WHERE profile = operator AND EXISTS (SELECT FROM tasks_internal.outbox o
        WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND status = 'digest' AND event_id::text = ANY (sent));
    -- What was sent counts even if the turn has lapsed meanwhile.
    DELETE FROM tasks_internal.outbox o
    WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND event_id::text = ANY (sent);
    UPDATE tasks_internal.outbox o SET refused_at = tasks_internal.now(), refusal = problem
    WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND event_id::text = args ->> 'refused';
    UPDATE tasks_internal.subscriptions SET
        last_error = CASE WHEN sent = '{}' AND args ->> 'refused' IS NULL THEN coalesce(problem, last_error) END,
        chat_moved_to = coalesce(tasks_internal.text_arg(args, 'chat_moved_to', 100), chat_moved_to)
    WHERE profile = operator AND chat = wanted;
    PERFORM tasks_internal.note_sending(operator, wanted, sent <> '{}', CASE WHEN args ->> 'refused' IS NULL THEN problem END);
    UPDATE tasks_internal.sending_turns SET turn = NULL, busy_until = tasks_internal.now() + pause
    WHERE chat = wanted AND turn::text = args ->> 'turn';
    RETURN '{}';
END $$;

-- Starts queueing notifications for a chat, or with `off` stops it.
CREATE OR REPLACE FUNCTION tasks.notify_subscribe(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.subscribe(args) $$;

-- Takes the turn to send to a chat, and returns the notifications that wait for it.
CREATE OR REPLACE FUNCTION tasks.notify_take(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.take_turn(args) $$;

-- Ends a turn, and records which notifications were sent or refused. `text` is that of a message that awaits the owner.
CREATE OR REPLACE FUNCTION tasks.notify_settle(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.settle_turn(args) $$;
