-- Removing what is due. The caller has locked the tasks, so that none is reopened meanwhile.

-- Each attempt's last message becomes a stub that says what happened, so every reader of messages tells it, and a
-- reopened task goes on counting where it stopped.
CREATE OR REPLACE FUNCTION tasks_internal.remove_transcripts(ids uuid[]) RETURNS void
LANGUAGE sql AS $$
    WITH transcripts AS (
        SELECT task_id, attempt, max(seq) AS last_seq, count(*) AS total FROM tasks.task_messages
        WHERE task_id = ANY (ids) AND NOT tasks_internal.is_stub(payload) GROUP BY 1, 2),
    stubs AS (
        UPDATE tasks.task_messages m SET kind = 'info', payload = jsonb_build_object('removed_messages', total,
            'text', format('Retention removed the transcript of this attempt on %s.',
                to_char(tasks_internal.now(), 'YYYY-MM-DD')))
        FROM transcripts t WHERE (m.task_id, m.seq) = (t.task_id, t.last_seq))
    DELETE FROM tasks.task_messages m USING transcripts t
    WHERE (m.task_id, m.attempt) = (t.task_id, t.attempt) AND m.seq < t.last_seq;
    DELETE FROM tasks.task_checkpoints WHERE task_id = ANY (ids);
$$;

-- Each check keeps its commit, its exit code and the hash of its output, which is what a receipt names.
CREATE OR REPLACE FUNCTION tasks_internal.remove_diffs(ids uuid[]) RETURNS void
LANGUAGE sql AS $$
    UPDATE tasks.task_landings SET diff = NULL, diff_is_cut = false WHERE task_id = ANY (ids) AND diff <> '';
    UPDATE tasks.task_evidence SET output = '[removed by retention]' WHERE task_id = ANY (ids) AND output <> '';
$$;

-- The digest finds a period's attempts by the events that ended them. So before those go, their cost is added to its hour.
CREATE OR REPLACE FUNCTION tasks_internal.carry_usage(going tasks.task_events[]) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO tasks_internal.removed_usage AS earlier
    SELECT date_trunc('hour', e.created_at, 'UTC'),
        coalesce((SELECT viewers FROM tasks_internal.all_tasks() WHERE id = e.task_id), 'owner'),
        max(e.created_at), tasks_internal.usage_totals(array_agg(e.task_id), array_agg(e.attempt))
    FROM unnest(going) e WHERE from_status = 'in_progress' GROUP BY 1, 2
    ON CONFLICT (hour, viewers) DO UPDATE SET last_ended_at = greatest(earlier.last_ended_at, excluded.last_ended_at),
        totals = tasks_internal.sum_of_totals(ARRAY[earlier.totals, excluded.totals])
$$;

