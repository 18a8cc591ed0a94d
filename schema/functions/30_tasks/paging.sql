-- Every list is {"items", "total", "next"}. Counting stops at a cap, so that a page costs the same
-- in a store of any size.

CREATE OR REPLACE FUNCTION tasks_internal.count_cap() RETURNS integer
LANGUAGE sql IMMUTABLE AS $$ SELECT 10000 $$;

CREATE OR REPLACE FUNCTION tasks_internal.page(items jsonb, total bigint, next text) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    shown constant integer := coalesce(jsonb_array_length(items), 0);
    capped constant boolean := total > greatest(tasks_internal.count_cap(), shown);
BEGIN
    RETURN jsonb_build_object('items', coalesce(items, '[]'), 'next', next,
        'total', CASE WHEN capped THEN tasks_internal.count_cap() ELSE total END, 'total_capped', capped);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.whole_list(items jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$ SELECT tasks_internal.page(items, coalesce(jsonb_array_length(items), 0), NULL) $$;

CREATE OR REPLACE FUNCTION tasks_internal.page_size(args jsonb, usual integer DEFAULT 50) RETURNS integer
LANGUAGE plpgsql AS $$
BEGIN
    IF args ? 'all' AND tasks_internal.flag_arg(args, 'all') THEN
        RETURN 100000000;
    ELSIF args ->> 'limit' IS NULL THEN
        RETURN usual;
    ELSIF args ->> 'limit' !~ '^0*[1-9][0-9]*$' THEN
        PERFORM tasks_internal.refuse('invalid',
            format('limit %s is not a positive number', tasks_internal.quoted(args ->> 'limit')),
            hint => 'Give a limit of 1 or more, or use --all.');
    ELSIF (args ->> 'limit')::numeric > tasks_internal.count_cap() THEN
        PERFORM tasks_internal.refuse('too_large', 'a page holds at most 10,000 items',
            hint => 'Use a lower limit, or --all.');
    END IF;
    RETURN args ->> 'limit';
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_cursor() RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('invalid', 'that is not a cursor of this list',
        hint => 'Pass the `next` value of the previous page as --after, unchanged.')
$$;

CREATE OR REPLACE FUNCTION tasks_internal.number_cursor(args jsonb) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    IF args ->> 'after' !~ '^[0-9]{1,18}$' THEN
        PERFORM tasks_internal.refuse_cursor();
    END IF;
    RETURN args ->> 'after';
END $$;

-- A task cursor holds the last row's sort key, so it still works once that row has changed or gone.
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

-- `found_tasks` holds up to one row more than the page.
CREATE OR REPLACE FUNCTION tasks_internal.task_page(found_tasks tasks.tasks[], size integer, total bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN tasks_internal.page(
        (SELECT jsonb_agg(tasks_internal.task_json(t)) FROM unnest(found_tasks[:size]) t), total,
        CASE WHEN cardinality(found_tasks) > size THEN tasks_internal.task_cursor(found_tasks[size]) END);
END $$;
