-- What each run of `task-db worker` says of itself. No rule depends on it: leases alone decide who holds a task.
--
-- A worker reports after each change, and every 15 seconds without one. One that is killed can't say so. It reads as
-- *vanished* once it has missed four reports, and as itself again if it was only cut off or asleep.

CREATE OR REPLACE FUNCTION tasks_internal.worker_state(worker tasks.workers) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE WHEN worker.state <> 'stopped' AND worker.seen_at < tasks_internal.now() - interval '1 minute'
        THEN 'vanished' ELSE worker.state END
$$;

-- Whether another run has been started in its place.
CREATE OR REPLACE FUNCTION tasks_internal.is_replaced(worker tasks.workers) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM tasks.workers later
        -- `seen_at` follows from `started_at`, and has the index.
        WHERE later.profile = worker.profile AND later.started_at > worker.seen_at AND later.seen_at > worker.seen_at
            AND (later.host, later.repo, later.repo_path, later.branch)
                IS NOT DISTINCT FROM (worker.host, worker.repo, worker.repo_path, worker.branch))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.worker_json(worker tasks.workers) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT to_jsonb(worker) || jsonb_build_object('state', tasks_internal.worker_state(worker),
        'replaced', tasks_internal.is_replaced(worker))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.slot_json(slot jsonb) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT tasks_internal.check_keys(slot, '{task_id,attempt,stage,usage}');
    SELECT jsonb_build_object('task_id', tasks_internal.required_text_arg(slot, 'task_id', 36),
        'attempt', tasks_internal.integer_arg(slot, 'attempt', 1, 1000000000),
        'stage', tasks_internal.text_arg(slot, 'stage', 200), 'usage', tasks_internal.object_arg(slot, 'usage'));
$$;

-- Records the whole state of one of the caller's workers, under an `id` that the worker made up. Each of its `alerts`
-- has a `number`, so that a repeated report tells the owner nothing twice. A stopped worker stays stopped.
CREATE OR REPLACE FUNCTION tasks.worker_report(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args,
        '{id,host,pid,repo,branch,agents,state,reason,slots,usage,alerts,no_notify,folder,once,worked}');
    here constant text := tasks_internal.repo_arg(args, 'repo');
    worker constant uuid := tasks_internal.uuid_or_null(args ->> 'id');
    moment constant timestamptz := tasks_internal.now();
BEGIN
    IF worker IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'id is not a UUID', hint => 'Make up one for each run of a worker.');
    END IF;
    INSERT INTO tasks.workers AS w
    VALUES (request.profile, worker, tasks_internal.text_arg(args, 'host', 255),
        tasks_internal.integer_arg(args, 'pid', 1, 2000000000), tasks_internal.repo_name(here),
        tasks_internal.text_arg(args, 'branch', 200), coalesce(tasks_internal.sentences_arg(args, 'agents', 50, 200), '{}'),
        coalesce(tasks_internal.choice_arg(args, 'state', '{running,parked,stopped}'), 'running'), request.reason,
        to_jsonb(ARRAY(SELECT tasks_internal.slot_json(slot) FROM unnest(tasks_internal.objects_arg(args, 'slots', 1000)) slot)),
        tasks_internal.object_arg(args, 'usage'), moment, moment, tasks_internal.repo_path(here))
    ON CONFLICT (profile, id) DO UPDATE SET (state, reason, slots, usage, seen_at) =
        (excluded.state, excluded.reason, excluded.slots, excluded.usage, excluded.seen_at)
    WHERE w.state <> 'stopped';
    IF FOUND AND NOT request.no_notify THEN
        PERFORM tasks_internal.watch_run(request.profile, worker, args);
    END IF;
    PERFORM tasks_internal.note_checkout(tasks_internal.text_arg(args, 'folder', 1000));

    INSERT INTO tasks.worker_alerts
    SELECT request.profile, worker, coalesce(tasks_internal.integer_arg(alert, 'number', 1, 1000000000), 1),
        tasks_internal.required_text_arg(alert, 'text', 2000), request.no_notify, moment
    FROM unnest(tasks_internal.objects_arg(args, 'alerts', 100)) alert
    ON CONFLICT DO NOTHING;
    RETURN (SELECT tasks_internal.worker_json(w) FROM tasks.workers w WHERE profile = request.profile AND id = worker);
END $$;

-- The workers that have reported since then or still do. Those that have not stopped come first, then the latest.
CREATE OR REPLACE FUNCTION tasks_internal.workers_since(since timestamptz) RETURNS SETOF tasks.workers
LANGUAGE plpgsql AS $$
DECLARE
    cutoff constant timestamptz := least(since, tasks_internal.now() - interval '1 minute');
BEGIN
    RETURN QUERY SELECT * FROM tasks.workers WHERE seen_at >= cutoff AND (seen_at >= since OR state <> 'stopped')
        ORDER BY state = 'stopped', seen_at DESC;
END $$;

-- Lists the caller's workers, or for the owner everyone's, that have reported `since` a time, by default a day ago.
CREATE OR REPLACE FUNCTION tasks.worker_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{since,limit,all}');
    size constant integer := tasks_internal.page_size(args);
    found constant tasks.workers[] := ARRAY(SELECT w FROM tasks_internal.workers_since(
        coalesce(tasks_internal.since_arg(args), tasks_internal.now() - interval '1 day')) w);
BEGIN
    RETURN tasks_internal.page(
        (SELECT jsonb_agg(tasks_internal.worker_json(w)) FROM unnest(found[:size]) w), cardinality(found), NULL);
END $$;
