-- Claiming: taking ready tasks under a lease. A claim picks the caller's lanes (see 20_access/lanes.sql), locks the
-- best tasks in them, and opens an attempt on each. It skips rows that another claimer has locked, so claimers never
-- wait for each other.

CREATE OR REPLACE FUNCTION tasks_internal.claim_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{types,except_types,repo,project,tags,team,target,correlation_id,parent_id,only_mine,trusted_only,
        except_ids,worktrees,lease,start,ahead,wait,session,no_notify,idempotency_key}'::text[]
$$;

-- The caller's lanes, without those that the claim's filters rule out and those of orders that wait for bids.
CREATE OR REPLACE FUNCTION tasks_internal.lanes_to_claim(args jsonb) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    lanes text[] := tasks_internal.own_lanes(tasks_internal.wanted_repo(args));
BEGIN
    -- A checked task is only for a worker that asks for as much proof as its last one did.
    IF tasks_internal.lanes_may_be_checked(lanes) THEN
        lanes := ARRAY(SELECT lane FROM unnest(lanes) lane WHERE CASE tasks_internal.lane_mark(lane)
            WHEN 'check' THEN args ->> 'check' IS NOT NULL
            WHEN 'land' THEN args #>> '{check,branch}' IS NOT NULL
            ELSE true END);
    END IF;
    RETURN CASE WHEN args ?| '{types,except_types,only_mine}' OR tasks_internal.lanes_may_need_bids(lanes)
            OR args -> 'trusted_only' NOT IN ('true', 'false')
            OR (args -> 'trusted_only' = 'true' AND tasks_internal.lanes_may_be_untrusted(lanes))
        THEN tasks_internal.narrow_lanes(lanes, args) ELSE lanes END;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.narrow_lanes(lanes text[], args jsonb) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    types constant text[] := tasks_internal.list_arg(args, 'types', 100);
    except_types constant text[] := tasks_internal.list_arg(args, 'except_types', 1000);
    only_mine constant boolean := tasks_internal.flag_arg(args, 'only_mine');
    trusted_only constant boolean := tasks_internal.flag_arg(args, 'trusted_only');
    wanted text[] := '{}';
    lane text;
    name text;
    narrowed text[] := '{}';
BEGIN
    FOREACH name IN ARRAY types LOOP
        wanted := wanted || (tasks_internal.find_type(name, NULL)).name;
    END LOOP;
    FOREACH lane IN ARRAY lanes LOOP
        CONTINUE WHEN (wanted <> '{}' AND tasks_internal.lane_type(lane) <> ALL (wanted))
            OR tasks_internal.lane_type(lane) = ANY (except_types)
            OR tasks_internal.lane_need(lane) = 'bids'
            OR (trusted_only AND tasks_internal.lane_is_untrusted(lane))
            OR (only_mine AND tasks_internal.lane_is_shared(lane));
        narrowed := narrowed || lane;
    END LOOP;
    RETURN narrowed;
END $$;

-- The filters that a lane says nothing about, such as project and tags, as a task row to match.
CREATE OR REPLACE FUNCTION tasks_internal.claim_filter(args jsonb) RETURNS tasks.tasks
LANGUAGE sql AS $$ SELECT tasks_internal.parse_filter(args - 'repo') $$;

