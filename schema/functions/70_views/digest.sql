-- The owner's morning page. It costs what the period's events and the open matters cost, whatever the store's size.
--
-- Its period begins where the caller's last *reading* ended. A call is a reading only if it says so, which the CLI does
-- for a person at a terminal. Readings less than an hour apart are one sitting, and all show the same period. So neither
-- a script, an agent nor a second look makes the owner miss the night.

CREATE OR REPLACE FUNCTION tasks_internal.unread_since(reader text, moment timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT CASE WHEN read_at > moment - interval '1 hour' THEN since ELSE read_at END
        FROM tasks_internal.digest_readings WHERE profile = reader), moment - interval '1 day')
$$;

-- A failure is open until it is retried or reopened, or its story ends. A failed order has had its verdict, and an
-- expired task was wanted only until then, so those two are listed only in their own period. Newest first.
CREATE OR REPLACE FUNCTION tasks_internal.digest_failures(groups text[], since timestamptz) RETURNS uuid[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT id FROM tasks_internal.all_tasks() t
        WHERE viewers = ANY (groups) AND status IN ('failed', 'expired') AND (finished_at >= since
            OR (status = 'failed' AND NOT is_order AND (parent_id IS NULL
                OR EXISTS (SELECT FROM tasks.tasks story WHERE story.id = t.parent_id AND story.finished_at IS NULL))))
        ORDER BY finished_at DESC);
END $$;

-- What can't go on without somebody, and what it needs from them.
CREATE OR REPLACE FUNCTION tasks_internal.digest_waits(groups text[])
RETURNS TABLE (id uuid, need text, rank integer, began timestamptz) LANGUAGE sql STABLE AS $$
    SELECT task_id, 'answer', 1, asked_at FROM tasks.task_questions q
    WHERE answered_at IS NULL AND (SELECT finished_at IS NULL FROM tasks.tasks t WHERE t.id = q.task_id)
    UNION ALL
    SELECT task_id, 'landing', 2, t.updated_at FROM tasks.task_landings l,
        LATERAL (SELECT * FROM tasks.tasks WHERE id = l.task_id OFFSET 0) t
    WHERE landed_commit IS NULL AND proven_attempt IS NULL AND work_commit IS NOT NULL AND t.status = 'pending'
        AND NOT tasks_internal.has_open_question(task_id)
    UNION ALL
    SELECT id, 'verdict', 3, updated_at FROM tasks.tasks WHERE viewers = ANY (groups) AND status = 'review'
    UNION ALL
    -- Letting a story go lets its slices go.
    SELECT id, 'release', 4, created_at FROM tasks.tasks t
    WHERE on_hold AND NOT tasks_internal.has_open_question(id)
        AND NOT EXISTS (SELECT FROM tasks.tasks story WHERE story.id = t.parent_id AND story.on_hold)
$$;

