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
CREATE OR REPLACE FUNCTION tasks_internal.digest_failures(since timestamptz) RETURNS uuid[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    groups constant text[] := tasks_internal.visible_viewers(false) || tasks_internal.visible_viewers(true);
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
    found constant tasks.workers[] := ARRAY(SELECT w FROM tasks_internal.workers_since(since) w);
    alerts constant jsonb[] := ARRAY(
        SELECT jsonb_build_object('worker_id', w.id, 'profile', w.profile, 'host', w.host, 'text', text, 'at', created_at)
        FROM unnest(found) w, LATERAL (
            SELECT * FROM tasks.worker_alerts WHERE profile = w.profile AND worker_id = w.id OFFSET 0) alert
        -- The error that stopped a worker is shown with that worker.
        WHERE w.state <> 'stopped' OR (created_at >= since AND text IS DISTINCT FROM left('It has stopped. ' || w.reason, 2000)
            AND NOT EXISTS (
            SELECT FROM unnest(found) later
            WHERE (later.profile, later.host, later.repo, later.repo_path, later.branch, later.agents)
                IS NOT DISTINCT FROM (w.profile, w.host, w.repo, w.repo_path, w.branch, w.agents)
                AND later.started_at > w.seen_at))
        ORDER BY created_at DESC, number DESC);
BEGIN
    lists := jsonb_build_object('alerts', alerts[:size],
        'workers', ARRAY(SELECT tasks_internal.worker_json(w) FROM unnest(found[:size]) w));
    totals := jsonb_build_object('alerts', cardinality(alerts), 'workers', cardinality(found));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.tasks_in_order(ids uuid[]) RETURNS SETOF tasks.tasks
LANGUAGE sql STABLE AS $$
    SELECT t.* FROM unnest(ids) WITH ORDINALITY wanted (id, place),
        LATERAL (SELECT * FROM tasks_internal.all_tasks() WHERE id = wanted.id OFFSET 0) t ORDER BY place
$$;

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
    facts constant tasks.facts[] := ARRAY(SELECT f FROM tasks.facts f WHERE held ORDER BY created_at, id);
    period record;
    waits record;
    crew record;
    done record;
    backlog record;
    failed uuid[];
    running record;
    stages jsonb;
BEGIN
    PERFORM tasks_internal.apply_timeouts(100);
    -- An attempt belongs to the period in which it ended, so that no two periods count it.
    SELECT array_agg(task_id) FILTER (WHERE from_status = 'in_progress') AS tried,
        array_agg(attempt) FILTER (WHERE from_status = 'in_progress') AS numbers,
        array_agg(DISTINCT task_id) FILTER (WHERE to_status = 'completed') AS completed
    INTO period FROM tasks_internal.endings_since(start, among);
    -- A story is done with its slices, which are listed.
    SELECT array_agg(id ORDER BY finished_at DESC) AS ids, count(*) AS total,
        count(*) FILTER (WHERE checked IS NOT NULL) AS checked
    INTO done FROM unnest(period.completed) wanted, LATERAL (
        SELECT id, status, finished_at, kind, checked FROM tasks_internal.all_tasks() WHERE id = wanted OFFSET 0) t
    WHERE status = 'completed' AND finished_at >= start AND kind IS DISTINCT FROM 'story';
    SELECT array_agg(id ORDER BY started_at DESC) AS ids, array_agg(attempt ORDER BY started_at DESC) AS numbers,
        count(*) AS total
    INTO running FROM tasks.tasks WHERE viewers = ANY (groups) AND status = 'in_progress' AND holder IS NOT NULL;
    SELECT count(*) AS total, coalesce(array_agg(id), '{}') AS ids, jsonb_agg(tasks_internal.waiting_item(request,
        (SELECT t FROM tasks.tasks t WHERE t.id = ranked.id), need) ORDER BY place) FILTER (WHERE place <= size) AS items
    INTO waits FROM (SELECT *, row_number() OVER (ORDER BY rank, began) AS place FROM tasks_internal.digest_waits(groups)) ranked;
    SELECT count(*) AS total INTO backlog FROM (
        -- The subquery keeps the planner off the lanes' index, where it would read everybody's pending tasks.
        SELECT FROM tasks.tasks WHERE viewers = ANY (groups) AND status = (SELECT 'pending')
            AND kind IS DISTINCT FROM 'story' AND id <> ALL (waits.ids)
        LIMIT tasks_internal.count_cap() + 1) pending;
    failed := tasks_internal.digest_failures(start);
    crew := tasks_internal.digest_workers(start, size);
    SELECT jsonb_object_agg(concat(slot ->> 'task_id', ' ', slot ->> 'attempt'), slot -> 'stage') INTO stages
    FROM tasks_internal.workers_since(moment) w, jsonb_array_elements(w.slots) slot;

    -- A look at a shorter period leaves the rest unread.
    IF tasks_internal.flag_arg(args, 'mark_read') AND start <= unread AND tasks_internal.may_apply_timeouts() THEN
        INSERT INTO tasks_internal.digest_readings VALUES (request.profile, unread, moment)
        ON CONFLICT (profile) DO UPDATE SET since = excluded.since, read_at = excluded.read_at;
    END IF;
    RETURN crew.lists || jsonb_build_object(
        'profile', request.profile, 'since', start, 'until', moment,
        'notify_troubles', tasks_internal.notify_troubles_for(request.profile),
        'waiting', coalesce(waits.items, '[]'),
        'failed', ARRAY(SELECT tasks_internal.failed_item(request, t) FROM tasks_internal.tasks_in_order(failed[:size]) t),
        'held_facts', ARRAY(SELECT tasks_internal.held_fact_item(request.profile, f) FROM unnest(facts[:size]) f),
        'completed', ARRAY(SELECT tasks_internal.completed_item(t) FROM tasks_internal.tasks_in_order(done.ids[:size]) t),
        'running', ARRAY(SELECT tasks_internal.running_item(t, stages) FROM tasks_internal.tasks_in_order(running.ids[:size]) t),
        'usage', tasks_internal.with_removed_usage(
            tasks_internal.usage_totals(period.tried || running.ids, period.numbers || running.numbers), start),
        'totals', crew.totals || jsonb_build_object('waiting', waits.total, 'failed', cardinality(failed),
            'held_facts', cardinality(facts), 'completed', done.total, 'checked', done.checked,
            'running', running.total,
            'pending', least(backlog.total, tasks_internal.count_cap()),
            'pending_capped', backlog.total > tasks_internal.count_cap()));
END $$;
