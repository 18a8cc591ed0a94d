-- Reading the feed: the events that the caller sees, in the order of their positions (see feed_positions.sql).
--
-- An event doesn't store who sees it, since that changes with its task. So there are three ways to a page:
--
--   through the caller's tasks   best for an agent that has few, in a store where others have many
--   by time                      best with `since`, if little has happened since then
--   along the feed               best when the caller sees much of what happens
--
-- Nothing tells beforehand which is best. So each gets a *budget* of rows, which grows until one of them is done. A page
-- then costs a few times what the best way would have, and never much more than the caller's own history.
--
-- These functions see past row security, which would look up the task again for each event. They only find events:
-- `event_list` then reads each one under row security.

-- Of the events of a task that the caller sees, only that of a link can be hidden: by the link's other end.
CREATE OR REPLACE FUNCTION tasks_internal.shows_with_its_task(kind text, changes jsonb, names text[]) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN kind = 'link_added' OR kind = 'link_removed'
        THEN tasks_internal.caller_sees(tasks_internal.other_end_in(changes), names) ELSE true END
$$;

-- The policy on `task_events`, for a caller with these names.
CREATE OR REPLACE FUNCTION tasks_internal.sees_event(task uuid, kind text, actor text, changes jsonb, names text[])
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN 'owner' = ANY (names) THEN true WHEN kind IN ('run_started', 'run_ended') THEN actor = ANY (names)
        ELSE tasks_internal.caller_sees(task, names) AND tasks_internal.shows_with_its_task(kind, changes, names) END
$$;

-- The run events of an agent, or the link events of a task, from the index `events_seen_apart`. A run's events outlive the
-- run, so they can't be found through it.
CREATE OR REPLACE FUNCTION tasks_internal.events_apart(agent_or_task text)
RETURNS TABLE (task_id uuid, id bigint, place bigint, kind text, actor text, changes jsonb, created_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT * FROM tasks_internal.placed_events()
    WHERE kind IN ('run_started', 'run_ended', 'link_added', 'link_removed')
        AND CASE WHEN kind IN ('run_started', 'run_ended') THEN actor ELSE task_id::text END = agent_or_task
$$;

-- All the events that an agent sees, through its tasks. The owner also sees those of pruned tasks, which this can't find.
CREATE OR REPLACE FUNCTION tasks_internal.own_events(groups text[], names text[])
RETURNS TABLE (task_id uuid, id bigint, place bigint, created_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT e.* FROM unnest(groups) grp (viewers),
        LATERAL (SELECT id FROM tasks_internal.all_tasks() t WHERE t.viewers = grp.viewers OFFSET 0) t,
        LATERAL (
            SELECT task_id, id, place, created_at FROM tasks_internal.placed_events()
            WHERE task_id = t.id AND tasks_internal.shows_with_its_task(kind, changes, names) OFFSET 0) e
    UNION ALL
    SELECT task_id, id, place, created_at FROM tasks_internal.events_apart(tasks_internal.name_in_role())
    WHERE kind IN ('run_started', 'run_ended')
$$;

CREATE OR REPLACE FUNCTION tasks_internal.count_own_events(groups text[], names text[], most bigint) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT count(*) FROM (SELECT FROM tasks_internal.own_events(groups, names) LIMIT most) counted);
END $$;

-- Whether fewer than `budget` events, hidden ones included, are from `since` or later. The setting keeps the planner on
-- the index of times.
CREATE OR REPLACE FUNCTION tasks_internal.few_events_since(since timestamptz, budget bigint) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SET enable_indexscan = off AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM tasks.task_events WHERE created_at >= since OFFSET budget - 1);
END $$;

