-- Retention walks through all ids in laps, a batch to a transaction, and the store remembers how far it has come. That
-- needs no index that claims would pay for, and a task that had to be kept is simply met again on the next lap.

CREATE OR REPLACE FUNCTION tasks_internal.has_retention() RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT coalesce(history, transcripts, diffs) IS NOT NULL FROM tasks_internal.retention WHERE only_row
$$;

CREATE OR REPLACE FUNCTION tasks_internal.run_retention_batch(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, '{}');
    most_looked_at constant integer := 2000;
    most_tasks constant integer := 200;
    most_messages constant integer := 20000;
    setting tasks_internal.retention;
    cutoffs jsonb;
    ids uuid[];
    latest uuid;
    parts record;
    due uuid[] := '{}';
    messages bigint := 0;
    removed jsonb;
    has_more boolean;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    SELECT * INTO setting FROM tasks_internal.retention
    WHERE only_row AND tasks_internal.has_retention() AND coalesce(rests_until <= tasks_internal.now(), true)
    FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN '{"more": false, "removed": {}}';
    END IF;

    cutoffs := tasks_internal.retention_cutoffs(tasks_internal.retention_ages(setting));
    ids := tasks_internal.ids_after(setting.walked_to, most_looked_at);
    FOREACH latest IN ARRAY ids LOOP
        parts := tasks_internal.overdue_parts(latest, cutoffs);
        CONTINUE WHEN parts.kinds = '{}' OR parts.kept_as IS NOT NULL;
        due := due || latest;
        IF 'transcripts' = ANY (parts.kinds) THEN
            messages := messages + tasks_internal.last_message_number(latest);
        END IF;
        EXIT WHEN cardinality(due) = most_tasks OR messages >= most_messages;
    END LOOP;
    removed := tasks_internal.remove_overdue(due, cutoffs);

    has_more := cardinality(ids) = most_looked_at OR latest IS DISTINCT FROM ids[cardinality(ids)];
    UPDATE tasks_internal.retention SET walked_to = CASE WHEN has_more THEN latest END,
        -- A lap of several batches is too much work to repeat with every sweep.
        rests_until = CASE WHEN NOT has_more AND walked_to IS NOT NULL THEN tasks_internal.now() + interval '6 hours' END
    WHERE only_row;
    -- The counts would tell an agent of hidden tasks.
    RETURN jsonb_build_object('more', has_more, 'removed', CASE operator WHEN 'owner' THEN removed ELSE '{}' END);
END $$;

-- Applies the owner's retention to the next batch of tasks, whoever calls it. Repeat it while `more` is true.
CREATE OR REPLACE FUNCTION tasks.retention_apply(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.run_retention_batch(args) $$;
