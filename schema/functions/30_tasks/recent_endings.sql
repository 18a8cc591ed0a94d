-- The events of a period that ended an attempt or completed a task, for the digest and the workload. They can be found
-- by time, among everybody's events, or through the caller's tasks. feed_reading.sql explains the budget.

-- The ids of the caller's tasks if they are the shorter way, and otherwise NULL.
CREATE OR REPLACE FUNCTION tasks_internal.tasks_to_read_since(since timestamptz) RETURNS uuid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    groups text[];
    budget bigint := 100;
    ids uuid[];
BEGIN
    IF tasks_internal.name_in_role() = 'owner' THEN
        RETURN NULL;
    END IF;
    -- Looking up a task's events costs about as much as passing over sixteen.
    WHILE NOT tasks_internal.few_events_since(since, budget * 16) LOOP
        groups := coalesce(groups, tasks_internal.all_visible_viewers());
        ids := tasks_internal.some_tasks_of(groups, budget);
        IF cardinality(ids) < budget THEN
            RETURN ids;
        END IF;
        budget := budget * 4;
    END LOOP;
    RETURN NULL;
END $$;

-- `among` is what `tasks_to_read_since` returned.
CREATE OR REPLACE FUNCTION tasks_internal.endings_since(since timestamptz, among uuid[]) RETURNS SETOF tasks.task_events
LANGUAGE sql STABLE AS $$
    SELECT * FROM tasks.task_events
    WHERE among IS NULL AND created_at >= since AND (from_status = 'in_progress' OR to_status = 'completed')
    UNION ALL
    SELECT e.* FROM unnest(among) task, LATERAL (
        SELECT * FROM tasks.task_events
        WHERE task_id = task AND (from_status = 'in_progress' OR to_status = 'completed') OFFSET 0) e
    WHERE e.created_at >= since
$$;