-- The first `most` visible events with a position from `low` to `high`: of all tasks, or of one `task` that the caller
-- sees. `direction` is 1 for oldest first, or -1.
CREATE OR REPLACE FUNCTION tasks_internal.find_events(
    task uuid, since timestamptz, low bigint, high bigint, direction integer, most bigint
) RETURNS TABLE (task_id uuid, id bigint, place bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    names constant text[] := tasks_internal.caller_names();
    groups text[];
    budget bigint := 200;
    step_low bigint;
    step_high bigint;
    given bigint;
BEGIN
    WHILE low <= high AND most > 0 LOOP
        -- A follower is seldom this far behind.
        IF high - low >= budget THEN
            IF task IS NOT NULL THEN
                IF NOT EXISTS (SELECT FROM tasks.task_events e WHERE e.task_id = task OFFSET budget * 4) THEN
                    -- Two transactions may write events of one task at once, so their ids don't tell their order.
                    RETURN QUERY
                        SELECT e.task_id, e.id, e.place FROM (
                            SELECT p.task_id, p.id, p.place FROM tasks_internal.placed_events() p
                            WHERE p.task_id = task AND (since IS NULL OR p.created_at >= since)
                                AND tasks_internal.shows_with_its_task(p.kind, p.changes, names)
                            OFFSET 0) e
                        WHERE e.place BETWEEN low AND high ORDER BY e.place * direction LIMIT most;
                    RETURN;
                END IF;
            ELSIF 'owner' <> ALL (names) THEN
                groups := coalesce(groups, tasks_internal.all_visible_viewers());
                IF tasks_internal.count_own_events(groups, names, budget) < budget THEN
                    RETURN QUERY
                        SELECT e.task_id, e.id, e.place FROM tasks_internal.own_events(groups, names) e
                        WHERE e.place BETWEEN low AND high AND (since IS NULL OR e.created_at >= since)
                        ORDER BY e.place * direction LIMIT most;
                    RETURN;
                END IF;
            END IF;
            IF task IS NULL AND tasks_internal.few_events_since(since, budget) THEN
                RETURN QUERY
                    SELECT e.task_id, e.id, e.place FROM (
                        SELECT * FROM tasks_internal.placed_events() p WHERE p.created_at >= since
                        ORDER BY p.place * direction OFFSET 0) e
                    WHERE e.place BETWEEN low AND high
                        AND tasks_internal.sees_event(e.task_id, e.kind, e.actor, e.changes, names)
                    LIMIT most;
                RETURN;
            END IF;
        END IF;

        IF direction = 1 THEN
            step_low := low;
            step_high := least(high, low + budget - 1);
            low := step_high + 1;
        ELSE
            step_high := high;
            step_low := greatest(low, high - budget + 1);
            high := step_low - 1;
        END IF;
        RETURN QUERY
            SELECT e.task_id, e.id, e.place FROM (
                SELECT * FROM tasks_internal.events_placed_between(step_low, step_high) p
                WHERE (task IS NULL OR p.task_id = task) AND (since IS NULL OR p.created_at >= since)
                ORDER BY p.place * direction OFFSET 0) e
            WHERE tasks_internal.sees_event(e.task_id, e.kind, e.actor, e.changes, names) LIMIT most;
        GET DIAGNOSTICS given = ROW_COUNT;
        most := most - given;
        budget := budget * 3;
    END LOOP;
END $$;

-- Counts up to `most` of the events that the caller sees: all of them, or those of one task that it sees.
CREATE OR REPLACE FUNCTION tasks_internal.count_events(task uuid, since timestamptz, most bigint) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    names constant text[] := tasks_internal.caller_names();
BEGIN
    IF since IS NOT NULL THEN
        RETURN (SELECT count(*) FROM tasks_internal.find_events(task, since, 1, tasks_internal.last_position(), -1, most));
    ELSIF task IS NOT NULL THEN
        -- From the indexes alone.
        RETURN least(most, (SELECT count(*) FROM tasks.task_events WHERE task_id = task) - (
            SELECT count(*) FROM tasks_internal.events_apart(task::text)
            WHERE NOT tasks_internal.shows_with_its_task(kind, changes, names)));
    ELSIF 'owner' = ANY (names) THEN
        RETURN (SELECT count(*) FROM (SELECT FROM tasks.task_events LIMIT most) counted);
    END IF;
    RETURN tasks_internal.count_own_events(tasks_internal.all_visible_viewers(), names, most);
END $$;

-- Lists one task's events, oldest first, or those of all visible tasks, newest first. `head` in the result is the
-- cursor from which a reader that goes oldest first gets every later event exactly once. `since` leaves out
-- the events before a time.
CREATE OR REPLACE FUNCTION tasks.event_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,since,order,limit,after,all,count}');
    task constant uuid := CASE WHEN args ->> 'id' IS NOT NULL THEN (tasks_internal.find_task(args ->> 'id')).id END;
    newest_first constant boolean :=
        coalesce(tasks_internal.choice_arg(args, 'order', '{oldest,newest}') = 'newest', task IS NULL);
    direction constant integer := CASE WHEN newest_first THEN -1 ELSE 1 END;
    size constant bigint := tasks_internal.page_size(args);
    after constant bigint := tasks_internal.number_cursor(args);
    since constant timestamptz := tasks_internal.since_arg(args);
    head constant bigint := tasks_internal.number_events();
    low constant bigint := CASE WHEN newest_first THEN 1 ELSE coalesce(after, 0) + 1 END;
    high constant bigint := CASE WHEN newest_first THEN least(head, after - 1) ELSE head END;
    events jsonb[];
    total bigint;
    next bigint;
BEGIN
    events := ARRAY(
        SELECT tasks_internal.event_json(event) || jsonb_build_object('cursor', place::text)
        FROM tasks_internal.find_events(task, since, low, high, direction, size + 1) hit,
            LATERAL (SELECT e AS event FROM tasks.task_events e WHERE (task_id, id) = (hit.task_id, hit.id) OFFSET 0) seen
        ORDER BY place * direction);
    -- A follower asks twice a second, and has no use for the total.
    IF (after IS NULL AND cardinality(events) <= size)
        OR NOT tasks_internal.flag_arg('{"count": true}' || args, 'count') THEN
        total := least(cardinality(events), size);
    ELSE
        total := tasks_internal.count_events(task, since, tasks_internal.count_cap() + 1);
    END IF;
    next := CASE WHEN cardinality(events) > size THEN events[size] ->> 'cursor' END;
    RETURN jsonb_build_object('head', head::text) || tasks_internal.page(to_jsonb(events[:size]), total, next::text)
        || tasks_internal.gaps_in_events(task, CASE WHEN newest_first THEN next ELSE after END, since);
END $$;

-- The keys that `show` adds.
CREATE OR REPLACE FUNCTION tasks_internal.latest_events(task uuid, size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off AS $$
DECLARE
    events constant jsonb[] := ARRAY(
        SELECT tasks_internal.event_json(event)
        FROM (SELECT e AS event, id FROM tasks.task_events e WHERE task_id = task ORDER BY id DESC LIMIT size) latest
        ORDER BY id);
BEGIN
    RETURN jsonb_build_object('events', events, 'events_total', CASE WHEN cardinality(events) < size
        THEN cardinality(events) ELSE tasks_internal.count_events(task, NULL, NULL) END);
END $$;
