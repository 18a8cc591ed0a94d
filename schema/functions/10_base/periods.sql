-- The start of a period: a time, or a duration that is counted back from now. NULL if none was given.
CREATE OR REPLACE FUNCTION tasks_internal.since_arg(args jsonb) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := btrim(tasks_internal.text_arg(args, 'since', 100));
BEGIN
    RETURN CASE WHEN value ~ '^\d{4}-' THEN tasks_internal.parse_time(value, 'since')
        WHEN value IS NOT NULL THEN tasks_internal.now() - tasks_internal.parse_duration(value, 'since') END;
END $$;
