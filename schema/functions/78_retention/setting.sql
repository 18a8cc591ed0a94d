-- The owner's three ages, and a forecast of what they remove.

CREATE OR REPLACE FUNCTION tasks_internal.retention_ages(setting tasks_internal.retention) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_build_object('history', setting.history, 'transcripts', setting.transcripts, 'diffs', setting.diffs)
$$;

-- An age as it is stored and shown, or NULL for "off".
CREATE OR REPLACE FUNCTION tasks_internal.age_arg(args jsonb, kind text, so_far text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    age constant text := lower(btrim(args ->> kind));
BEGIN
    IF age IS NULL THEN
        RETURN so_far;
    ELSIF age IN ('off', 'never', 'none', 'forever', 'for ever') THEN
        RETURN NULL;
    ELSIF tasks_internal.parse_duration(age, kind) = '0' THEN
        PERFORM tasks_internal.refuse('invalid', format('an age of zero for %s could mean "at once" or "never"', kind),
            hint => 'Write off to keep it for ever, or a short age such as 1h.');
    END IF;
    RETURN regexp_replace(age, '(\d)$', '\1d');
END $$;

-- How many tasks would lose each kind now, and how many are old enough but kept. Ids are random, so in a large store
-- the first ones are a fair sample, and the last of them tells which share of the whole they are.
CREATE OR REPLACE FUNCTION tasks_internal.retention_forecast(cutoffs jsonb, sample_size integer) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    ids constant uuid[] := CASE WHEN cutoffs = '{}' THEN '{}' ELSE tasks_internal.ids_after(NULL, sample_size) END;
    is_sample constant boolean := cardinality(ids) = sample_size;
    scale constant float8 :=
        CASE WHEN is_sample THEN 2^32 / (('x' || left(ids[sample_size]::text, 8))::bit(32)::bigint + 1) ELSE 1 END;
BEGIN
    RETURN (
        SELECT jsonb_build_object('is_estimate', is_sample,
            'due', jsonb_build_object(
                'history', round(scale * count(*) FILTER (WHERE kept_as IS NULL AND kinds && '{history,leftovers}')),
                'transcripts', round(scale * count(*) FILTER (WHERE kept_as IS NULL AND kinds && '{transcripts}')),
                'diffs', round(scale * count(*) FILTER (WHERE kept_as IS NULL AND kinds && '{diffs}'))),
            'kept', jsonb_build_object(
                'retryable', round(scale * count(*) FILTER (WHERE kept_as = 'retryable')),
                'unlanded', round(scale * count(*) FILTER (WHERE kept_as = 'unlanded')),
                'needed', round(scale * count(*) FILTER (WHERE kept_as = 'needed'))))
        FROM unnest(ids) id, tasks_internal.overdue_parts(id, cutoffs));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.set_retention(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    setting tasks_internal.retention;
    forecast jsonb;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{history,transcripts,diffs,dry_run}', 'sees to retention');
    SELECT * INTO setting FROM tasks_internal.retention WHERE only_row;
    setting.history := tasks_internal.age_arg(args, 'history', setting.history);
    setting.transcripts := tasks_internal.age_arg(args, 'transcripts', setting.transcripts);
    setting.diffs := tasks_internal.age_arg(args, 'diffs', setting.diffs);
    forecast := tasks_internal.retention_forecast(
        tasks_internal.retention_cutoffs(tasks_internal.retention_ages(setting)), sample_size => 20000);
    IF NOT tasks_internal.flag_arg(args, 'dry_run') AND jsonb_strip_nulls(args - 'dry_run') <> '{}' THEN
        -- This waits for a batch that is under way, so none goes by the old ages once the call has returned.
        UPDATE tasks_internal.retention SET walked_to = NULL, rests_until = NULL,
            history = tasks_internal.age_arg(args, 'history', history),
            transcripts = tasks_internal.age_arg(args, 'transcripts', transcripts),
            diffs = tasks_internal.age_arg(args, 'diffs', diffs)
        WHERE only_row;
    END IF;
    RETURN forecast || jsonb_build_object(
        'ages', tasks_internal.retention_ages(setting), 'dry_run', tasks_internal.flag_arg(args, 'dry_run'));
END $$;

-- Sets how long ended tasks keep their `history`, `transcripts` and `diffs`: each an age, or "off". It returns the ages
-- and what is due under them, and removes nothing itself. For the owner.
CREATE OR REPLACE FUNCTION tasks.store_retention(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.set_retention(args) $$;
