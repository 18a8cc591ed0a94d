-- Notifications. A status change queues a row in its own transaction, so neither exists without the
-- other. A notifier takes the turn, sends one message, and settles: a crash in between repeats that
-- message and loses none.
--
-- The owner's notifier delivers every row. An agent's delivers only that agent's own changes.

CREATE OR REPLACE FUNCTION tasks_internal.fill_outbox() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF EXISTS (SELECT FROM tasks_internal.subscriptions) THEN
        INSERT INTO tasks_internal.outbox (task_id, actor, status, created_at)
        SELECT task_id, actor, to_status, created_at FROM new_events e
        WHERE to_status IS NOT NULL AND NOT no_notify
            AND EXISTS (SELECT FROM tasks_internal.subscriptions WHERE profile IN ('owner', e.actor))
        ORDER BY id;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER fill_outbox AFTER INSERT ON tasks.task_events
REFERENCING NEW TABLE AS new_events FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.fill_outbox();

CREATE OR REPLACE FUNCTION tasks_internal.waiting_for(operator text) RETURNS SETOF tasks_internal.outbox
LANGUAGE sql STABLE AS $$ SELECT * FROM tasks_internal.outbox WHERE refused_at IS NULL AND operator IN ('owner', actor) $$;

-- Nothing is queued before this, which is why turning notifications on replays no history.
CREATE OR REPLACE FUNCTION tasks_internal.subscribe(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{off}');
    dropped bigint := 0;
BEGIN
    IF args ? 'off' AND tasks_internal.flag_arg(args, 'off') THEN
        DELETE FROM tasks_internal.subscriptions WHERE operator IN ('owner', profile);
        -- An agent can't drop what the owner's notifier is going to send.
        DELETE FROM tasks_internal.outbox
        WHERE operator IN ('owner', actor) AND NOT EXISTS (SELECT FROM tasks_internal.subscriptions WHERE profile = 'owner');
        GET DIAGNOSTICS dropped = ROW_COUNT;
    ELSIF NOT EXISTS (SELECT FROM tasks_internal.subscriptions WHERE profile = operator) THEN
        INSERT INTO tasks_internal.subscriptions (profile) VALUES (operator) ON CONFLICT DO NOTHING;
    END IF;
    RETURN jsonb_build_object('dropped', dropped);
END $$;

-- A title as it may leave the store: only if the caller sees it, and with private details taken out.
CREATE OR REPLACE FUNCTION tasks_internal.outgoing_title(task tasks.tasks, names text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.clip(tasks_internal.redacted(task.content), 300) WHERE names IS NULL OR tasks_internal.is_visible(task.viewers, names)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.take_turn(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{mute,chat,peek}');
    muted constant text[] := ARRAY(SELECT tasks_internal.parse_status(word) FROM unnest(tasks_internal.list_arg(args, 'mute', 20)) word);
    names constant text[] := CASE WHEN operator <> 'owner' THEN tasks_internal.caller_names() END;
    state tasks_internal.sending_turn;
    waiting bigint;
BEGIN
    DELETE FROM tasks_internal.outbox WHERE id IN (SELECT id FROM tasks_internal.waiting_for(operator) WHERE status = ANY (muted));
    waiting := (SELECT count(*) FROM tasks_internal.waiting_for(operator));
    IF waiting = 0 OR tasks_internal.flag_arg(args, 'peek') THEN
        RETURN jsonb_build_object('waiting', waiting);
    END IF;

    PERFORM tasks_internal.require_read_committed();
    SELECT * INTO state FROM tasks_internal.sending_turn FOR UPDATE;
    IF state.busy_until > tasks_internal.now() THEN
        RETURN jsonb_build_object('waiting', waiting, 'wait', extract(epoch FROM state.busy_until - tasks_internal.now()),
            'sending', state.turn IS NOT NULL);
    END IF;
    UPDATE tasks_internal.sending_turn SET turn = gen_random_uuid(), busy_until = tasks_internal.now() + interval '1 minute'
    RETURNING * INTO state;

    RETURN jsonb_build_object(
        'waiting', waiting,
        'turn', state.turn,
        'chat', (SELECT chat_moved_to FROM tasks_internal.subscriptions WHERE profile = operator AND chat_moved_from = args ->> 'chat'),
        'items', ARRAY(
            SELECT jsonb_build_object('id', o.id, 'task_id', o.task_id, 'actor', o.actor, 'status', o.status,
                'title', tasks_internal.outgoing_title(task, names), 'story', (
                    SELECT tasks_internal.outgoing_title(story, names) FROM tasks_internal.all_tasks() story WHERE id = task.parent_id))
            FROM (SELECT * FROM tasks_internal.waiting_for(operator) ORDER BY id LIMIT 2000) o
                LEFT JOIN LATERAL (SELECT * FROM tasks_internal.all_tasks() WHERE id = o.task_id OFFSET 0) task ON true
            ORDER BY o.id));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.settle_turn(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{turn,sent,refused,error,pause,chat_moved_from,chat_moved_to}');
    problem constant text := tasks_internal.text_arg(args, 'error', 1000);
    sent constant text[] := tasks_internal.list_arg(args, 'sent', 2000);
    pause constant interval := least(tasks_internal.parse_duration(coalesce(args ->> 'pause', '0'), 'pause'), '1 day');
BEGIN
    -- What was sent counts even if the turn has lapsed meanwhile.
    DELETE FROM tasks_internal.outbox WHERE id IN (SELECT id FROM tasks_internal.waiting_for(operator) WHERE id::text = ANY (sent));
    UPDATE tasks_internal.outbox SET refused_at = tasks_internal.now(), refusal = problem
    WHERE args ->> 'refused' IS NOT NULL
        AND id IN (SELECT id FROM tasks_internal.waiting_for(operator) WHERE id::text = args ->> 'refused');
    UPDATE tasks_internal.subscriptions SET
        last_sent_at = CASE sent WHEN '{}' THEN last_sent_at ELSE tasks_internal.now() END,
        last_error = CASE WHEN sent = '{}' AND args ->> 'refused' IS NULL THEN coalesce(problem, last_error) END,
        chat_moved_from = coalesce(tasks_internal.text_arg(args, 'chat_moved_from', 64), chat_moved_from),
        chat_moved_to = coalesce(tasks_internal.text_arg(args, 'chat_moved_to', 64), chat_moved_to)
    WHERE profile = operator;
    UPDATE tasks_internal.sending_turn SET turn = NULL, busy_until = tasks_internal.now() + pause WHERE turn::text = args ->> 'turn';
    RETURN '{}';
END $$;

CREATE OR REPLACE FUNCTION tasks.notify_subscribe(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.subscribe(args) $$;

CREATE OR REPLACE FUNCTION tasks.notify_take(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.take_turn(args) $$;

CREATE OR REPLACE FUNCTION tasks.notify_settle(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.settle_turn(args) $$;
