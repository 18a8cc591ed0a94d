-- What goes with a cancelled task, and what is left waiting for it. The functions that follow links see past row
-- security and return only ids. What reaches the caller, counts included, is filtered by `visible_references`.

-- The open tasks that cancelling this one would cancel: a story's slices, an order's parts, and their parts in turn.
CREATE OR REPLACE FUNCTION tasks_internal.cancelled_with(task uuid) RETURNS uuid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE going (id) AS (
            SELECT id FROM tasks.tasks WHERE id = task AND (status NOT IN ('completed', 'cancelled') OR self_ended)
            UNION
            SELECT next.id FROM going, LATERAL (
                SELECT id FROM tasks.tasks WHERE parent_id = going.id AND finished_at IS NULL
                UNION ALL
                SELECT task_id FROM tasks.task_orders WHERE delegated_from = going.id
                    AND (SELECT status FROM tasks.tasks WHERE id = task_id) IN ('pending', 'in_progress')
                OFFSET 0) next)
        SELECT id FROM going WHERE id <> task);
END $$;

-- Whether a claim condition needs something of a cancelled task that it doesn't give.
CREATE OR REPLACE FUNCTION tasks_internal.condition_is_lost(condition jsonb) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    IF condition ? 'conditions' THEN
        RETURN (SELECT CASE condition ->> 'op' WHEN 'all' THEN bool_or(lost) ELSE bool_and(lost) END
            FROM jsonb_array_elements(condition -> 'conditions') part, tasks_internal.condition_is_lost(part) lost);
    END IF;
    RETURN NOT tasks_internal.condition_is_met(condition) AND EXISTS (
        SELECT FROM tasks_internal.all_tasks() WHERE id = (condition ->> 'taskId')::uuid AND status = 'cancelled');
END $$;

-- The blocked tasks that wait directly for one of these. With `for_good`, only those whose wait can't end while these
-- stay cancelled.
CREATE OR REPLACE FUNCTION tasks_internal.blocked_behind(ids uuid[], for_good boolean) RETURNS uuid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT waiting FROM (
            SELECT task_id FROM tasks.task_dependencies WHERE depends_on = ANY (ids)
            UNION
            SELECT watcher FROM tasks_internal.watches WHERE watched = ANY (ids) AND (NOT for_good OR (
                SELECT tasks_internal.condition_is_lost(claim_condition) FROM tasks.task_specs WHERE task_id = watcher))
        ) behind (waiting)
        WHERE (SELECT blocked FROM tasks.tasks WHERE id = waiting));
END $$;