-- The workers of the period with their alerts. An alert also stays for as long as its worker runs. It goes once a later
-- worker has taken a stopped one's place, since that one raises it again if the trouble lasts.
CREATE OR REPLACE FUNCTION tasks_internal.digest_workers(since timestamptz, size integer, OUT lists jsonb, OUT totals jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    crew constant tasks.workers[] := ARRAY(SELECT w FROM tasks_internal.workers_since(since) w);
    alerts jsonb[];
BEGIN
    IF crew = '{}' THEN
        lists := '{"alerts": [], "workers": []}';
        totals := '{"alerts": 0, "workers": 0}';
        RETURN;
    END IF;
    alerts := ARRAY(
        SELECT jsonb_build_object('worker_id', w.id, 'profile', w.profile, 'host', w.host, 'text', text, 'at', created_at)
        FROM unnest(crew) w, LATERAL (
            SELECT * FROM tasks.worker_alerts WHERE profile = w.profile AND worker_id = w.id OFFSET 0) alert
        -- The error that stopped a worker is shown with that worker.
        WHERE w.state <> 'stopped' OR (created_at >= since AND text IS DISTINCT FROM left('It has stopped. ' || w.reason, 2000)
            AND NOT EXISTS (
            SELECT FROM unnest(crew) later
            WHERE (later.profile, later.host, later.repo, later.repo_path, later.branch, later.agents)
                IS NOT DISTINCT FROM (w.profile, w.host, w.repo, w.repo_path, w.branch, w.agents)
                AND later.started_at > w.seen_at))
        ORDER BY created_at DESC, number DESC);
    lists := jsonb_build_object('alerts', alerts[:size],
        'workers', ARRAY(SELECT tasks_internal.worker_json(w) FROM unnest(crew[:size]) w));
    totals := jsonb_build_object('alerts', cardinality(alerts), 'workers', cardinality(crew));
END $$;

-- Not inlined, so that a call plans this once, however many of its lists use it.
CREATE OR REPLACE FUNCTION tasks_internal.tasks_in_order(ids uuid[]) RETURNS SETOF tasks.tasks
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF ids <> '{}' THEN
        RETURN QUERY SELECT t.* FROM unnest(ids) WITH ORDINALITY wanted (id, place),
            LATERAL (SELECT * FROM tasks_internal.all_tasks() WHERE id = wanted.id OFFSET 0) t ORDER BY place;
    END IF;
END $$;

-- How many tasks are held, and the latest `most` of them with their attempts.
CREATE OR REPLACE FUNCTION tasks_internal.digest_running(
    groups text[], most integer, OUT total bigint, OUT ids uuid[], OUT numbers integer[]
) LANGUAGE plpgsql STABLE SET enable_bitmapscan = off AS $$
DECLARE
    starts timestamptz[];
BEGIN
    SELECT count(*), array_agg(id ORDER BY started_at DESC), array_agg(attempt ORDER BY started_at DESC)
    INTO total, ids, numbers FROM (
        SELECT id, attempt, started_at FROM tasks.tasks
        WHERE viewers = ANY (groups) AND status = 'in_progress' AND (holder IS NOT NULL) IS TRUE LIMIT most + 1) held;
    IF total > most THEN
        -- The holders' index has everybody's, but counts and orders them without a look at their rows.
        starts := ARRAY(SELECT started_at FROM tasks.tasks WHERE holder IS NOT NULL ORDER BY 1 DESC);
        total := cardinality(starts);
        SELECT array_agg(id ORDER BY started_at DESC), array_agg(attempt ORDER BY started_at DESC) INTO ids, numbers
        FROM tasks.tasks WHERE holder IS NOT NULL AND started_at >= starts[most];
    END IF;
END $$;

-- The pending tasks that are not among `waiting`, counted as far as the brief counts.
CREATE OR REPLACE FUNCTION tasks_internal.digest_backlog(groups text[], waiting uuid[]) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT count(*) FROM (
        -- The subquery keeps the planner off the lanes' index, where it would read everybody's pending tasks.
        SELECT FROM tasks.tasks WHERE viewers = ANY (groups) AND status = (SELECT 'pending')
            AND kind IS DISTINCT FROM 'story' AND id <> ALL (waiting)
        LIMIT tasks_internal.brief_count_cap() + 1) pending);
END $$;

