-- Who may take a task. Only this file knows how a lane is spelled.
--
-- A claim must find the best task that is the caller's to take without reading past the ones that aren't. So each task
-- stores its *lane*: one string with every fact that decides who can claim it. Tasks in the same lane are
-- interchangeable to a claimer, and the index `tasks_by_lane` keeps each lane's tasks best first. A claim picks the few
-- lanes that suit it, by looking at the strings alone, and takes from their heads.
--
--   takers/repository/type/trust              any task
--   takers/repository/type/trust/barred/need  an order, which ends after "barred" if it needs nothing
--
--   takers      "ada"; "+ada bob" for either of several; "#web" for a team; "#web ada" for some of its members; or "*"
--   repository  its key (see 10_base/repositories.sql), or empty for a task that may be done anywhere
--   type        empty for an untyped task
--   trust       "untrusted" for a task from the inbox, else empty; then " check" or " land" for a checked task
--   barred      the profiles that may not work on the order, with spaces between them
--   need        "bids" until the poster has chosen a bid, or "bond" if the worker must put one up
--
-- For example:
--
--   ada///                     ada's own untyped task
--   #web/site/freeform/        a freeform task in the repository site, for anyone in the team web
--   */site///ada cy/bond       a fleet order with a bond, which ada posted and cy reviews
--
-- Nobody takes a story or a suspended order, so their lane is NULL. Names can't hold a slash or a space.
--
-- The one-line functions are plain SQL so that PostgreSQL inlines them: a claim pays nothing for calling them.

