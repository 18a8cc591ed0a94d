-- Tasks that wait for a time. `not_before` is the time that was asked for. While it is still to come, `deferred_until`
-- has it too, which blocks the task and its slices, so a claim never reads their rows. Whoever next claims or lists
-- tasks clears that column once the time has come, as with the timeouts in timeouts.sql.

-- `not_before` in a caller's argument: a time, or a duration from now.
CREATE OR REPLACE FUNCTION tasks_internal.not_before_arg(args jsonb) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := tasks_internal.text_arg(args, 'not_before', 64);
BEGIN
    IF value IS NULL THEN
        RETURN NULL;
    ELSIF value ~ '^\s*-?[0-9.]+\s*[A-Za-z]*\s*$' THEN
        RETURN tasks_internal.now() + tasks_internal.seconds_arg(args, 'not_before', 2000000000) * interval '1s';
    END IF;
    RETURN tasks_internal.parse_time(value, 'not_before');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.if_to_come(moment timestamptz) RETURNS timestamptz
LANGUAGE sql AS $$ SELECT CASE WHEN moment > tasks_internal.now() THEN moment END $$;

-- The time that a task waits for, its own or its story's. NULL if it waits for none.
CREATE OR REPLACE FUNCTION tasks_internal.waits_until(task tasks.tasks) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF task.parent_id IS NULL THEN
        RETURN task.deferred_until;
    END IF;
    RETURN greatest(task.deferred_until, (SELECT deferred_until FROM tasks.tasks WHERE id = task.parent_id));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.utc_text(moment timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"') $$;

-- Defers a locked task on the store's own account, as for a back-off: nobody's right to edit is checked, and no event
-- is logged. It never shortens a deferral, except that NULL clears it.
CREATE OR REPLACE FUNCTION tasks_internal.defer(task uuid, until timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tasks.tasks SET not_before = until, deferred_until = tasks_internal.if_to_come(until)
    WHERE id = task AND not_before IS DISTINCT FROM until AND (deferred_until > until) IS NOT TRUE;
    IF FOUND THEN
        PERFORM tasks_internal.recheck_blocked(ARRAY[task]);
    END IF;
END $$;

-- Ends the deferrals of these tasks whose time has come. One that another transaction has locked is left for the next
-- caller. Returns whether it ended any.
CREATE OR REPLACE FUNCTION tasks_internal.end_deferrals(ids uuid[]) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
BEGIN
    -- IS TRUE keeps the planner on the primary key.
    ids := ARRAY(
        SELECT id FROM tasks.tasks WHERE id = ANY (ids) AND (deferred_until <= moment) IS TRUE FOR UPDATE SKIP LOCKED);
    IF ids <> '{}' THEN
        UPDATE tasks.tasks SET deferred_until = NULL WHERE id = ANY (ids);
        PERFORM tasks_internal.recheck_blocked(ids);
    END IF;
    RETURN ids <> '{}';
END $$;

-- The same for anybody's tasks. It ends at most 2,000, the most urgent first among those of one time, so that no caller
-- is kept waiting by a large backlog.
CREATE OR REPLACE FUNCTION tasks_internal.end_due_deferrals() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    due_now constant uuid[] :=
        ARRAY(SELECT id FROM tasks.tasks WHERE deferred_until <= moment ORDER BY deferred_until, urgency LIMIT 2000);
BEGIN
    IF due_now <> '{}' AND tasks_internal.may_apply_timeouts() THEN
        PERFORM tasks_internal.end_deferrals(due_now);
    END IF;
END $$;
