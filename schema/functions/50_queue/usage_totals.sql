-- Adding up what attempts cost. `usage` is any object that an agent cares to send, so only its four known figures are
-- added, and only where they are plausible numbers. A figure that nobody reported is NULL: unknown is not zero.

CREATE OR REPLACE FUNCTION tasks_internal.figure_in(usage jsonb, key text) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN usage -> key BETWEEN '0' AND '1e15' THEN (usage -> key)::numeric END
$$;

-- `unpriced` counts the attempts in which a worker ran an agent, or that have a usage, but whose cost is unknown.
CREATE OR REPLACE FUNCTION tasks_internal.usage_totals(ids uuid[], numbers integer[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'input_tokens', round(sum(tasks_internal.figure_in(usage, 'input_tokens'))),
            'output_tokens', round(sum(tasks_internal.figure_in(usage, 'output_tokens'))),
            'cached_tokens', round(sum(tasks_internal.figure_in(usage, 'cached_tokens'))),
            'cost_usd', round(sum(tasks_internal.figure_in(usage, 'cost_usd')), 9),
            'attempts', count(*),
            'unpriced', count(*) FILTER (WHERE (runtime ? 'agent' OR usage IS NOT NULL)
                AND tasks_internal.figure_in(usage, 'cost_usd') IS NULL))
        FROM unnest(ids, numbers) wanted (id, number), LATERAL (
            SELECT usage, runtime FROM tasks.task_attempts a
            WHERE a.task_id = wanted.id AND a.number = wanted.number OFFSET 0) attempt);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.usage_of(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT tasks_internal.usage_totals(array_agg(task.id), array_agg(number))
        FROM generate_series(1, task.attempt) number);
END $$;

-- Adds up results of `usage_totals`.
CREATE OR REPLACE FUNCTION tasks_internal.sum_of_totals(parts jsonb[]) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_object_agg(key, total)
    FROM (SELECT key, sum(value::numeric) AS total FROM unnest(parts) part, jsonb_each_text(part) GROUP BY key) sums
$$;

-- Adds the attempts since a time whose events retention has removed. They are known by the hour.
CREATE OR REPLACE FUNCTION tasks_internal.with_removed_usage(totals jsonb, since timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    removed constant jsonb[] := ARRAY(
        SELECT r.totals FROM tasks_internal.removed_usage r
        WHERE hour >= date_trunc('hour', since, 'UTC') AND last_ended_at >= since);
BEGIN
    RETURN CASE WHEN removed = '{}' THEN totals ELSE tasks_internal.sum_of_totals(removed || totals) END;
END $$;