CREATE OR REPLACE FUNCTION tasks_internal.lock_best_in_lane(only_lane text, size integer) RETURNS tasks.tasks[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off SET enable_sort = off AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
BEGIN
    RETURN ARRAY(
        SELECT t FROM tasks.tasks t
        WHERE lane = only_lane AND status = 'pending' AND NOT blocked AND (expires_at <= moment) IS NOT TRUE
        ORDER BY urgency, created_at, arrival LIMIT size FOR UPDATE SKIP LOCKED);
END $$;

-- Locks the best `size` tasks in these lanes. With several lanes or a filter, it first reads candidates without locks,
-- and then locks them one by one, best first. Locking the head of every lane instead would make other claimers skip
-- tasks that this one doesn't take after all. An order whose bond the caller can't put up is passed over.
CREATE OR REPLACE FUNCTION tasks_internal.lock_best(
    lanes text[], example tasks.tasks, worktrees text, size integer, except_ids text[], checking jsonb
) RETURNS tasks.tasks[] LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    after tasks.tasks;
    page integer := size;
    candidates tasks.tasks[];
    candidate tasks.tasks;
    task tasks.tasks;
    locked tasks.tasks[] := '{}';
    credits bigint;
BEGIN
    IF lanes = '{}' THEN
        RETURN locked;
    ELSIF cardinality(lanes) = 1 AND example IS NULL AND worktrees IS NULL AND except_ids = '{}' AND checking IS NULL
        AND tasks_internal.lane_need(lanes[1]) = '' THEN
        RETURN tasks_internal.lock_best_in_lane(lanes[1], size);
    END IF;
    after := tasks_internal.parse_task_cursor('{}');
    LOOP
        candidates :=
            CASE WHEN example IS NULL THEN tasks_internal.best_in_lanes(lanes, 'pending', '{false}', after, page)
            ELSE tasks_internal.best_matching(lanes, example, tasks_internal.rarely_tagged(example.tags), after,
                page) END;
        FOREACH candidate IN ARRAY candidates LOOP
            CONTINUE WHEN candidate.bond > credits OR candidate.id::text = ANY (except_ids)
                OR (checking IS NOT NULL AND NOT tasks_internal.suits_checker(checking, candidate))
                OR (worktrees IS NOT NULL AND tasks_internal.lacks_worktree(worktrees, candidate, locked));
            SELECT * INTO task FROM tasks.tasks WHERE id = candidate.id FOR UPDATE SKIP LOCKED;
            IF task.status = 'pending' AND NOT task.blocked AND task.lane = candidate.lane
                AND (task.expires_at <= moment) IS NOT TRUE THEN
                IF task.bond > 0 THEN
                    credits := coalesce(credits, tasks_internal.lock_own_balance());
                    CONTINUE WHEN task.bond > credits;
                    credits := credits - task.bond;
                END IF;
                locked := locked || task;
                EXIT WHEN cardinality(locked) = size;
            END IF;
        END LOOP;
        EXIT WHEN cardinality(locked) = size OR cardinality(candidates) < page;
        after := candidates[page];
        page := least(2 * page, 1000);
    END LOOP;
    RETURN locked;
END $$;

-- An order never lands, because accepting it is final and pays. A worker takes `only` urgent tasks while its tip is red,
-- and only work that is ready for the checks while it may run no agent.
CREATE OR REPLACE FUNCTION tasks_internal.suits_checker(checking jsonb, task tasks.tasks) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT (task.is_order AND checking ->> 'branch' IS NOT NULL)
        AND (task.urgency = 0 OR NOT coalesce(checking -> 'only' ? 'urgent', false))
        AND (NOT coalesce(checking -> 'only' ? 'proposed', false)
            OR (task.checked IS NOT NULL AND (tasks_internal.landing_of(task.id)).work_commit IS NOT NULL))
$$;

-- Starts an attempt on each of these locked tasks, in one statement. They are plain tasks, or one order.
CREATE OR REPLACE FUNCTION tasks_internal.take_tasks(request tasks_internal.request, chosen tasks.tasks[], args jsonb)
RETURNS tasks.tasks[] LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[] := '{}';
    held tasks.tasks[];
    task tasks.tasks;
BEGIN
    FOREACH task IN ARRAY chosen LOOP
        ids := ids || task.id;
        -- A story that has started is not locked, so that claims of its slices don't queue up.
        IF task.parent_id IS NOT NULL THEN
            IF (tasks_internal.task_reference(task.parent_id) ->> 'status') IS DISTINCT FROM 'in_progress' THEN
                PERFORM tasks_internal.start_story(request, task.parent_id);
            END IF;
        END IF;
    END LOOP;
    held := (tasks_internal.set_statuses(request, task, ids, 'in_progress', '{"claimed": true}')).changed;
    PERFORM tasks_internal.open_attempts(request, held, leased => true,
        lease => tasks_internal.seconds_arg(args, 'lease', 3600),
        start => args ? 'start' AND tasks_internal.flag_arg(args, 'start'),
        ahead => args ? 'ahead' AND tasks_internal.flag_arg(args, 'ahead'));
    IF args ->> 'check' IS NOT NULL THEN
        PERFORM tasks_internal.mark_checked(t, tasks_internal.object_arg(args, 'check')) FROM unnest(held) t;
    END IF;
    RETURN held;
END $$;

-- Takes a batch of locked tasks, and returns those that it got, in the same order. Taking an order cancels the parts
-- that its last worker delegated, and those may be in the batch too. So orders are taken one by one, oldest first,
-- which puts each before its parts.
CREATE OR REPLACE FUNCTION tasks_internal.take_batch(request tasks_internal.request, chosen tasks.tasks[], args jsonb)
RETURNS tasks.tasks[] LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
    held tasks.tasks[];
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
    RETURN ARRAY(SELECT t FROM unnest(held) t ORDER BY array_position(ARRAY(SELECT id FROM unnest(chosen)), t.id));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.lock_ready(request tasks_internal.request, args jsonb, size integer)
RETURNS tasks.tasks[] LANGUAGE plpgsql AS $$
DECLARE
    passed_over text[] :=
        CASE WHEN args ? 'except_ids' THEN tasks_internal.list_arg(args, 'except_ids', 1000) ELSE '{}' END;
    chosen tasks.tasks[];
    own_work text[];
BEGIN
    PERFORM tasks_internal.require_read_committed(), tasks_internal.seconds_arg(args, 'lease', 3600),
        tasks_internal.apply_timeouts(100);
    -- A lane can't say whose work a judgment is about, so a claim that meets one of its own chooses again.
    LOOP
        chosen := tasks_internal.lock_best(tasks_internal.lanes_to_claim(args), tasks_internal.claim_filter(args),
            tasks_internal.choice_arg(args, 'worktrees', '{none,free}'), size, passed_over, nullif(args -> 'check', 'null'));
        own_work := tasks_internal.judging_own_work(request, chosen);
        EXIT WHEN own_work IS NULL;
        passed_over := passed_over || own_work;
    END LOOP;
    IF chosen = '{}' AND tasks_internal.flag_arg(args, 'wait') THEN
        PERFORM tasks_internal.expect_waiter(request.profile);
    END IF;
    RETURN chosen;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.lease_json(attempt tasks.task_attempts) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('attempt_status', attempt.status, 'lease_seconds', attempt.lease_seconds,
        'lease_ends_at', attempt.lease_ends_at)
$$;

-- The caller's balance, locked so that it is still there when the bond is taken.
CREATE OR REPLACE FUNCTION tasks_internal.lock_own_balance() RETURNS bigint
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT coalesce(
        (SELECT balance FROM tasks.ledger_accounts WHERE name = (tasks_internal.caller()).name FOR UPDATE), 0)
$$;
