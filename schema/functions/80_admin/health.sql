-- The facts that the doctor judges. An agent gets those of its own tasks and messages.

CREATE OR REPLACE FUNCTION tasks_internal.health(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{stale_hours}');
    inbox_cutoff constant timestamptz := tasks_internal.now() - tasks_internal.stale_after(args);
BEGIN
    RETURN tasks_internal.drift() || (
        SELECT jsonb_build_object(
            'stale_inbox', count(*) FILTER (WHERE source = 'inbox' AND started_at < inbox_cutoff
                AND (tasks_internal.attempt_of(id, attempt)).lease_seconds IS NULL),
            'flagged', count(*) FILTER (WHERE stale))
        FROM tasks.tasks t WHERE holder IS NOT NULL AND tasks_internal.is_in_care_of(operator, t)
    ) || (
        SELECT jsonb_build_object(
            'waiting', count(*), 'waiting_seconds', extract(epoch FROM tasks_internal.now() - min(created_at)))
        FROM tasks_internal.outbox WHERE refused_at IS NULL AND operator IN ('owner', actor)
    ) || (
        SELECT jsonb_build_object('refused', count(*), 'refusal', (array_agg(refusal ORDER BY event_id DESC))[1])
        FROM tasks_internal.outbox WHERE refused_at IS NOT NULL AND operator IN ('owner', actor)
    ) || jsonb_build_object(
        'notify_troubles', tasks_internal.notify_troubles_for(operator),
        'subscribed', EXISTS (SELECT FROM tasks_internal.subscriptions WHERE operator IN ('owner', profile)),
        'send_error', (SELECT max(last_error) FROM tasks_internal.subscriptions WHERE profile = operator),
        -- A worker that vanished is no news once another has been started in its place.
        'workers', ARRAY(
            SELECT tasks_internal.worker_json(w) FROM tasks_internal.workers_since(tasks_internal.now() - interval '1 day') w
            WHERE state <> 'stopped' AND operator IN ('owner', profile)
                AND (tasks_internal.worker_state(w) <> 'vanished' OR NOT EXISTS (
                    SELECT FROM tasks.workers later WHERE later.profile = w.profile AND later.started_at > w.seen_at
                        AND (later.host, later.repo, later.repo_path, later.branch)
                            IS NOT DISTINCT FROM (w.host, w.repo, w.repo_path, w.branch)))),
        'space', tasks_internal.space_used(),
        'retention', (SELECT tasks_internal.retention_ages(r) FROM tasks_internal.retention r WHERE only_row),
        'ledger_is_balanced', tasks_internal.books() -> 'balanced',
        'unsigned_receipts', (
            SELECT count(*) FROM tasks.receipts
            WHERE signature IS NULL AND created_at < tasks_internal.now() - interval '10 minutes'
                AND (operator = 'owner' OR tasks_internal.is_visible(viewers, tasks_internal.caller_names()))),
        'seconds_since_sweep', (
            SELECT extract(epoch FROM tasks_internal.now() - max(ran_at)) FROM tasks_internal.sweeps
            WHERE profile IN ('owner', operator)));
END $$;

-- Returns the facts that `task-db doctor` judges.
CREATE OR REPLACE FUNCTION tasks.store_health(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.health(args) $$;
