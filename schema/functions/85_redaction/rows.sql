-- Finding and rewriting the rows of any table. The secret is always a parameter, because an error's context quotes the
-- statement.
--
-- The store is searched twice. The first search reads everything, and holds nobody up. The second runs while writers
-- wait, so it reads only the rows that the first one found, which are `known`, and those written since it began: by the
-- transaction `recent` or a later one.

-- Rows that may hold the secret. Ids are read only if it, or a piece of it, could be a part of one.
CREATE OR REPLACE FUNCTION tasks_internal.suspect_rows(
    wanted regclass, secret tasks_internal.secret, known tid[], recent xid
) RETURNS tid[] LANGUAGE plpgsql AS $$
DECLARE
    texts constant text := (
        SELECT string_agg(as_text, ', ') FROM tasks_internal.redaction_columns
        WHERE relation = wanted AND coalesce(treatment NOT IN ('bytes', 'index', 'exempt'), true)
            AND (type NOT LIKE 'uuid%' OR secret.plain ~* '^[0-9a-f-]+$|[0-9a-f-]{16}'));
    suspects tid[];
BEGIN
    IF texts IS NOT NULL THEN
        EXECUTE format($sql$
            SELECT array_agg(ctid) FROM %s WHERE CASE WHEN $3 IS NULL OR ctid = ANY ($2) OR age(xmin) <= age($3)
                THEN tasks_internal.folded(concat_ws(' ', %s)) LIKE ANY ($1) END
        $sql$, wanted, texts) INTO suspects USING secret.hints, known, recent;
    END IF;
    RETURN suspects;
END $$;

-- SQL for a column's value without the secret $1. `marker` is SQL too.
CREATE OR REPLACE FUNCTION tasks_internal.rewriting_sql(target tasks_internal.redaction_columns, marker text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format(CASE WHEN target.type = 'text[]' THEN 'tasks_internal.list_without(%I, $1, %s)'
        WHEN target.type LIKE 'json%' THEN 'tasks_internal.json_without(%I::jsonb, $1, %s)'
        ELSE 'tasks_internal.text_without(%I, $1, %s)' END, target.column_name, marker)
$$;

-- Changes nothing.
CREATE OR REPLACE FUNCTION tasks_internal.find_in_column(
    target tasks_internal.redaction_columns, secret tasks_internal.secret, suspects tid[]
) RETURNS tasks_internal.finding LANGUAGE plpgsql AS $$
DECLARE
    result tasks_internal.finding;
BEGIN
    EXECUTE format('SELECT $3, count(*), array_agg(%s) FROM %s WHERE ctid = ANY ($2) AND %s', target.task,
        target.relation, CASE
            WHEN target.type = 'jsonb' OR target.place = 'receipts.body' THEN
                format('tasks_internal.json_without(%1$I::jsonb, $1, '''') <> %1$I::jsonb', target.column_name)
            ELSE format('tasks_internal.secret_spans(%s, $1) IS NOT NULL', target.as_text) END)
    INTO result USING secret, suspects, target.place;
    RETURN result;
END $$;

-- A row that an earlier column's update has moved is recent.
CREATE OR REPLACE FUNCTION tasks_internal.redact_column(
    target tasks_internal.redaction_columns, secret tasks_internal.secret, suspects tid[], recent xid
) RETURNS tasks_internal.finding LANGUAGE plpgsql AS $$
DECLARE
    plain_marker constant text := quote_literal(CASE target.treatment WHEN 'name' THEN 'redacted' ELSE '[redacted]' END);
    statement constant text := $sql$
        WITH changed AS (
            UPDATE %1$s SET %2$I = %3$s
            WHERE CASE WHEN ctid = ANY ($2) OR age(xmin) <= age($3)
                THEN CASE WHEN tasks_internal.has_hint(%5$s, ($1).hints) THEN %4$s <> %2$I%7$s END END
            RETURNING %6$s AS task)
        SELECT $4, count(*), array_agg(task) FROM changed $sql$;
    marker text;
    result tasks_internal.finding;
BEGIN
    -- Values that must be unique may have differed only in their secrets. Then each gets a marker of its own.
    FOREACH marker IN ARRAY ARRAY[plain_marker, $m$'redacted-' || left(gen_random_uuid()::text, 8)$m$] LOOP
        BEGIN
            EXECUTE format(statement, target.relation, target.column_name, tasks_internal.rewriting_sql(target, marker),
                tasks_internal.rewriting_sql(target, plain_marker), target.as_text, target.task,
                CASE target.type WHEN 'json' THEN '::jsonb' END)
            INTO result USING secret, suspects, recent, target.place;
            RETURN result;
        EXCEPTION WHEN unique_violation THEN
            IF marker <> plain_marker THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END $$;

-- What the store derives from the text of these tasks: their index keys and their search documents.
CREATE OR REPLACE FUNCTION tasks_internal.derive_again(touched uuid[]) RETURNS void
LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    -- Naming the column fires derive_keys.
    UPDATE tasks.tasks SET source = source WHERE id = ANY (touched);
    PERFORM tasks_internal.index_text(id, 0, content, description, tags || acceptance)
    FROM tasks_internal.all_tasks() WHERE id = ANY (touched);
    UPDATE tasks_internal.search_documents d SET document = tasks_internal.search_document(NULL, n.text, '{}'), unread = NULL
    FROM tasks.task_notes n WHERE n.task_id = ANY (touched) AND (d.task_id, d.note_id) = (n.task_id, n.id);
END $$;
