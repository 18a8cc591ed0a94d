-- What a fresh session reads first. Every list and text here is bounded, and `taskdb.brief` then drops the least useful
-- until the whole is under 8,000 characters. No text of an untrusted task gets in.

CREATE OR REPLACE FUNCTION tasks_internal.brief_item(task tasks.tasks, title_length integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tasks_internal.is_untrusted(task.source) THEN
        RETURN jsonb_build_object('id', task.id, 'untrusted', true);
    END IF;
    RETURN jsonb_build_object('id', task.id, 'untrusted', false,
        'content', tasks_internal.clip(task.content, title_length),
        'priority', 3 - task.urgency, 'blocked', task.blocked, 'stale', task.stale,
        'due', tasks_internal.due_json(task), 'deferred_until', task.deferred_until, 'recurring', task.every IS NOT NULL,
        'typed', task.type IS NOT NULL, 'order', task.is_order, 'suspended', tasks_internal.is_suspended(task));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.brief_items(ids uuid[]) RETURNS jsonb[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT tasks_internal.brief_item(t, 100) FROM tasks_internal.tasks_in_order(ids) t);
END $$;

-- `reader` is the session that asks.
CREATE OR REPLACE FUNCTION tasks_internal.brief_active_item(task tasks.tasks, note_count integer, reader text)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    item jsonb := tasks_internal.brief_item(task, 160);
    story constant jsonb := tasks_internal.task_reference(task.parent_id);
BEGIN
    IF story -> 'untrusted' = 'false' AND NOT tasks_internal.is_untrusted(task.source) THEN
        item := item || jsonb_build_object('story', tasks_internal.clip(story ->> 'content', 60));
    END IF;
    IF task.holder IS NOT NULL AND (tasks_internal.attempt_of(task.id, task.attempt)).lease_seconds IS NOT NULL
        AND NOT tasks_internal.is_untrusted(task.source)
    THEN
        item := item || jsonb_build_object('attempt', task.attempt, 'session', task.session,
            'yours', CASE WHEN task.session = reader THEN true
                WHEN tasks_internal.sessions_differ(task.session, reader) THEN false END);
    END IF;
    IF note_count > 0 AND NOT tasks_internal.is_untrusted(task.source) THEN
        item := item || jsonb_build_object('notes', ARRAY(
            SELECT tasks_internal.clip(text, 280)
            FROM (SELECT id, text FROM tasks.task_notes
                WHERE task_id = task.id ORDER BY id DESC LIMIT note_count) latest
            ORDER BY id));
    END IF;
    RETURN item;
END $$;

-- The best few of the caller's tasks in one status, and how many there are.
CREATE OR REPLACE FUNCTION tasks_internal.brief_section(lanes text[], wanted text, flags boolean[], size integer)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    best constant tasks.tasks[] :=
        tasks_internal.best_in_lanes(lanes, wanted, flags, tasks_internal.parse_task_cursor('{}'), size);
BEGIN
    RETURN tasks_internal.brief_page(
        (SELECT jsonb_agg(tasks_internal.brief_item(task, 100)) FROM unnest(best) task),
        tasks_internal.count_in_lanes(lanes, wanted, flags, tasks_internal.brief_count_cap()));
END $$;

-- Lower than a list's cap: a brief counts four things, and "1,000+" says enough.
CREATE OR REPLACE FUNCTION tasks_internal.brief_count_cap() RETURNS integer
LANGUAGE sql IMMUTABLE AS $$ SELECT 1000 $$;

CREATE OR REPLACE FUNCTION tasks_internal.brief_page(items jsonb, total bigint) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('items', coalesce(items, '[]'),
        'total', least(total, tasks_internal.brief_count_cap()),
        'total_capped', total > tasks_internal.brief_count_cap())
$$;

-- The orders that wait for the caller's verdict, oldest first, in any repository.
CREATE OR REPLACE FUNCTION tasks_internal.brief_reviews(judge text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    waiting constant tasks.tasks[] := ARRAY(
        SELECT t FROM tasks.tasks t WHERE status = 'review' AND coalesce(reviewer, created_by) = judge
        ORDER BY updated_at LIMIT tasks_internal.brief_count_cap() + 1);
BEGIN
    RETURN tasks_internal.brief_page(
        (SELECT jsonb_agg(tasks_internal.brief_item(task, 60)) FROM unnest(waiting[:3]) task), cardinality(waiting));
END $$;

-- The owner's answers of the past week to the caller's questions, on tasks that are still open. Newest first.
CREATE OR REPLACE FUNCTION tasks_internal.brief_answers(asker text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    since constant timestamptz := tasks_internal.now() - interval '7 days';
    answers constant jsonb[] := ARRAY(
        SELECT jsonb_build_object('id', task_id, 'answer', tasks_internal.clip(answer, 200),
            'question', CASE WHEN NOT tasks_internal.is_untrusted(task.source)
                THEN tasks_internal.clip(question, 80) END)
        FROM tasks.task_questions,
            LATERAL (SELECT source FROM tasks.tasks WHERE id = task_id AND finished_at IS NULL OFFSET 0) task
        WHERE asked_by = asker AND answered_at > since
        ORDER BY answered_at DESC LIMIT tasks_internal.brief_count_cap() + 1);
BEGIN
    RETURN tasks_internal.brief_page(to_jsonb(answers[:3]), cardinality(answers));
END $$;

-- Returns what a new session reads first: the task in hand in full, remembered facts, answers, reviews, and what is in
-- progress, failed, overdue, paused, ready, deferred or lately finished.
CREATE OR REPLACE FUNCTION tasks.session_brief(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{repo,session}');
    here constant text := tasks_internal.wanted_repo(args);
    keys constant text[] := tasks_internal.repo_keys(here);
    lanes text[];
    live constant text[] := tasks_internal.visible_viewers(archived => false);
    archived constant text[] := tasks_internal.visible_viewers(archived => true);
    in_hand tasks.tasks;
    in_hand_item jsonb;
    held tasks.tasks[] := '{}';
    item jsonb;
    active jsonb := '[]';
    active_here bigint;
    active_elsewhere bigint;
BEGIN
    PERFORM tasks_internal.apply_timeouts(100);
    lanes := tasks_internal.own_lanes(here);
    -- This session's tasks come first, then the latest. The first gets its last four notes, the next two, the rest one.
    IF request.session IS NOT NULL THEN
        held := ARRAY(
            SELECT t FROM tasks.tasks t WHERE holder = request.profile AND session = request.session
                AND tasks_internal.is_in_repo(repo, repo_path, keys) IS NOT FALSE
            ORDER BY started_at DESC LIMIT 5);
    END IF;
    held := held || ARRAY(
        SELECT t FROM tasks.tasks t WHERE holder = request.profile AND (session = request.session) IS NOT TRUE
            AND tasks_internal.is_in_repo(repo, repo_path, keys) IS NOT FALSE
        ORDER BY started_at DESC LIMIT 5 - cardinality(held));
    FOR place IN 1..cardinality(held) LOOP
        item := tasks_internal.brief_active_item(
            held[place], CASE place WHEN 1 THEN 4 WHEN 2 THEN 2 ELSE 1 END, request.session);
        active := active || item;
        IF in_hand.id IS NULL AND item -> 'untrusted' = 'false' THEN
            in_hand := held[place];
            in_hand_item := item - 'notes';
        END IF;
    END LOOP;
    SELECT count(*) FILTER (WHERE is_here IS NOT FALSE), count(*) FILTER (WHERE NOT is_here)
    INTO active_here, active_elsewhere
    FROM (SELECT tasks_internal.is_in_repo(repo, repo_path, keys) AS is_here
          FROM tasks.tasks WHERE holder = request.profile ORDER BY started_at DESC
          LIMIT tasks_internal.brief_count_cap() + 1) latest;

    IF in_hand.id IS NULL THEN
        in_hand := tasks_internal.last_interrupted(request.profile, lanes);
        in_hand_item := tasks_internal.brief_active_item(in_hand, 0, request.session);
    END IF;

    RETURN tasks_internal.brief_stories(live, keys) || jsonb_build_object(
        'in_hand', in_hand_item || tasks_internal.brief_in_hand(in_hand),
        'facts', tasks_internal.facts_within(here, 2000),
        'finished', tasks_internal.brief_ended(live, archived, 'completed', keys, 5),
        'failed', tasks_internal.brief_ended(live, archived, 'failed', keys, 3),
        'overdue', tasks_internal.brief_overdue(live, keys, 3),
        'deferred', tasks_internal.brief_deferred(lanes),
        'notify_troubles', tasks_internal.notify_troubles_for(request.profile),
        'profile', request.profile,
        'repo', tasks_internal.repo_name(here),
        'in_progress', tasks_internal.brief_page(active, greatest(active_here, jsonb_array_length(active)))
            || jsonb_build_object('total_capped', active_here + active_elsewhere > tasks_internal.brief_count_cap()),
        'in_progress_elsewhere', active_elsewhere,
        'namesake_tasks', tasks_internal.count_namesake_tasks(here, tasks_internal.brief_count_cap() - 1),
        'answers', tasks_internal.brief_answers(request.profile),
        'to_review', tasks_internal.brief_reviews(request.profile),
        'paused', tasks_internal.brief_section(lanes, 'paused', '{false,true}', 4),
        'ready', tasks_internal.brief_section(lanes, 'pending', '{false}', 8),
        'blocked', tasks_internal.brief_section(lanes, 'pending', '{true}', 0));
END $$;