-- `standing` are tasks that still exist, and lose their spare events up to `cutoff`. `pruned` ones lose everything but
-- their id and creator, by which an import or a restore knows not to bring them back.
CREATE OR REPLACE FUNCTION tasks_internal.remove_history(standing uuid[], pruned uuid[], cutoff timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    going tasks.task_events[];
BEGIN
    -- The feed counts on from its last place, so that must be an event that stays. Numbering the others first lets
    -- `feed_gaps_end` tell every follower whether it has missed one.
    PERFORM tasks_internal.lock_named('feed');
    PERFORM tasks.task_log_event(tasks_internal.request_by('system', 'retention'), tasks_internal.retention_id(),
        'history_removed');
    PERFORM tasks_internal.number_events();
    -- Another sweep that writes these out would lock the same events in another order.
    PERFORM FROM tasks_internal.feed_stretches FOR UPDATE;
    going := ARRAY(
        SELECT e FROM unnest(standing) task, tasks_internal.spare_events(task) e WHERE created_at <= cutoff
        UNION ALL SELECT e FROM tasks.task_events e WHERE task_id = ANY (pruned));

    PERFORM tasks_internal.carry_usage(going);
    INSERT INTO tasks_internal.forgotten_tasks
    SELECT task_id, actor FROM unnest(going) WHERE kind = 'created' ON CONFLICT DO NOTHING;
    UPDATE tasks_internal.retention SET
        feed_gaps_end = greatest(feed_gaps_end, (SELECT max(place) FROM unnest(going) g, LATERAL (
            SELECT place FROM tasks_internal.placed_events() e WHERE (e.task_id, e.id) = (g.task_id, g.id) OFFSET 0) placed)),
        feed_whole_since = greatest(feed_whole_since, (SELECT max(created_at) FROM unnest(going)))
    WHERE only_row;

    PERFORM set_config('taskdb.retention', 'removing', true);
    DELETE FROM tasks.task_events e USING unnest(going) g WHERE (e.task_id, e.id) = (g.task_id, g.id);
    DELETE FROM tasks.task_events WHERE task_id = tasks_internal.retention_id() AND id < (
        SELECT max(id) FROM tasks.task_events WHERE task_id = tasks_internal.retention_id());
    DELETE FROM tasks.task_notes WHERE task_id = ANY (pruned);
    PERFORM set_config('taskdb.retention', '', true);
    DELETE FROM tasks.task_attempts WHERE task_id = ANY (pruned);
    DELETE FROM tasks.task_specs WHERE task_id = ANY (pruned);
    DELETE FROM tasks.task_reviews WHERE task_id = ANY (pruned);
    -- An earlier release's `prune` left these too.
    DELETE FROM tasks.task_questions WHERE task_id = ANY (pruned);
    DELETE FROM tasks.task_bids WHERE task_id = ANY (pruned);
END $$;

-- Removes what is due of these ids, and returns how many tasks lost each kind. One that another transaction has locked,
-- or whose notification is still to be sent, waits for the next lap.
CREATE OR REPLACE FUNCTION tasks_internal.remove_overdue(ids uuid[], cutoffs jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    locked constant uuid[] := ARRAY(SELECT id FROM tasks.tasks WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED)
        || ARRAY(SELECT id FROM tasks.task_archive WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED);
    due record;
BEGIN
    -- It looks again, now that they can't change.
    SELECT coalesce(array_agg(id) FILTER (WHERE 'transcripts' = ANY (kinds)), '{}') AS transcripts,
        coalesce(array_agg(id) FILTER (WHERE 'diffs' = ANY (kinds)), '{}') AS diffs,
        coalesce(array_agg(id) FILTER (WHERE 'history' = ANY (kinds)), '{}') AS history,
        coalesce(array_agg(id) FILTER (WHERE kinds = '{leftovers}'), '{}') AS pruned
    INTO due FROM unnest(ids) id, tasks_internal.overdue_parts(id, cutoffs)
    WHERE kept_as IS NULL AND (id = ANY (locked) OR kinds = '{leftovers}')
        AND id NOT IN (SELECT task_id FROM tasks_internal.outbox WHERE task_id = ANY (ids));

    INSERT INTO tasks_internal.removals AS earlier
    SELECT id, CASE WHEN id = ANY (due.history) THEN moment END, CASE WHEN id = ANY (due.transcripts) THEN moment END,
        CASE WHEN id = ANY (due.diffs) THEN moment END
    FROM (SELECT DISTINCT unnest(due.history || due.transcripts || due.diffs)) each_task (id)
    ON CONFLICT (task_id) DO UPDATE SET history = coalesce(excluded.history, earlier.history),
        transcripts = coalesce(excluded.transcripts, earlier.transcripts), diffs = coalesce(excluded.diffs, earlier.diffs);
    PERFORM tasks_internal.remove_transcripts(due.transcripts), tasks_internal.remove_diffs(due.diffs);
    IF due.history || due.pruned <> '{}' THEN
        PERFORM tasks_internal.remove_history(due.history, due.pruned, (cutoffs ->> 'history')::timestamptz);
    END IF;
    RETURN jsonb_build_object('history', cardinality(due.history || due.pruned),
        'transcripts', cardinality(due.transcripts), 'diffs', cardinality(due.diffs));
END $$;
