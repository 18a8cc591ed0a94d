-- The event trail. Each change writes its event in its own transaction.

-- Not SECURITY DEFINER, and so not public: no profile can call it.
CREATE OR REPLACE FUNCTION tasks.task_log_event(
    request tasks_internal.request, task_id uuid, kind text,
    from_status text DEFAULT NULL, to_status text DEFAULT NULL, changes jsonb DEFAULT NULL,
    attempt integer DEFAULT NULL, detail jsonb DEFAULT NULL
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tasks.task_events
        (task_id, kind, actor, session, from_status, to_status, changes, reason, no_notify, created_at, attempt, detail)
    VALUES (task_id, kind, request.profile, request.session, from_status, to_status, changes,
        request.reason, request.no_notify, tasks_internal.now(), attempt, detail);
END $$;

CREATE OR REPLACE TRIGGER append_only
BEFORE DELETE OR TRUNCATE
    OR UPDATE OF task_id, id, kind, actor, session, from_status, to_status, changes, reason, no_notify, created_at,
        attempt, detail
ON tasks.task_events FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();

CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE
ON tasks.task_notes FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();

-- Gives committed events their place in the feed, and returns the last place. A cursor over ids
-- would skip an event that commits after a later one.
CREATE OR REPLACE FUNCTION tasks_internal.number_events() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    head bigint;
BEGIN
    IF EXISTS (SELECT FROM tasks.task_events WHERE position IS NULL) THEN
        PERFORM tasks_internal.lock_named('feed');
        SELECT coalesce(max(position), 0) INTO head FROM tasks.task_events;
        UPDATE tasks.task_events e SET position = head + fresh.place
        FROM (SELECT task_id, id, row_number() OVER (ORDER BY id) AS place FROM tasks.task_events
            WHERE position IS NULL) fresh
        WHERE e.task_id = fresh.task_id AND e.id = fresh.id AND e.position IS NULL;
    END IF;
    RETURN (SELECT coalesce(max(position), 0) FROM tasks.task_events);
END $$;

-- Lists one task's events, oldest first, or those of all visible tasks, newest first. `head` in the result is the
-- cursor from which a reader that goes oldest first gets every later event exactly once. `since` leaves out
-- the events before a time.
CREATE OR REPLACE FUNCTION tasks.event_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,since,order,limit,after,all,count}');
    task constant uuid := CASE WHEN args ->> 'id' IS NOT NULL THEN (tasks_internal.find_task(args ->> 'id')).id END;
    newest_first constant boolean :=
        coalesce(tasks_internal.choice_arg(args, 'order', '{oldest,newest}') = 'newest', task IS NULL);
    size constant bigint := tasks_internal.page_size(args);
    after constant bigint := tasks_internal.number_cursor(args);
    head constant bigint := tasks_internal.number_events();
    since constant timestamptz := tasks_internal.since_arg(args);
    first_place bigint := 0;
    events tasks.task_events[];
    total bigint;
BEGIN
    IF since IS NOT NULL AND task IS NULL THEN
        -- Found by time, so that no page reads its way through older events. `+ 0` keeps min() off the feed's index.
        SELECT coalesce(min(position + 0), head + 1) INTO first_place FROM tasks.task_events WHERE created_at >= since;
    END IF;
    events := ARRAY(
        SELECT e FROM tasks.task_events e
        WHERE (task IS NULL OR task_id = task) AND position BETWEEN first_place AND head
            AND (since IS NULL OR created_at >= since)
            AND (after IS NULL OR CASE WHEN newest_first THEN position < after ELSE position > after END)
        ORDER BY CASE WHEN newest_first THEN position END DESC, CASE WHEN NOT newest_first THEN position END
        LIMIT size + 1);
    -- A follower asks twice a second, and has no use for the total.
    IF (after IS NULL AND cardinality(events) <= size)
        OR NOT tasks_internal.flag_arg('{"count": true}' || args, 'count') THEN
        total := least(cardinality(events), size);
    ELSE
        SELECT count(*) INTO total FROM (
            SELECT FROM tasks.task_events
            WHERE (task IS NULL OR task_id = task) AND (since IS NULL OR created_at >= since)
            LIMIT tasks_internal.count_cap() + 1) counted;
    END IF;
    RETURN jsonb_build_object('head', head::text) || tasks_internal.gaps_in_events(task,
        CASE WHEN NOT newest_first THEN after WHEN cardinality(events) > size THEN events[size].position END, since
    ) || tasks_internal.page(
        (SELECT jsonb_agg(tasks_internal.event_json(e) || jsonb_build_object('cursor', position::text))
         FROM unnest(events[:size]) e), total,
        CASE WHEN cardinality(events) > size THEN events[size].position::text END);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.event_json(event tasks.task_events) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(event) - '{position,no_notify}'::text[] $$;
