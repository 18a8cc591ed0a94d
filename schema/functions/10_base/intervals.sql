-- How often a task comes back, and the arithmetic of that. An interval is stored as text in one spelling, such as
-- "90 minutes", "2 weeks" or "1 month in Europe/Berlin". Days and longer units follow the calendar of that time zone,
-- or of UTC, so 09:00 stays 09:00 when the clocks change. Hours and shorter units are elapsed time, and have no zone.

CREATE OR REPLACE FUNCTION tasks_internal.refuse_every(value text, problem text, hint text) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('invalid', format('every %s %s', tasks_internal.quoted(value), problem), hint)
$$;

-- A length as people say it: "2w", "every other day", "monthly".
CREATE OR REPLACE FUNCTION tasks_internal.parse_step(value text) RETURNS interval
LANGUAGE plpgsql AS $$
DECLARE
    words text := regexp_replace(lower(value), '^(every|each|once) ', '');
    step interval;
BEGIN
    words := regexp_replace(regexp_replace(words, '^(an?|one) ', ''), '^(other|two) ', '2 ');
    words := coalesce('{"hourly": "hour", "daily": "day", "nightly": "day", "night": "day", "weekly": "week",
        "fortnight": "2w", "fortnightly": "2w", "monthly": "month", "quarter": "3mo", "quarterly": "3mo",
        "yearly": "year", "annually": "year"}'::jsonb ->> words, words);
    IF words ~ '^((mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(days?)?|week(day|end)s?)\M' THEN
        PERFORM tasks_internal.refuse_every(value, 'names days of the week',
            'Add a task for each day, as in: --every week --not-before "monday 9am".');
    ELSIF words ~ '^[0-9.]+ ?m?$' THEN
        PERFORM tasks_internal.refuse_every(value, 'has no clear unit', 'Write it as 30min, 12h, 3d, 2w or 6mo.');
    ELSIF words !~ '^([0-9.]+ ?)?[a-z]+$' THEN
        PERFORM tasks_internal.refuse_every(value, 'is not an interval',
            'Write it as 12h, day or "2 weeks". For a time of day, add --not-before "tomorrow 9am".');
    END IF;
    step := tasks_internal.parse_duration(regexp_replace(words, '^(?=(sec|min|hour|day|week|month|year))', '1 '), 'every');
    IF step NOT BETWEEN '1 minute' AND '100 years' THEN
        PERFORM tasks_internal.refuse_every(value, 'is out of range', 'Give from 1 minute to 100 years.');
    ELSIF step >= '1 month' AND date_trunc('month', step) NOT IN (step, '0') THEN
        PERFORM tasks_internal.refuse_every(value, 'is not a whole number of months', 'Give it in weeks or days.');
    END IF;
    RETURN step;
END $$;

-- In the largest unit that fits. A day and a half becomes 36 hours, but 24 hours don't become a day.
CREATE OR REPLACE FUNCTION tasks_internal.step_text(step interval) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format('%s %s%s', amount::bigint, name, CASE WHEN amount <> 1 THEN 's' END)
    FROM unnest('{year,month,week,day,hour,minute,second}'::text[], '{12,1,604800,86400,3600,60,1}'::integer[])
            WITH ORDINALITY unit (name, size, place),
        LATERAL (SELECT CASE WHEN place <= 2 THEN extract(year FROM step) * 12 + extract(month FROM step)
            WHEN place > 4 OR date_trunc('day', step) = step THEN round(extract(epoch FROM step)) END / size)
            counted (amount)
    WHERE amount >= 1 AND amount = trunc(amount) ORDER BY place LIMIT 1
$$;

-- `every` in a caller's argument, in its stored spelling. A JSON number is seconds, as for every other duration.
CREATE OR REPLACE FUNCTION tasks_internal.every_arg(args jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := btrim(regexp_replace(tasks_internal.text_arg(args, 'every', 100), '[\s\u00a0]+', ' ', 'g'));
    parts constant text[] := regexp_match(value, '^(.*) in (\S+)$', 'i');
    words constant text := coalesce(parts[1], value);
    zone constant text := coalesce(parts[2], 'UTC');
    step text;
BEGIN
    IF coalesce(lower(words), '') IN ('', 'none', 'never', 'off') THEN
        RETURN NULL;
    END IF;
    step := tasks_internal.step_text(
        tasks_internal.parse_step(words || CASE jsonb_typeof(args -> 'every') WHEN 'number' THEN 's' ELSE '' END));
    IF step ~ 'hour|minute|second' OR zone ~* '^(etc/)?(utc|gmt)$' THEN
        RETURN step;
    -- PostgreSQL would read "UTC+2" as two hours west.
    ELSIF zone !~ '^([A-Za-z]+(/[A-Za-z_-]+)*|Etc/GMT[+-]\d\d?|[A-Z]{3}\d[A-Z]{3})$' THEN
        RAISE invalid_parameter_value;
    END IF;
    PERFORM tasks_internal.now() AT TIME ZONE zone;
    RETURN step || ' in ' || zone;
EXCEPTION WHEN invalid_parameter_value THEN
    PERFORM tasks_internal.refuse_every(value, 'names an unknown time zone', 'Write it as "1 day in Europe/Berlin".');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.zone_of(every text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(nullif(split_part(every, ' in ', 2), ''), 'UTC') $$;

-- The time that is so many intervals after `start`. Counting from the start, and not from the turn before, takes
-- 31 January to 28 February and then to 31 March.
CREATE OR REPLACE FUNCTION tasks_internal.time_of_turn(every text, start timestamptz, turn bigint) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT (start AT TIME ZONE tasks_internal.zone_of(every) + turn * split_part(every, ' in ', 1)::interval)
        AT TIME ZONE tasks_internal.zone_of(every)
$$;

-- The number of the first turn after `moment`.
CREATE OR REPLACE FUNCTION tasks_internal.first_turn_after(every text, start timestamptz, moment timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    step constant interval := split_part(every, ' in ', 1);
    longest constant numeric := extract(epoch FROM step) + extract(month FROM step) * 86400;
    -- A guess that is never too high.
    turn bigint := greatest(0, floor(extract(epoch FROM moment - start) / longest) - 1);
BEGIN
    WHILE tasks_internal.time_of_turn(every, start, turn) <= moment LOOP
        turn := turn + 1;
    END LOOP;
    RETURN turn;
END $$;
