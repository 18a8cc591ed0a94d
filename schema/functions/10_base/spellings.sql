-- Statuses, priorities, dates and durations, as people and models write them.

-- NULL for a word that is no status.
CREATE OR REPLACE FUNCTION tasks_internal.status_named(value text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{"pending": "pending", "todo": "pending",
        "inprogress": "in_progress", "doing": "in_progress", "started": "in_progress", "active": "in_progress",
        "paused": "paused", "pause": "paused", "onhold": "paused", "review": "review", "inreview": "review",
        "completed": "completed", "complete": "completed", "done": "completed", "finished": "completed",
        "cancelled": "cancelled", "canceled": "cancelled", "cancel": "cancelled",
        "failed": "failed", "expired": "expired"}'::jsonb ->> translate(lower(value), ' _-', '')
$$;

-- Other trackers have these as statuses.
CREATE OR REPLACE FUNCTION tasks_internal.is_waiting_word(value text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(lower(btrim(value)) IN ('blocked', 'waiting'), false) $$;

CREATE OR REPLACE FUNCTION tasks_internal.parse_status(value text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    status constant text := tasks_internal.status_named(value);
BEGIN
    IF status IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', format('unknown status %s', tasks_internal.quoted(value)),
            hint => 'Use one of: pending, in_progress, paused, completed, failed, cancelled.'
                || CASE WHEN tasks_internal.is_waiting_word(value) THEN ' A task is blocked by what it depends on, '
                    || 'and `list --blocked` finds those. To put one aside, pause it.' ELSE '' END);
    END IF;
    RETURN status;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.parse_priority(value text) RETURNS smallint
LANGUAGE plpgsql AS $$
DECLARE
    priority constant text :=
        '{"0": 0, "none": 0, "unset": 0, "1": 1, "low": 1, "normal": 1, "medium": 1,
          "2": 2, "high": 2, "3": 3, "urgent": 3, "critical": 3}'::jsonb
            ->> lower(btrim(coalesce(value, '0')));
BEGIN
    IF priority IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', format('unknown priority %s', tasks_internal.quoted(value)),
            hint => 'Use 0 (none), 1 (normal), 2 (high) or 3 (urgent).');
    END IF;
    RETURN priority;
END $$;

-- ISO 8601 alone: words such as "tomorrow" depend on the caller's time zone, so the client resolves them.
CREATE OR REPLACE FUNCTION tasks_internal.parse_time(value text, label text) RETURNS timestamptz
LANGUAGE plpgsql AS $$
BEGIN
    IF value !~* '^\d{4}-\d\d-\d\d([t ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(z|[+-]\d\d(:?\d\d)?)?)?$' THEN
        RAISE invalid_datetime_format;
    END IF;
    -- Well inside what every client can show, in any time zone.
    IF value::timestamptz NOT BETWEEN '1000-01-01' AND '9999-01-01' THEN
        RAISE datetime_field_overflow;
    END IF;
    RETURN value::timestamptz;
EXCEPTION WHEN data_exception THEN
    PERFORM tasks_internal.refuse('invalid', format('%s %s is not a date', label, tasks_internal.quoted(value)),
        hint => 'Write it as 2027-01-31 or 2027-01-31T17:00:00Z.');
END $$;

-- A bare number means days. A bare "m" is refused: minutes for months would prune far too much.
CREATE OR REPLACE FUNCTION tasks_internal.parse_duration(value text, label text) RETURNS interval
LANGUAGE plpgsql AS $$
DECLARE
    parts constant text[] := regexp_match(lower(value), '^\s*(\d{1,9}(?:\.\d{1,6})?)\s*([a-z]*)\s*$');
    unit constant interval := CASE
        WHEN parts[2] ~ '^(s|secs?|seconds?)$' THEN '1 second'
        WHEN parts[2] ~ '^(mins?|minutes?)$' THEN '1 minute'
        WHEN parts[2] ~ '^(h|hrs?|hours?)$' THEN '1 hour'
        WHEN parts[2] ~ '^(d|days?)?$' THEN '1 day'
        WHEN parts[2] ~ '^(w|wks?|weeks?)$' THEN '7 days'
        WHEN parts[2] ~ '^(mos?|months?)$' THEN '1 month'
        WHEN parts[2] ~ '^(y|yrs?|years?)$' THEN '1 year'
    END;
BEGIN
    IF unit IS NULL OR parts[1]::numeric * extract(epoch FROM unit) > extract(epoch FROM interval '1000 years') THEN
        PERFORM tasks_internal.refuse('invalid', format('%s %s is not a duration', label, tasks_internal.quoted(value)),
            hint => 'Write a number and a unit, such as 30min, 12h, 90d, "2 weeks" or "6 months".');
    END IF;
    RETURN parts[1]::float8 * unit;
END $$;
