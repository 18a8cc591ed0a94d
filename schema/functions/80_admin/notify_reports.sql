-- What a notifier reports about itself. `70_views/notify_troubles.sql` decides what of it is news.

-- A NULL problem ends the trouble. Briefs repeat these words, so nothing that looks like a bot's token is kept.
CREATE OR REPLACE FUNCTION tasks_internal.set_trouble(operator text, trouble_kind text, why text, way_out text)
RETURNS void LANGUAGE sql AS $$
    DELETE FROM tasks_internal.notify_troubles WHERE why IS NULL AND profile = operator AND kind = trouble_kind;
    INSERT INTO tasks_internal.notify_troubles AS old
    SELECT profile, trouble_kind, chat,
        tasks_internal.clip(regexp_replace(why, bot_token, '[token]', 'g'), 400),
        tasks_internal.clip(regexp_replace(way_out, bot_token, '[token]', 'g'), 300), moment, moment
    FROM tasks_internal.subscriptions, tasks_internal.now() moment, (VALUES ('\d{5,}:[\w-]{10,}')) shape (bot_token)
    WHERE why IS NOT NULL AND profile = operator
    ON CONFLICT (profile, kind) DO UPDATE
    SET chat = excluded.chat, problem = excluded.problem, fix = excluded.fix, seen_at = excluded.seen_at,
        since = CASE WHEN old.chat = excluded.chat THEN old.since ELSE excluded.since END;
$$;

-- The end of every turn reports here, so a notifier needs no call of its own for a send that failed or worked.
CREATE OR REPLACE FUNCTION tasks_internal.note_sending(operator text, wanted text, delivered boolean, why text)
RETURNS void LANGUAGE sql AS $$
    UPDATE tasks_internal.subscriptions SET delivered_at = tasks_internal.now()
    WHERE delivered AND profile = operator AND chat = wanted;
    SELECT tasks_internal.set_trouble(operator, 'sending', CASE WHEN NOT delivered THEN why END, NULL)
    FROM tasks_internal.subscriptions WHERE (delivered OR why IS NOT NULL) AND profile = operator AND chat = wanted;
$$;

CREATE OR REPLACE FUNCTION tasks_internal.report_trouble(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{chat,kind,problem,fix}');
    kind constant text := tasks_internal.required_text_arg(args, 'kind', 20);
BEGIN
    IF kind NOT IN ('sending', 'receiving') THEN
        PERFORM tasks_internal.refuse('invalid', 'that is no kind of trouble', hint => 'Pass sending or receiving.');
    END IF;
    -- A notifier that still runs with an earlier chat says nothing about today's.
    PERFORM tasks_internal.set_trouble(operator, kind,
        nullif(tasks_internal.text_arg(args, 'problem', 1000), ''), tasks_internal.text_arg(args, 'fix', 1000))
    FROM tasks_internal.subscriptions WHERE profile = operator AND chat = coalesce(args ->> 'chat', chat);
    RETURN '{}';
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.report_quiet(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{chat,seconds}');
    seconds constant integer := tasks_internal.integer_arg(args, 'seconds', 0, 90000);
BEGIN
    UPDATE tasks_internal.subscriptions SET quiet_until = tasks_internal.now() + seconds * interval '1s'
    WHERE profile = operator AND chat = coalesce(args ->> 'chat', chat);
    RETURN '{}';
END $$;

-- Records a `problem` and its `fix` for the `kind` sending or receiving. Without a problem, that trouble is over.
CREATE OR REPLACE FUNCTION tasks.notify_trouble(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.report_trouble(args) $$;

-- Records that quiet hours hold notifications for so many `seconds` more, so that their wait counts as no trouble.
CREATE OR REPLACE FUNCTION tasks.notify_quiet(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.report_quiet(args) $$;
