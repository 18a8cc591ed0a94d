-- When the digest goes to a chat, and when a worker is reported as vanished. Nothing happens in the store when a worker
-- is killed or the clock strikes seven, so notifiers ask every few seconds, and whatever is due joins the outbox.
-- The digest's row is only a reminder: its content is read when it is sent.

-- A worker is reported only if it is still silent a minute after it was first missed. A laptop that has just woken
-- has a worker that looks vanished, and that is about to report.
CREATE OR REPLACE FUNCTION tasks_internal.report_lost_workers(operator text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    lost tasks.workers;
BEGIN
    FOR lost IN
        WITH missed AS (
            UPDATE tasks_internal.watched_runs run SET missed_at = coalesce(missed_at, moment), is_lost = missed_at IS NOT NULL
            FROM tasks.workers w
            WHERE (w.profile, w.id) = (run.profile, run.worker_id) AND operator IN ('owner', w.profile)
                AND tasks_internal.worker_state(w) = 'vanished' AND NOT is_lost
                AND coalesce(missed_at < moment - interval '1 minute', true)
            RETURNING w AS worker, is_lost)
        SELECT (worker).* FROM missed WHERE is_lost AND (worker).seen_at > moment - interval '3 days'
    LOOP
        CONTINUE WHEN tasks_internal.is_replaced(lost);
        PERFORM tasks_internal.send_alert(lost.profile, lost.id, concat(
            'The worker', ' on ' || lost.host, ' for ' || lost.repo, ' has vanished. It was killed, or its host is off ',
            'or asleep. Start it again', '; the tasks that it held come back by themselves: '
                || (SELECT string_agg(left(slot ->> 'task_id', 8), ', ') FROM jsonb_array_elements(lost.slots) slot), '.'));
    END LOOP;
END $$;

-- Whether the runs that have worked since the last digest are over, so that several workers make one digest.
--
--   A run that goes on holds it back, until that has been idle for ten minutes.
--   `--once` is taken for one turn of a loop, which is over after 65 minutes without work, so hourly cron is one run.
--   Neither holds back a run that ended twelve hours ago.
CREATE OR REPLACE FUNCTION tasks_internal.runs_are_over(operator text, since timestamptz) RETURNS boolean
LANGUAGE sql AS $$
    SELECT coalesce(bool_or(has_ended AND seen_at < moment - interval '12 hours') OR (bool_or(has_ended) AND bool_and(
        CASE WHEN is_once THEN worked_at < moment - interval '65 minutes'
            ELSE has_ended OR worked_at < moment - interval '10 minutes' END)), false)
    FROM tasks_internal.watched_runs run JOIN tasks.workers w ON (w.profile, w.id) = (run.profile, run.worker_id),
        tasks_internal.now() moment, LATERAL (SELECT state = 'stopped' OR is_lost) ending (has_ended)
    WHERE worked_at > since AND operator IN ('owner', run.profile)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.queue_what_is_due(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{chat,after_runs,daily_at,utc_offset}');
    wanted constant text := tasks_internal.required_text_arg(args, 'chat', 100);
    after_runs constant boolean := tasks_internal.flag_arg(args, 'after_runs');
    moment constant timestamptz := tasks_internal.now();
    -- The latest day on which that time has passed, by the owner's clock.
    due_day constant date := (moment AT TIME ZONE 'UTC') + interval '1 minute' * (
        coalesce(tasks_internal.integer_arg(args, 'utc_offset', -1440, 1440), 0)
        - tasks_internal.integer_arg(args, 'daily_at', 0, 1439));
    own tasks_internal.subscriptions;
    since timestamptz;
    is_due boolean;
BEGIN
    PERFORM tasks_internal.require_read_committed(), pg_advisory_xact_lock(hashtextextended('task-db digests', 0));
    PERFORM tasks_internal.report_lost_workers(operator);
    SELECT * INTO own FROM tasks_internal.subscriptions WHERE profile = operator AND chat = wanted;
    -- Where the owner has the same chat, the owner's digest covers this agent's runs.
    IF NOT FOUND OR (operator <> 'owner'
        AND EXISTS (SELECT FROM tasks_internal.subscriptions WHERE profile = 'owner' AND chat = wanted))
    THEN
        RETURN jsonb_build_object('reader', operator, 'more_to_come', false, 'chat_moved_to', own.chat_moved_to);
    END IF;

    since := coalesce(own.digest_queued_at, moment - interval '1 hour');
    is_due := coalesce(due_day > own.digest_day, false) OR (after_runs AND tasks_internal.runs_are_over(operator, since));
    IF is_due THEN
        since := moment;
        INSERT INTO tasks_internal.outbox (chat, event_id, task_id, actor, status, created_at)
        SELECT wanted, tasks_internal.next_place(), gen_random_uuid(), operator, 'digest', moment
        WHERE NOT EXISTS (SELECT FROM tasks_internal.outbox o
            WHERE tasks_internal.is_waiting_for(operator, wanted, o) AND status = 'digest');
    END IF;
    UPDATE tasks_internal.subscriptions SET digest_queued_at = since, digest_day = greatest(digest_day, due_day)
    WHERE profile = operator AND (digest_queued_at, digest_day) IS DISTINCT FROM (since, greatest(digest_day, due_day));

    RETURN jsonb_build_object('reader', operator, 'chat_moved_to', own.chat_moved_to, 'more_to_come', EXISTS (
        SELECT FROM tasks_internal.watched_runs run JOIN tasks.workers w ON (w.profile, w.id) = (run.profile, run.worker_id)
        WHERE operator IN ('owner', run.profile)
            AND ((state <> 'stopped' AND NOT is_lost) OR (worked_at > since AND (after_runs OR due_day IS NOT NULL)))));
END $$;

-- Queues an alert for each worker that has vanished, and the digest if it is due: `after_runs`, or `daily_at` so many
-- minutes past midnight at `utc_offset` minutes. `more_to_come` says that a run is still to be watched or summed up.
CREATE OR REPLACE FUNCTION tasks.notify_schedule(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.queue_what_is_due(args) $$;

-- One of the digest's lists, with its prose fit to leave the store. A task gets its `attempt`, to bind a button to.
CREATE OR REPLACE FUNCTION tasks_internal.outgoing_items(items jsonb) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(item - '{options,command,forget_command}'::text[] || (
            SELECT coalesce(jsonb_object_agg(key, tasks_internal.outgoing_text(item ->> key)), '{}')
            FROM unnest('{content,words,text,reason,stage,host,branch}'::text[]) key WHERE item ? key)
        || jsonb_build_object('attempt', t.attempt, 'is_order', t.is_order, 'url', tasks_internal.task_url(t.id))
        ORDER BY place), '[]')
    FROM jsonb_array_elements(items) WITH ORDINALITY listed (item, place)
        LEFT JOIN LATERAL (SELECT * FROM tasks_internal.all_tasks() WHERE id = (item ->> 'id')::uuid OFFSET 0) t ON true
$$;

-- Returns the caller's digest as it may go to a chat: short, and without private details. It is never a reading.
CREATE OR REPLACE FUNCTION tasks.notify_digest(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{since}');
    whole constant jsonb := tasks.task_digest(args || '{"limit": 20}');
BEGIN
    RETURN whole || jsonb_build_object(
        'url', substring(tasks_internal.task_url(gen_random_uuid()) FROM '^(.*/)tasks/')
    ) || (
        SELECT jsonb_object_agg(list, tasks_internal.outgoing_items(whole -> list))
        FROM unnest('{waiting,failed,held_facts,completed,running,workers,alerts}'::text[]) list);
END $$;
