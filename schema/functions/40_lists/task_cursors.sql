-- Paging through tasks. A cursor holds the sort key of the last task on a page, such as
-- "pending.2.20270131170000000000.418": its status, urgency, time of creation and arrival. So it still works once that
-- task has changed or gone.

CREATE OR REPLACE FUNCTION tasks_internal.task_cursor(task tasks.tasks) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws('.', task.status, task.urgency, to_char(task.created_at, 'YYYYMMDDHH24MISSUS'), task.arrival)
$$;

-- A row that holds the cursor's sort key, or one that sorts before every task.
CREATE OR REPLACE FUNCTION tasks_internal.parse_task_cursor(args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    parts constant text[] := string_to_array(args ->> 'after', '.');
    place tasks.tasks;
BEGIN
    place.urgency := -1;
    place.created_at := '-infinity';
    place.arrival := 0;
    IF parts IS NOT NULL THEN
        BEGIN
            IF cardinality(parts) <> 4 OR parts[1] <> ALL (tasks_internal.all_statuses()) THEN
                RAISE data_exception;
            END IF;
            place.status := parts[1];
            place.urgency := parts[2];
            place.created_at := to_timestamp(parts[3], 'YYYYMMDDHH24MISSUS');
            place.arrival := parts[4];
        EXCEPTION WHEN data_exception THEN
            PERFORM tasks_internal.refuse_cursor();
        END;
    END IF;
    RETURN place;
END $$;

-- `found_tasks` holds up to one row more than the page, which shows that there is a next one.
CREATE OR REPLACE FUNCTION tasks_internal.task_page(found_tasks tasks.tasks[], size integer, total bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN tasks_internal.page(
        (SELECT jsonb_agg(tasks_internal.listed_json(t)) FROM unnest(found_tasks[:size]) t), total,
        CASE WHEN cardinality(found_tasks) > size THEN tasks_internal.task_cursor(found_tasks[size]) END);
END $$;
