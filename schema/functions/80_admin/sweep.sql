-- Upkeep that goes by the clock. The owner's sweep covers every task. An agent's applies everyone's
-- timeouts and auto-decisions, but pauses and flags only what it holds or may edit.
-- Rows that another transaction has locked wait for the next run, so sweeps can overlap.

CREATE OR REPLACE FUNCTION tasks_internal.stale_after(args jsonb) RETURNS interval
LANGUAGE plpgsql AS $$
BEGIN
    IF args ->> 'stale_hours' !~ '^\s*(\d{1,6}(\.\d{0,9})?|\.\d{1,9})\s*$' THEN
        PERFORM tasks_internal.refuse('invalid',
            format('TASKS_STALE_HOURS %s is not a number of hours', tasks_internal.quoted(args ->> 'stale_hours')),
            hint => 'Set it to a number, such as 1 or 0.5.');
    END IF;
    RETURN coalesce((args ->> 'stale_hours')::float8, 1) * interval '1 hour';
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.is_in_care_of(operator text, task tasks.tasks) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT operator IN ('owner', task.holder)
        OR tasks_internal.may_edit(ROW(operator, (tasks_internal.caller()).is_orchestrator, NULL, NULL, NULL, NULL),
            task)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.run_sweep(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{stale_hours}');
    request constant tasks_internal.request :=
        tasks_internal.request_by(CASE operator WHEN 'owner' THEN 'system' ELSE operator END, 'stale');
    inbox_cutoff constant timestamptz := tasks_internal.now() - tasks_internal.stale_after(args);
    other_cutoff constant timestamptz := tasks_internal.now() - interval '1 day';
    task tasks.tasks;
    paused uuid[] := '{}';
    flagged uuid[] := '{}';
    overdue record;
    decided uuid[];
    names constant text[] := CASE operator WHEN 'owner' THEN '{owner}' ELSE tasks_internal.caller_names() END;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    overdue := tasks_internal.apply_timeouts(10000);
    decided := tasks_internal.decide_overdue(1000);
    PERFORM tasks_internal.end_abandoned_runs(), tasks_internal.remove_expired_keys();
    FOR task IN
        SELECT * FROM tasks.tasks t
        WHERE holder IS NOT NULL AND tasks_internal.is_in_care_of(operator, t)
            AND CASE source WHEN 'inbox' THEN started_at < inbox_cutoff ELSE started_at < other_cutoff AND NOT stale END
            -- A claim has its lease instead.
            AND (tasks_internal.attempt_of(id, attempt)).lease_seconds IS NULL
        ORDER BY started_at FOR UPDATE SKIP LOCKED
    LOOP
        IF task.source = 'inbox' THEN
            PERFORM tasks_internal.set_status(request, task, 'paused');
            paused := paused || task.id;
        ELSE
            UPDATE tasks.tasks SET stale = true WHERE id = task.id;
            PERFORM tasks.task_log_event(request, task.id, 'flagged');
            flagged := flagged || task.id;
        END IF;
    END LOOP;

    IF pg_try_advisory_xact_lock(hashtextextended('task-db sweep ' || operator, 0)) THEN
        DELETE FROM tasks_internal.outbox
        WHERE refused_at < tasks_internal.now() - interval '7 days' AND operator IN ('owner', actor);
        DELETE FROM tasks.workers
        WHERE seen_at < tasks_internal.now() - interval '30 days' AND operator IN ('owner', profile);
        INSERT INTO tasks_internal.sweeps VALUES (operator, tasks_internal.now())
        ON CONFLICT (profile) DO UPDATE SET ran_at = excluded.ran_at;
    END IF;
    PERFORM tasks_internal.index_unread_texts(20000), tasks_internal.write_out_stretches(20000);
    RETURN jsonb_build_object('paused', paused, 'flagged', flagged,
        'timed_out', ARRAY(SELECT id FROM unnest(overdue.timed_out) id WHERE tasks_internal.caller_sees(id, names)),
        'expired', ARRAY(SELECT id FROM unnest(overdue.expired) id WHERE tasks_internal.caller_sees(id, names)),
        'decided', ARRAY(SELECT id FROM unnest(decided) id WHERE tasks_internal.caller_sees(id, names)),
        'unsigned_receipts', (SELECT count(*) FROM tasks.receipts WHERE signature IS NULL AND operator = 'owner'),
        'has_retention', tasks_internal.has_retention(),
        'blobs_removed', tasks_internal.remove_unbound_blobs());
END $$;

-- Does the upkeep that goes by the clock: timeouts, overdue reviews, stale tasks, unused files, old keys and old workers.
CREATE OR REPLACE FUNCTION tasks.store_sweep(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.run_sweep(args) $$;
