-- Telegram lets one reader at a time wait for a bot's updates, and ends the wait of the one before. So notifiers take
-- turns here, and a 409 always means another program. After one, no notifier reads for a while, however often cron
-- starts it.

CREATE OR REPLACE FUNCTION tasks_internal.take_listening_turn(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    me constant uuid := tasks_internal.uuid_or_null(args ->> 'listener');
    turn tasks_internal.listening_turns;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{bot,listener,handled,conflicts,rest}', 'listens to the chat');
    IF me IS NULL OR (args ->> 'bot' ~ '^[0-9]{1,18}$') IS NOT TRUE
        OR EXISTS (SELECT FROM unnest(tasks_internal.list_arg(args, 'handled', 200)) id WHERE id !~ '^[0-9]{1,18}$')
    THEN
        PERFORM tasks_internal.refuse('invalid', 'bot, listener or handled is not valid',
            hint => 'Pass the ids of the bot and its updates, and a UUID for this notifier.');
    END IF;
    INSERT INTO tasks_internal.listening_turns (bot) VALUES ((args ->> 'bot')::bigint) ON CONFLICT DO NOTHING;
    UPDATE tasks_internal.listening_turns SET
        listener = CASE WHEN args ->> 'rest' IS NULL THEN me END,
        busy_until = moment + least(tasks_internal.parse_duration(coalesce(args ->> 'rest', '45s'), 'rest'), '1 day'),
        conflicts = coalesce(tasks_internal.integer_arg(args, 'conflicts', 0, 1000000), conflicts),
        handled = CASE WHEN args ? 'handled' THEN tasks_internal.list_arg(args, 'handled', 200)::bigint[] ELSE handled END
    WHERE bot = (args ->> 'bot')::bigint AND (listener = me OR busy_until <= moment) RETURNING * INTO turn;
    RETURN jsonb_build_object('is_yours', FOUND, 'conflicts', turn.conflicts, 'handled', turn.handled);
END $$;

-- Takes or renews the turn to read a `bot`'s updates, or with `rest` ends it and keeps everyone away for that long. It
-- keeps the count of `conflicts` in a row, and the updates that are `handled` but that Telegram may send again.
CREATE OR REPLACE FUNCTION tasks.notify_listen(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.take_listening_turn(args) $$;
