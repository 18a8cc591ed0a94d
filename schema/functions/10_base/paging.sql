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