-- Returns what needs the owner, what was completed and spent `since` a time, and what the workers do. Without `since`
-- the period begins at the caller's last reading, or else a day ago. `mark_read` makes this call such a reading.
CREATE OR REPLACE FUNCTION tasks.task_digest(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{since,mark_read,limit,all}');
    size constant integer := tasks_internal.page_size(args, usual => 200);
    moment constant timestamptz := tasks_internal.now();
    unread constant timestamptz := tasks_internal.unread_since(request.profile, moment);
    start constant timestamptz := coalesce(tasks_internal.since_arg(args), unread);
    among constant uuid[] := tasks_internal.tasks_to_read_since(start);
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
    live_or_archived constant text[] := groups || tasks_internal.visible_viewers(archived => true);
    facts constant tasks.facts[] := ARRAY(SELECT f FROM tasks.facts f WHERE held ORDER BY created_at, id);
    -- So many of the running attempts, the latest, add to what was spent.
    priced constant integer := 200;
    period record;
    waits record;
    crew record;
    done record;
    backlog bigint;
    failed uuid[];
    running record;
    stages jsonb;
BEGIN
    PERFORM tasks_internal.apply_timeouts(100);
    -- An attempt belongs to the period in which it ended, so that no two periods count it.
    SELECT array_agg(task_id) AS tried, array_agg(attempt) AS numbers
    INTO period FROM tasks_internal.endings_since(start, among) WHERE from_status = 'in_progress';
    -- A story is done with its slices, which are listed.
    SELECT array_agg(id ORDER BY finished_at DESC) AS ids, count(*) AS total,
        count(*) FILTER (WHERE checked IS NOT NULL) AS checked
    INTO done FROM tasks_internal.all_tasks()
    WHERE viewers = ANY (live_or_archived) AND status = 'completed' AND finished_at BETWEEN start AND moment
        AND kind IS DISTINCT FROM 'story';
    running := tasks_internal.digest_running(groups, greatest(size, priced));
    SELECT coalesce(array_agg(id ORDER BY rank, began), '{}') AS ids, array_agg(need ORDER BY rank, began) AS needs
    INTO waits FROM tasks_internal.digest_waits(groups);
    backlog := tasks_internal.digest_backlog(groups, waits.ids);
    failed := tasks_internal.digest_failures(live_or_archived, start);
    crew := tasks_internal.digest_workers(start, size);
    IF crew.totals -> 'workers' > '0' THEN
        SELECT jsonb_object_agg(concat(slot ->> 'task_id', ' ', slot ->> 'attempt'), slot -> 'stage') INTO stages
        FROM tasks_internal.workers_since(moment) w, jsonb_array_elements(w.slots) slot;
    END IF;

    -- A look at a shorter period leaves the rest unread.
    IF tasks_internal.flag_arg(args, 'mark_read') AND start <= unread AND tasks_internal.may_apply_timeouts() THEN
        INSERT INTO tasks_internal.digest_readings VALUES (request.profile, unread, moment)
        ON CONFLICT (profile) DO UPDATE SET since = excluded.since, read_at = excluded.read_at;
    END IF;
    RETURN crew.lists || jsonb_build_object(
        'profile', request.profile, 'since', start, 'until', moment,
        'notify_troubles', tasks_internal.notify_troubles_for(request.profile),
        'waiting', ARRAY(
            SELECT tasks_internal.waiting_item(request, t, need)
            FROM unnest(waits.ids[:size], waits.needs[:size]) waiting (id, need),
                tasks_internal.tasks_in_order(ARRAY[waiting.id]) t),
        'failed', ARRAY(SELECT tasks_internal.failed_item(request, t) FROM tasks_internal.tasks_in_order(failed[:size]) t),
        'held_facts', ARRAY(SELECT tasks_internal.held_fact_item(request.profile, f) FROM unnest(facts[:size]) f),
        'completed', ARRAY(SELECT tasks_internal.completed_item(t) FROM tasks_internal.tasks_in_order(done.ids[:size]) t),
        'running', ARRAY(SELECT tasks_internal.running_item(t, stages) FROM tasks_internal.tasks_in_order(running.ids[:size]) t),
        'usage', tasks_internal.with_removed_usage(tasks_internal.usage_totals(
            period.tried || running.ids[:priced], period.numbers || running.numbers[:priced]), start),
        'totals', crew.totals || jsonb_build_object('waiting', cardinality(waits.ids), 'failed', cardinality(failed),
            'held_facts', cardinality(facts), 'completed', done.total, 'checked', done.checked,
            'running', running.total,
            'pending', least(backlog, tasks_internal.brief_count_cap()),
            'pending_capped', backlog > tasks_internal.brief_count_cap()));
END $$;