-- `viewers` are those of the task's scope, who may all take it unless it names its takers.
CREATE OR REPLACE FUNCTION tasks_internal.lane_of(task tasks.tasks, viewers text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN task.kind IS DISTINCT FROM 'story' THEN concat(
        CASE WHEN tasks_internal.named_takers(task) IS NULL THEN viewers
            WHEN task.scope = 'team' THEN viewers || ' ' || tasks_internal.named_takers(task)
            WHEN strpos(tasks_internal.named_takers(task), ' ') > 0 THEN '+' || tasks_internal.named_takers(task)
            ELSE tasks_internal.named_takers(task) END,
        '/', tasks_internal.repo_key(task.repo, task.repo_path), '/', task.type,
        '/', CASE WHEN tasks_internal.is_untrusted(task.source) THEN 'untrusted' END,
        ' ' || task.checked) END
$$;

-- Who may not work on an order: its poster, its reviewer, the reviewers of the orders that it is a part of, and
-- anyone who has declined it.
CREATE OR REPLACE FUNCTION tasks_internal.barred_from(task tasks.tasks) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_remove(ARRAY[task.created_by, task.reviewer], NULL) || task.reviewers_above || task.declined
$$;

-- Adds an order's two parts to the `lane` that it would have as a task.
CREATE OR REPLACE FUNCTION tasks_internal.lane_of_order(task tasks.tasks, lane text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN task.suspended_at IS NULL THEN concat_ws('/', lane,
        array_to_string(tasks_internal.barred_from(task), ' '),
        CASE WHEN task.takes_bids AND task.assignee IS NULL THEN 'bids' WHEN task.bond > 0 THEN 'bond' END) END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.lane_takers(lane text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT string_to_array(ltrim(split_part(lane, '/', 1), '+'), ' ') $$;

-- Whether it is for a whole team or for everyone, and names no profile.
CREATE OR REPLACE FUNCTION tasks_internal.lane_is_shared(lane text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT lane ~ '^(\*|#[^ /]+)/' $$;

CREATE OR REPLACE FUNCTION tasks_internal.lane_repo(lane text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(lane, '/', 2) $$;

-- Whether its tasks may be done in the repository with these keys. With no keys, any may.
CREATE OR REPLACE FUNCTION tasks_internal.lane_suits_repo(lane text, keys text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT keys IS NULL OR tasks_internal.lane_repo(lane) = '' OR tasks_internal.lane_repo(lane) = ANY (keys)
        OR split_part(tasks_internal.lane_repo(lane), ':', 1) || ':' = ANY (keys)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.lane_type(lane text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(lane, '/', 3) $$;

CREATE OR REPLACE FUNCTION tasks_internal.lane_is_untrusted(lane text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT starts_with(split_part(lane, '/', 4), 'untrusted') $$;

-- "check", "land", or "" for a task that is not checked.
CREATE OR REPLACE FUNCTION tasks_internal.lane_mark(lane text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(split_part(lane, '/', 4), ' ', 2) $$;

-- Quick looks at all the lanes at once, which may say yes wrongly but never no.
CREATE OR REPLACE FUNCTION tasks_internal.lanes_may_be_untrusted(lanes text[]) RETURNS boolean
LANGUAGE sql STABLE AS $$ SELECT lanes::text LIKE '%/untrusted%' $$;

CREATE OR REPLACE FUNCTION tasks_internal.lanes_may_be_checked(lanes text[]) RETURNS boolean
LANGUAGE sql STABLE AS $$ SELECT lanes::text LIKE '% check%' OR lanes::text LIKE '% land%' $$;

CREATE OR REPLACE FUNCTION tasks_internal.lane_is_for_orders(lane text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT lane LIKE '%/%/%/%/%' $$;

-- Whether the caller may take from the lane of a task that it sees. It may say no wrongly, but never yes: whoever sees
-- a task of a team or the fleet that names no takers is one of them.
CREATE OR REPLACE FUNCTION tasks_internal.lane_is_plainly_own(lane text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT tasks_internal.lane_is_for_orders(lane)
        AND (starts_with(lane, tasks_internal.name_in_role() || '/') OR tasks_internal.lane_is_shared(lane))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.lane_barred(lane text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT string_to_array(split_part(lane, '/', 5), ' ') $$;

-- "bids", "bond", or "" for nothing.
CREATE OR REPLACE FUNCTION tasks_internal.lane_need(lane text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(lane, '/', 6) $$;

-- A quick look at all the lanes at once. It never misses one that needs bids, but a repository called "bids" passes
-- too.
CREATE OR REPLACE FUNCTION tasks_internal.lanes_may_need_bids(lanes text[]) RETURNS boolean
LANGUAGE sql STABLE AS $$ SELECT lanes::text LIKE '%/bids%' $$;

-- The caller's lanes that hold a pending or paused task. With `here`, only those of that repository and of tasks that
-- have none. It lists the prefixes that such a lane can start with, such as "ada/site/" and "*//", and skips through
-- the index under each, with one probe for each lane that it finds. It goes backwards, because claims leave dead
-- entries at a lane's head.
CREATE OR REPLACE FUNCTION tasks_internal.own_lanes(here text) RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_sort = off AS $$
DECLARE
    me constant text := tasks_internal.name_in_role();
    keys constant text[] := tasks_internal.repo_keys(here);
    key text;
    prefixes text[] := '{+}';
    prefix text;
    takers text;
    latest text;
    lanes text[] := '{}';
BEGIN
    FOREACH takers IN ARRAY tasks_internal.caller_names() LOOP
        -- The owner sees everyone's tasks, but takes only its own.
        CONTINUE WHEN takers NOT IN (me, '*') AND left(takers, 1) <> '#';
        prefixes := prefixes
            || (takers || CASE WHEN here IS NULL THEN '/' ELSE '//' END)
            || CASE WHEN left(takers, 1) = '#' THEN ARRAY[takers || ' '] END;
        CONTINUE WHEN here IS NULL;
        FOREACH key IN ARRAY keys LOOP
            prefixes := prefixes || concat(takers, '/', key, CASE WHEN right(key, 1) <> ':' THEN '/' END);
        END LOOP;
    END LOOP;
    FOREACH prefix IN ARRAY prefixes LOOP
        -- "~" sorts after every character of a lane.
        latest := prefix || '~';
        LOOP
            SELECT t.lane INTO latest FROM tasks.tasks t
            WHERE t.status IN ('pending', 'paused') AND t.lane > prefix AND t.lane < latest ORDER BY t.lane DESC
            LIMIT 1;
            EXIT WHEN latest IS NULL;
            CONTINUE WHEN me = ANY (tasks_internal.lane_barred(latest));
            -- The prefixes "+" and "#web " end inside a list of takers, so the rest is still to be checked.
            IF right(prefix, 1) IN ('/', ':') OR (tasks_internal.lane_suits_repo(latest, keys)
                AND me = ANY (tasks_internal.lane_takers(latest))) THEN
                lanes := lanes || latest;
            END IF;
        END LOOP;
    END LOOP;
    RETURN lanes;
END $$;
