-- Numbers in a public function's argument. Models and shells send them as strings too.

CREATE OR REPLACE FUNCTION tasks_internal.integer_arg(args jsonb, key text, lowest integer, highest integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    value constant text := args ->> key;
BEGIN
    IF value IS NULL THEN
        RETURN NULL;
    ELSIF value ~ '^[0-9]{1,18}(\.0+)?$' THEN
        IF value::numeric BETWEEN lowest AND highest THEN
            RETURN value::numeric;
        END IF;
    END IF;
    PERFORM tasks_internal.refuse('invalid', format('%s can''t be %s', key, tasks_internal.quoted(value)),
        hint => format('Give a whole number from %s to %s.', lowest, to_char(highest, 'FM9,999,999,999')));
END $$;

-- Whole seconds, from a number of them or a duration such as "5min".
CREATE OR REPLACE FUNCTION tasks_internal.seconds_arg(args jsonb, key text, highest integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := args ->> key;
    seconds numeric;
BEGIN
    IF value IS NULL THEN
        RETURN NULL;
    END IF;
    seconds := CASE WHEN value ~ '^\s*-?[0-9]{1,18}(\.[0-9]{1,18})?\s*$' THEN value::numeric
        ELSE extract(epoch FROM tasks_internal.parse_duration(value, key)) END;
    IF seconds NOT BETWEEN 1 AND highest THEN
        PERFORM tasks_internal.refuse('invalid', format('%s can''t be %s', key, tasks_internal.quoted(value)),
            hint => format('Give from 1 to %s seconds.', to_char(highest, 'FM9,999,999,999')));
    END IF;
    RETURN ceil(seconds);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.fraction_arg(args jsonb, key text) RETURNS double precision
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := btrim(args ->> key);
    fraction numeric;
BEGIN
    IF value ~ '^([0-9]{1,3}(\.[0-9]{0,40})?|\.[0-9]{1,40})%?$' THEN
        fraction := rtrim(value, '%')::numeric / CASE WHEN right(value, 1) = '%' THEN 100 ELSE 1 END;
    END IF;
    IF value IS NOT NULL AND (fraction <= 1) IS NOT TRUE THEN
        PERFORM tasks_internal.refuse('invalid', format('%s can''t be %s', key, tasks_internal.quoted(value)),
            hint => 'Give a number from 0 to 1, such as 0.4, or a share such as 40%.');
    END IF;
    RETURN fraction;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.credits_arg(args jsonb, key text, lowest bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := btrim(args ->> key);
    credits constant bigint := CASE WHEN value ~ '^[0-9]{1,18}$' THEN value::bigint END;
BEGIN
    IF value IS NOT NULL AND (credits BETWEEN lowest AND 1e15) IS NOT TRUE THEN
        PERFORM tasks_internal.refuse('invalid', format('%s can''t be %s', key, tasks_internal.quoted(value)),
            hint => format('Give a whole number of credits in plain digits, from %s to 10^15.', lowest));
    END IF;
    RETURN credits;
END $$;
