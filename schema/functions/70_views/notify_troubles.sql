-- Whether notifications get through. The brief, the digest, the console and the doctor all ask here.
--
--   sending    a send failed, and what was queued by then still waits
--   stalled    something has waited ten minutes, outside the quiet hours, and no notifier has said why
--   refused    a message was given up on, and nothing has been delivered since
--   receiving  a notifier can't hear the owner's answers
--
-- The owner hears of every notifier. An agent hears of its own and the owner's, and counts only its own changes.

-- The first of the rows that this operator would deliver to a chat: enough for a count of "1,000+".
CREATE OR REPLACE FUNCTION tasks_internal.backlog_of(operator text, wanted text, OUT total bigint, OUT oldest timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT count(*), min(created_at) FROM (
        (SELECT created_at FROM tasks_internal.outbox WHERE operator = 'owner' AND chat = wanted AND refused_at IS NULL
         ORDER BY event_id LIMIT 1001)
        UNION ALL
        (SELECT created_at FROM tasks_internal.outbox
         WHERE operator <> 'owner' AND chat = wanted AND actor = operator AND refused_at IS NULL
         ORDER BY event_id LIMIT 1001)) waiting
$$;

CREATE OR REPLACE FUNCTION tasks_internal.troubles_of_chat(reader text, wanted text)
RETURNS TABLE (kind text, since timestamptz, problem text, fix text, total bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    backlog record;
    notifiers record;
    resumes_at constant timestamptz := (SELECT busy_until FROM tasks_internal.sending_turns WHERE chat = wanted);
BEGIN
    backlog := tasks_internal.backlog_of(reader, wanted);
    SELECT max(quiet_until) AS quiet_until, max(delivered_at) AS delivered_at INTO notifiers
    FROM tasks_internal.subscriptions WHERE chat = wanted AND (reader IN ('owner', profile) OR profile = 'owner');

    RETURN QUERY
        -- Another notifier may have sent all that an earlier failure left.
        SELECT t.kind, greatest(t.since, unsent.oldest), t.problem,
            concat_ws(' ', t.fix, 'After a fix, restart any daemon or run `task-db notify --once`.'), backlog.total
        FROM tasks_internal.notify_troubles t JOIN tasks_internal.subscriptions USING (profile, chat),
            tasks_internal.backlog_of(profile, chat) unsent
        WHERE chat = wanted AND t.kind = 'sending' AND (reader IN ('owner', profile) OR profile = 'owner')
            AND unsent.oldest <= seen_at
        ORDER BY t.since LIMIT 1;
    IF NOT FOUND AND backlog.total > 0
        AND greatest(backlog.oldest, notifiers.quiet_until) < tasks_internal.now() - interval '10 minutes'
    THEN
        -- A turn lasts a minute, so only Telegram's own request makes a longer pause.
        IF resumes_at > tasks_internal.now() + interval '1 minute' THEN
            RETURN QUERY SELECT 'sending', backlog.oldest, 'Telegram has asked for a pause.',
                format('They go out in %s min.', ceil(extract(epoch FROM resumes_at - tasks_internal.now()) / 60)),
                backlog.total;
        ELSE
            RETURN QUERY SELECT 'stalled', greatest(backlog.oldest, notifiers.quiet_until),
                'No notifier is sending them.',
                'Run `task-db daemon` or `task-db notify --once`, or stop queueing with `task-db notify --off`.',
                backlog.total;
        END IF;
    END IF;

    RETURN QUERY
        SELECT 'refused', min(refused_at), (array_agg(refusal ORDER BY refused_at DESC))[1],
            '`task-db events` has the changes.', count(*)
        FROM tasks_internal.outbox
        WHERE chat = wanted AND refused_at > coalesce(notifiers.delivered_at, '-infinity') AND reader IN ('owner', actor)
        HAVING count(*) > 0;
    RETURN QUERY
        SELECT t.kind, t.since, t.problem, concat_ws(' ', t.fix, 'Until then, answer in the console.'), 0::bigint
        FROM tasks_internal.notify_troubles t JOIN tasks_internal.subscriptions USING (profile, chat)
        WHERE chat = wanted AND t.kind = 'receiving' AND (reader IN ('owner', profile) OR profile = 'owner')
        ORDER BY t.since LIMIT 1;
END $$;

-- One entry for each kind, with the oldest cause. `reader` is the caller's profile, or "owner" for the administrator.
CREATE OR REPLACE FUNCTION tasks_internal.notify_troubles_for(reader text) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM tasks_internal.subscriptions) THEN
        RETURN '[]';
    END IF;
    RETURN to_jsonb(ARRAY(
        SELECT jsonb_build_object('kind', kind, 'since', min(since),
            'problem', tasks_internal.clip((array_agg(problem ORDER BY since))[1], 400),
            'fix', (array_agg(fix ORDER BY since))[1],
            'total', least(sum(total), 1000), 'total_capped', sum(total) > 1000)
        FROM (SELECT DISTINCT chat FROM tasks_internal.subscriptions
              WHERE reader IN ('owner', profile) OR profile = 'owner') chats,
            tasks_internal.troubles_of_chat(reader, chat)
        GROUP BY kind ORDER BY array_position('{sending,stalled,receiving,refused}', kind)));
END $$;

-- Lists what keeps notifications or the owner's answers from getting through: since when, why, and the way out.
CREATE OR REPLACE FUNCTION tasks.notify_status(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT jsonb_build_object('troubles', tasks_internal.notify_troubles_for(tasks_internal.begin_operation(args, '{}')))
$$;
