-- Having the store to oneself for a rewrite. Readers go on, and both steps end with the transaction.

-- Waits for every open write, so that none can store an old copy afterwards. Writers take the tables in many orders, so
-- this gives way and tries again before PostgreSQL would end one of them for a deadlock.
CREATE OR REPLACE FUNCTION tasks_internal.hold_writers() RETURNS void
LANGUAGE plpgsql SET lock_timeout = '250ms' AS $$
DECLARE
    gives_up_at constant timestamptz := clock_timestamp() + interval '30 seconds';
    tables constant text := (
        SELECT string_agg(relation::text, ', ' ORDER BY
            relation <> 'tasks_internal.idempotency_keys'::regclass, relation <> 'tasks.tasks'::regclass, relation::text)
        FROM (SELECT DISTINCT relation FROM tasks_internal.redaction_columns) each_table
        WHERE relation <> 'tasks_internal.redaction_pads'::regclass);
BEGIN
    WHILE clock_timestamp() < gives_up_at LOOP
        BEGIN
            EXECUTE format('LOCK %s IN EXCLUSIVE MODE', tables);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.1 * random());
        END;
    END LOOP;
    PERFORM tasks_internal.refuse('unavailable', 'another transaction has been writing to the store for 30 seconds',
        hint => 'Nothing was changed. Let it end, and try again.');
END $$;

-- Switches off the triggers that keep history and terms from changing, and returns the SQL that switches them on. No
-- other transaction ever sees them off, and they need no exception that a caller could ask for.
CREATE OR REPLACE FUNCTION tasks_internal.lift_guards() RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    statements constant text := (
        SELECT string_agg(format('ALTER TABLE %s %%1$s TRIGGER %I', tgrelid::regclass, tgname), '; ') FROM pg_trigger
        WHERE tgfoid IN ('tasks_internal.refuse_rewrite'::regproc, 'tasks_internal.refuse_new_terms'::regproc)
            AND tgenabled = 'O');
BEGIN
    EXECUTE format(statements, 'DISABLE');
    RETURN format(statements, 'ENABLE');
END $$;