-- {key: the first 20 of these tasks that the caller sees, key_total: how many of them it sees}.
CREATE OR REPLACE FUNCTION tasks_internal.visible_references(key text, ids uuid[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF ids <> '{}' THEN
        ids := ARRAY(SELECT id FROM tasks.tasks WHERE id = ANY (ids) ORDER BY arrival);
    END IF;
    RETURN jsonb_build_object(key, ARRAY(SELECT tasks_internal.task_reference(id) FROM unnest(ids[:20]) id),
        key || '_total', cardinality(ids));
END $$;

-- `cancelled_with`, as far as the caller sees those tasks: 20 of them, and their count. A story may have very many
-- slices, so they are only counted, and it looks further only from those that are orders.
CREATE OR REPLACE FUNCTION tasks_internal.cancel_preview(task tasks.tasks, OUT ids uuid[], OUT total bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
DECLARE
    names constant text[] := tasks_internal.caller_names();
    seen text[];
    orders uuid[];
    parts uuid[];
BEGIN
    ids := '{}';
    total := 0;
    IF task.archived_at IS NOT NULL OR (task.status IN ('completed', 'cancelled') AND task.self_ended IS NOT TRUE) THEN
        RETURN;
    END IF;
    SELECT array_agg(viewers) FILTER (WHERE is_seen), coalesce(sum(slices) FILTER (WHERE is_seen), 0),
        CASE WHEN bool_or(has_orders) THEN ARRAY(
            SELECT id FROM tasks.tasks WHERE parent_id = task.id AND (is_order AND finished_at IS NULL) IS TRUE) END
    INTO seen, total, orders
    FROM (
        SELECT viewers, tasks_internal.is_visible(viewers, names), count(*), bool_or(is_order) FROM tasks.tasks
        WHERE parent_id = task.id AND (status = ANY (tasks_internal.open_statuses())) IS TRUE GROUP BY viewers
    ) alike (viewers, is_seen, slices, has_orders);
    parts := ARRAY(
        SELECT id FROM tasks.tasks
        WHERE id = ANY (ARRAY(
                SELECT unnest(tasks_internal.cancelled_with(id))
                FROM unnest(CASE WHEN task.is_order THEN ARRAY[task.id] ELSE orders END) id))
            AND parent_id IS DISTINCT FROM task.id AND tasks_internal.is_visible(viewers, names));
    total := total + cardinality(parts);
    ids := ARRAY(
        SELECT id FROM (
            SELECT oldest.* FROM unnest(tasks_internal.open_statuses()) wanted, LATERAL (
                SELECT id, arrival FROM tasks.tasks
                WHERE parent_id = task.id AND status = wanted AND (viewers = ANY (seen)) IS TRUE
                ORDER BY created_at LIMIT 20) oldest
            UNION ALL
            SELECT id, arrival FROM tasks.tasks WHERE id = ANY (parts)) going
        ORDER BY arrival LIMIT 20);
END $$;

-- Taken before a cancel: the tasks that may go, and those that wait for them. A slice's story may go too.
CREATE OR REPLACE FUNCTION tasks_internal.before_cancel(task uuid) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    going constant uuid[] := tasks_internal.cancelled_with(task) || ARRAY(
        SELECT id FROM tasks.tasks
        WHERE id = (SELECT parent_id FROM tasks.tasks WHERE id = task) AND finished_at IS NULL);
BEGIN
    RETURN jsonb_build_object('going', going, 'waiting', tasks_internal.blocked_behind(going, for_good => false));
END $$;

-- Adds to each result of a cancel what it `also_cancelled` and what is now `stuck`, and completes its `unblocked`.
-- `befores` has `before_cancel` for each. A task is named once in a batch, and not at all if the call named it.
CREATE OR REPLACE FUNCTION tasks_internal.with_consequences(ids uuid[], results jsonb[], befores jsonb[])
RETURNS jsonb[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    told uuid[] := ids;
    gone uuid[];
    stuck uuid[];
    freed uuid[];
BEGIN
    FOR place IN 1..cardinality(ids) LOOP
        gone := ARRAY(
            SELECT id::uuid FROM jsonb_array_elements_text(befores[place] -> 'going') going (id)
            WHERE (SELECT status FROM tasks.tasks t WHERE t.id = going.id::uuid) = 'cancelled'
            EXCEPT SELECT unnest(told));
        stuck := ARRAY(
            SELECT unnest(tasks_internal.blocked_behind(ids[place] || gone, for_good => true))
            EXCEPT SELECT unnest(told));
        freed := ARRAY(
            SELECT id FROM tasks.tasks
            WHERE id = ANY (ARRAY(
                    SELECT jsonb_array_elements_text((befores[place] -> 'waiting') || (results[place] -> 'unblocked'))::uuid
                    EXCEPT SELECT unnest(told)))
                AND (NOT blocked AND finished_at IS NULL) IS TRUE
            ORDER BY created_at);
        told := told || gone || stuck || freed;
        results[place] := results[place] || jsonb_build_object('unblocked', freed)
            || tasks_internal.visible_references('also_cancelled', gone)
            || tasks_internal.visible_references('stuck', stuck);
    END LOOP;
    RETURN results;
END $$;
