-- Replacing a secret wherever the store holds it, in one transaction. columns.sql says what happens to each column,
-- forms.sql and matching.sql what counts as the secret, and rows.sql why the store is searched twice.

-- The first search. Returns each table's suspect rows, by its name.
CREATE OR REPLACE FUNCTION tasks_internal.survey(secret tasks_internal.secret) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    suspects constant jsonb := (
        SELECT jsonb_object_agg(relation::text, tasks_internal.suspect_rows(relation, secret, NULL, NULL)::text)
        FROM (SELECT DISTINCT relation FROM tasks_internal.redaction_columns) each_table);
    target tasks_internal.redaction_columns;
BEGIN
    FOR target IN SELECT * FROM tasks_internal.redaction_columns
        WHERE treatment = 'fixed' AND suspects ->> relation::text IS NOT NULL ORDER BY place
    LOOP
        IF (tasks_internal.find_in_column(target, secret, (suspects ->> target.relation::text)::tid[])).rows > 0 THEN
            PERFORM tasks_internal.refuse_as_secret(format('%s (%s)', target.reason, target.place));
        END IF;
    END LOOP;
    RETURN suspects;
END $$;

-- Returns the report.
CREATE OR REPLACE FUNCTION tasks_internal.rewrite_store(secret tasks_internal.secret, is_trial boolean) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    recent constant xid := pg_snapshot_xmin(pg_current_snapshot())::xid;
    known constant jsonb := tasks_internal.survey(secret);
    known_blobs constant text[] := tasks_internal.blobs_with(secret, NULL, NULL);
    known_transcripts constant uuid[] := tasks_internal.transcripts_with(secret, NULL, NULL);
    restore_guards text;
    each_table regclass;
    suspects tid[];
    target tasks_internal.redaction_columns;
    replaced tasks_internal.finding[];
    kept tasks_internal.finding[];
BEGIN
    PERFORM tasks_internal.hold_writers();
    restore_guards := tasks_internal.lift_guards();
    replaced := ARRAY[
        tasks_internal.redact_transcripts(secret, tasks_internal.transcripts_with(secret, known_transcripts, recent)),
        tasks_internal.redact_blobs(secret, tasks_internal.blobs_with(secret, known_blobs, recent))];
    FOR each_table IN SELECT DISTINCT relation FROM tasks_internal.redaction_columns LOOP
        suspects := tasks_internal.suspect_rows(each_table, secret, (known ->> each_table::text)::tid[], recent);
        -- What is kept comes first, while the rows are still where they were found.
        FOR target IN SELECT * FROM tasks_internal.redaction_columns
            WHERE relation = each_table AND suspects IS NOT NULL AND coalesce(treatment, 'kept') IN ('kept', 'prose', 'name')
            ORDER BY coalesce(treatment, 'kept') <> 'kept', column_name
        LOOP
            IF target.treatment IN ('prose', 'name') THEN
                replaced := replaced || tasks_internal.redact_column(target, secret, suspects, recent);
            ELSE
                kept := kept || tasks_internal.find_in_column(target, secret, suspects);
            END IF;
        END LOOP;
    END LOOP;
    EXECUTE restore_guards;
    IF NOT is_trial THEN
        PERFORM tasks_internal.derive_again(tasks_internal.tasks_in(replaced)), tasks_internal.log_redaction(replaced),
            tasks_internal.renew_statistics(replaced);
    END IF;
    RETURN tasks_internal.redaction_report(replaced, kept);
END $$;

-- The planner's statistics hold samples of each column.
CREATE OR REPLACE FUNCTION tasks_internal.renew_statistics(replaced tasks_internal.finding[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    tables constant text := (
        SELECT string_agg(DISTINCT relation::text, ', ') FROM tasks_internal.redaction_columns
        JOIN unnest(replaced) USING (place) WHERE rows > 0);
BEGIN
    IF tables IS NOT NULL THEN
        EXECUTE format('ANALYZE tasks_internal.search_documents, %s', tables);
    END IF;
END $$;

-- It reads whole tables, so it takes back the setting that discourages that.
CREATE OR REPLACE FUNCTION tasks_internal.redact_secret(given text, is_trial boolean) RETURNS jsonb
LANGUAGE plpgsql SET enable_seqscan = on AS $$
DECLARE
    report jsonb;
BEGIN
    BEGIN
        report := tasks_internal.rewrite_store(tasks_internal.prepared_secret(given), is_trial);
        IF is_trial THEN
            RAISE SQLSTATE 'TD100';
        END IF;
    EXCEPTION WHEN SQLSTATE 'TD100' THEN
        -- Catching it has undone the rewrite, and kept the report.
        NULL;
    END;
    PERFORM tasks_internal.remove_pads();
    RETURN report || jsonb_build_object('dry_run', is_trial);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.run_redaction(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    broken text;
BEGIN
    PERFORM tasks_internal.begin_redaction(args, '{secret,pad_id,padded,dry_run}');
    RETURN tasks_internal.redact_secret(tasks_internal.secret_arg(args), tasks_internal.flag_arg(args, 'dry_run'));
EXCEPTION WHEN OTHERS THEN
    IF SQLSTATE LIKE 'TD%' THEN
        RAISE;
    END IF;
    -- PostgreSQL's own message may quote a row, and would go to its log.
    GET STACKED DIAGNOSTICS broken = CONSTRAINT_NAME;
    PERFORM tasks_internal.refuse('unavailable',
        concat('the redaction failed with SQLSTATE ', SQLSTATE, ' on ' || nullif(broken, '')),
        hint => 'Nothing was changed. Try again; if it persists, report this message.');
END $$;

-- Replaces a secret wherever it is stored, and reports where it was and what can't be rewritten. Give it as `secret`,
-- which the server may log with the statement. Or fill it up with spaces to the length of a `redaction_pad`, and give
-- it XOR that pad, in hex, as `padded`, with the `pad_id`.
CREATE OR REPLACE FUNCTION tasks.store_redact(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.run_redaction(args) $$;
