-- Taking ready tasks under a lease. claim.sql chooses them.

-- A story that has started is not locked, so that claims of its slices don't queue up.
CREATE OR REPLACE FUNCTION tasks_internal.start_stories(request tasks_internal.request, stories uuid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    story uuid;
BEGIN
    FOREACH story IN ARRAY stories LOOP
        IF (tasks_internal.task_reference(story) ->> 'status') IS DISTINCT FROM 'in_progress' THEN
            PERFORM tasks_internal.start_story(request, story);
        END IF;
    END LOOP;
END $$;

-- Starts an attempt on each of these locked tasks, and returns their ids. They are plain tasks, or one order.
CREATE OR REPLACE FUNCTION tasks_internal.take_tasks(request tasks_internal.request, chosen tasks.tasks[], args jsonb)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[];
    stories uuid[];
BEGIN
    SELECT array_agg(id), array_agg(DISTINCT parent_id) FILTER (WHERE parent_id IS NOT NULL) INTO ids, stories
    FROM unnest(chosen);
    IF stories IS NOT NULL THEN
        PERFORM tasks_internal.start_stories(request, stories);
    END IF;
    PERFORM tasks_internal.start_attempts(request, ids, chosen[1].status, args);
    IF args ->> 'check' IS NOT NULL THEN
        PERFORM tasks_internal.mark_checked(t, tasks_internal.object_arg(args, 'check'))
        FROM tasks.tasks t WHERE id = ANY (ids);
    END IF;
    RETURN ids;
END $$;

-- Takes a batch of locked tasks, and returns the ids of those that it got. Taking an order cancels the parts that its
-- last worker delegated, and those may be in the batch too. So orders are taken one by one, oldest first, which puts
-- each before its parts.
CREATE OR REPLACE FUNCTION tasks_internal.take_batch(request tasks_internal.request, chosen tasks.tasks[], args jsonb)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
    held uuid[];
BEGIN
    FOREACH task IN ARRAY chosen LOOP
        EXIT WHEN task.is_order;
    END LOOP;
    IF NOT task.is_order THEN
        RETURN tasks_internal.take_tasks(request, chosen, args);
    END IF;
    FOR task IN SELECT * FROM unnest(chosen) ORDER BY arrival LOOP
        CONTINUE WHEN (tasks_internal.lock_task(task.id)).status <> 'pending';
        held := held || tasks_internal.take_tasks(request, ARRAY[task], args);
    END LOOP;
    RETURN held;
END $$;

-- The short way to choose, for a claim that wants whatever one lane has: it never builds a whole row. It returns no ids
-- if it meets a judgment, which may not be the caller's to give.
CREATE OR REPLACE FUNCTION tasks_internal.lock_best_in_lane(
    only_lane text, after tasks.tasks, size integer, OUT ids uuid[], OUT stories uuid[]
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off SET enable_sort = off AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
BEGIN
    SELECT array_agg(id), array_agg(parent_id) FILTER (WHERE parent_id IS NOT NULL) INTO ids, stories FROM (
        SELECT id, parent_id, judges FROM tasks.tasks
        WHERE lane = only_lane AND status = 'pending' AND NOT blocked AND (expires_at <= moment) IS NOT TRUE
            AND (urgency, created_at, arrival) > (after.urgency, after.created_at, after.arrival)
        ORDER BY urgency, created_at, arrival LIMIT size FOR UPDATE SKIP LOCKED) best
    HAVING count(judges) = 0;
END $$;

-- Takes up to `size` ready tasks, and returns their ids, or NULL if there are none.
--
-- A claimed task leaves a dead entry at the head of its lane until the next vacuum, or for as long as any old
-- transaction is open. A fast worker would spend most of its time reading past those. So it names its latest task as
-- `after`, and most of its claims go on from there. Such a claim stays in that task's lane if it can, and leaves
-- the other lanes and the timeouts to the next claim from the head.
CREATE OR REPLACE FUNCTION tasks_internal.take_ready(request tasks_internal.request, args jsonb, size integer)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    after tasks.tasks;
    lanes text[];
    best record;
    chosen tasks.tasks[];
BEGIN
    PERFORM tasks_internal.require_read_committed();
    IF args ->> 'after' IS NOT NULL THEN
        SELECT lane, urgency, created_at, arrival INTO after.lane, after.urgency, after.created_at, after.arrival
        FROM tasks.tasks WHERE id = tasks_internal.whole_id_arg(args, 'after');
    END IF;
    IF after.arrival IS NULL THEN
        PERFORM tasks_internal.apply_timeouts(100);
        after := tasks_internal.parse_task_cursor('{}');
    END IF;
    lanes := tasks_internal.lanes_to_claim(args, after.lane);
    IF cardinality(lanes) = 1 AND NOT tasks_internal.lane_is_for_orders(lanes[1])
        AND NOT jsonb_strip_nulls(args) - 'repo' ?| (tasks_internal.filter_keys() || '{worktrees,except_ids,check}')
    THEN
        best := tasks_internal.lock_best_in_lane(lanes[1], after, size);
        IF best.stories IS NOT NULL THEN
            PERFORM tasks_internal.start_stories(request, ARRAY(SELECT DISTINCT unnest(best.stories)));
        END IF;
        IF best.ids IS NOT NULL THEN
            PERFORM tasks_internal.start_attempts(request, best.ids, 'pending', args);
            RETURN best.ids;
        END IF;
    END IF;

    chosen := tasks_internal.lock_matching(request, args, lanes, after, size);
    IF chosen <> '{}' THEN
        RETURN tasks_internal.take_batch(request, chosen, args);
    ELSIF args ->> 'after' IS NOT NULL THEN
        RETURN tasks_internal.take_ready(request, args - 'after', size);
    ELSIF tasks_internal.flag_arg(args, 'wait') THEN
        PERFORM tasks_internal.expect_waiter(request.profile);
    END IF;
    -- A bad lease is refused even when there is nothing to take.
    PERFORM tasks_internal.seconds_arg(args, 'lease', 3600);
    RETURN NULL;
END $$;
