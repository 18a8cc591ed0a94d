-- Which tasks a claim gets. It picks the caller's lanes (see 20_access/lanes.sql) and locks the best tasks in them;
-- claim_taking.sql goes on from there. It skips rows that another claimer has locked, so claimers never wait for each
-- other.

CREATE OR REPLACE FUNCTION tasks_internal.claim_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{types,except_types,repo,project,tags,team,target,correlation_id,parent_id,only_mine,trusted_only,
        except_ids,worktrees,lease,start,ahead,wait,session,no_notify,idempotency_key}'::text[]
$$;

-- The caller's lanes, without those that the claim's filters rule out and those of orders that wait for bids. With the
-- lane of a task that the caller sees as `latest`, only that one, if it is plainly the caller's.
CREATE OR REPLACE FUNCTION tasks_internal.lanes_to_claim(args jsonb, latest text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    here constant text := CASE WHEN args ? 'repo' THEN tasks_internal.wanted_repo(args) END;
    keys constant text[] := tasks_internal.repo_keys(here);
    lanes text[] := CASE WHEN tasks_internal.lane_is_plainly_own(latest) AND tasks_internal.lane_suits_repo(latest, keys)
        THEN ARRAY[latest] ELSE tasks_internal.own_lanes(here) END;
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

-- Locks the best `size` tasks in these lanes that come after the task `after`. It first reads candidates without locks,
-- and then locks them one by one, best first. Locking the head of every lane instead would make other claimers skip
-- tasks that this one doesn't take after all. An order whose bond the caller can't put up is passed over.
CREATE OR REPLACE FUNCTION tasks_internal.lock_best(
    lanes text[], after tasks.tasks, size integer, example tasks.tasks, worktrees text, except_ids text[], checking jsonb
) RETURNS tasks.tasks[] LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    page integer := size;
    candidates tasks.tasks[];
    candidate tasks.tasks;
    task tasks.tasks;
    locked tasks.tasks[] := '{}';
    credits bigint;
BEGIN
    WHILE lanes <> '{}' LOOP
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

-- Like `lock_best`, with the filters in `args`. A lane can't say whose work a judgment is about, so a claim that meets
-- one of its own chooses again.
CREATE OR REPLACE FUNCTION tasks_internal.lock_matching(
    request tasks_internal.request, args jsonb, lanes text[], after tasks.tasks, size integer
) RETURNS tasks.tasks[] LANGUAGE plpgsql AS $$
DECLARE
    passed_over text[] :=
        CASE WHEN args ? 'except_ids' THEN tasks_internal.list_arg(args, 'except_ids', 1000) ELSE '{}' END;
    chosen tasks.tasks[];
    own_work text[];
BEGIN
    LOOP
        chosen := tasks_internal.lock_best(lanes, after, size, tasks_internal.claim_filter(args),
            tasks_internal.choice_arg(args, 'worktrees', '{none,free}'), passed_over, nullif(args -> 'check', 'null'));
        own_work := tasks_internal.judging_own_work(request, chosen);
        EXIT WHEN own_work IS NULL;
        passed_over := passed_over || own_work;
    END LOOP;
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
