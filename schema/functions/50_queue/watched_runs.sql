-- What a notifier must know of a worker's run to send the digest at its end; see 80_admin/outbox_digests.sql.

-- Follows each report. `worked` says that the worker has had a task in hand since its last one.
CREATE OR REPLACE FUNCTION tasks_internal.watch_run(reporter text, worker uuid, args jsonb) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    INSERT INTO tasks_internal.watched_runs AS run (profile, worker_id, is_once, worked_at)
    VALUES (reporter, worker, tasks_internal.flag_arg(args, 'once'),
        CASE WHEN tasks_internal.flag_arg(args, 'worked') THEN tasks_internal.now() END)
    ON CONFLICT (profile, worker_id) DO UPDATE
    SET worked_at = coalesce(excluded.worked_at, run.worked_at), missed_at = NULL, is_lost = false
$$;
