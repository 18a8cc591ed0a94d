-- Retention: the owner says how long an ended task keeps each of three kinds of data, and the sweep removes what is
-- older. No age is set at first. The task itself, with its notes, attempts and files, is only ever deleted by `prune`.
--
--   transcripts   its messages and checkpoints
--   diffs         its stored diff, and what its checks printed
--   history       its events but the first and the one that ended it; of a pruned task, all that `prune` left
--
-- Receipts, the terms of orders and the ledger are never removed. This file says what is due, removing.sql removes it,
-- and batches.sql finds it.

-- It is open, or `retry` can make it so.
CREATE OR REPLACE FUNCTION tasks_internal.may_go_on(task tasks.tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT task.finished_at IS NULL OR (task.status IN ('failed', 'expired') AND NOT task.is_order)
$$;

-- Whether a task that may go on builds on this one. Watches stand for references, continuations, claim conditions and
-- judgments. Whoever waits for a story builds on its slices.
CREATE OR REPLACE FUNCTION tasks_internal.is_built_on(task tasks.tasks) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM (
            SELECT task.parent_id
            UNION ALL SELECT delegated_from FROM tasks.task_orders WHERE task_id = task.id
            UNION ALL SELECT task_id FROM tasks.task_dependencies WHERE depends_on IN (task.id, task.parent_id)
            UNION ALL SELECT task_id FROM tasks.task_links WHERE linked_to = task.id
            UNION ALL SELECT watcher FROM tasks_internal.watches WHERE watched = task.id
        ) others (id), LATERAL (SELECT * FROM tasks_internal.all_tasks() t WHERE t.id = others.id OFFSET 0) other
        WHERE tasks_internal.may_go_on(other))
    -- Tasks with one correlation id may share their agent's session.
    OR (task.correlation_id IS NOT NULL AND EXISTS (SELECT FROM tasks.task_checkpoints WHERE task_id = task.id)
        AND EXISTS (SELECT FROM tasks_internal.all_tasks() other
            WHERE correlation_id = task.correlation_id AND tasks_internal.may_go_on(other)))
    -- Only the next turn counts, or a series that never ends would keep every one.
    OR (task.series IS NOT NULL AND (
        SELECT finished_at IS NULL FROM tasks_internal.all_tasks()
        WHERE series = task.series AND created_at > task.created_at ORDER BY created_at LIMIT 1) IS TRUE);
END $$;

-- Why an ended task keeps everything, however old it is. NULL if nothing speaks for that.
CREATE OR REPLACE FUNCTION tasks_internal.reason_to_keep(task tasks.tasks) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE
        WHEN tasks_internal.may_go_on(task) THEN 'retryable'
        WHEN EXISTS (
            SELECT FROM tasks.task_landings
            WHERE task_id = task.id AND landed_commit IS NULL AND (diff <> '' OR candidates <> '{}')) THEN 'unlanded'
        WHEN tasks_internal.is_built_on(task) THEN 'needed' END;
END $$;

-- All but the two events by which views say who added a task and who ended it.
CREATE OR REPLACE FUNCTION tasks_internal.spare_events(task uuid) RETURNS SETOF tasks.task_events
LANGUAGE sql STABLE AS $$
    SELECT * FROM tasks.task_events WHERE task_id = task AND kind <> 'created' AND id IS DISTINCT FROM (
        SELECT id FROM tasks.task_events WHERE task_id = task AND to_status IS NOT NULL ORDER BY id DESC LIMIT 1)
$$;

-- The kinds that this id has, and that are older than their `cutoffs`. "leftovers" is the history of a pruned task or
-- model run. Nothing of them is due while `kept_as` gives a reason.
CREATE OR REPLACE FUNCTION tasks_internal.overdue_parts(wanted uuid, cutoffs jsonb, OUT kinds text[], OUT kept_as text)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    history constant timestamptz := cutoffs ->> 'history';
    task tasks.tasks;
    removed tasks_internal.removals;
BEGIN
    kinds := '{}';
    SELECT * INTO task FROM tasks_internal.all_tasks() WHERE id = wanted;
    IF NOT FOUND THEN
        -- The record of a redaction has no task either, and stays.
        IF NOT EXISTS (SELECT FROM tasks.model_runs WHERE id = wanted) AND (
            SELECT bool_and(kind <> 'store_redacted' AND (created_at <= history OR kind IN ('archived', 'pruned')))
            FROM tasks.task_events WHERE task_id = wanted AND history IS NOT NULL)
        THEN
            kinds := '{leftovers}';
        END IF;
        RETURN;
    ELSIF task.finished_at IS NULL THEN
        RETURN;
    END IF;

    SELECT * INTO removed FROM tasks_internal.removals WHERE task_id = wanted;
    -- An order's events are its record.
    IF task.finished_at <= history AND NOT task.is_order THEN
        kinds := ARRAY(SELECT 'history' FROM tasks_internal.spare_events(wanted) WHERE created_at <= history LIMIT 1);
    END IF;
    IF task.attempt IS NOT NULL AND task.finished_at <= (cutoffs ->> 'transcripts')::timestamptz
        AND coalesce(removed.transcripts < task.finished_at, true)
    THEN
        kinds := kinds || ARRAY(
            SELECT 'transcripts' FROM tasks.task_messages WHERE task_id = wanted AND NOT tasks_internal.is_stub(payload)
            UNION ALL SELECT 'transcripts' FROM tasks.task_checkpoints WHERE task_id = wanted LIMIT 1);
    END IF;
    IF task.attempt IS NOT NULL AND task.finished_at <= (cutoffs ->> 'diffs')::timestamptz
        AND coalesce(removed.diffs < task.finished_at, true)
    THEN
        kinds := kinds || ARRAY(
            SELECT 'diffs' FROM tasks.task_landings WHERE task_id = wanted AND diff <> ''
            UNION ALL SELECT 'diffs' FROM tasks.task_evidence WHERE task_id = wanted AND output <> '' LIMIT 1);
    END IF;
    IF kinds <> '{}' THEN
        kept_as := tasks_internal.reason_to_keep(task);
    END IF;
END $$;

-- The one message that stands for an attempt's removed transcript.
CREATE OR REPLACE FUNCTION tasks_internal.is_stub(payload jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT payload ? 'removed_messages' $$;

-- The times up to which each kind is due, under these ages.
CREATE OR REPLACE FUNCTION tasks_internal.retention_cutoffs(ages jsonb) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT coalesce(jsonb_object_agg(key, tasks_internal.now() - tasks_internal.parse_duration(value, key)), '{}')
    FROM jsonb_each_text(ages) WHERE value IS NOT NULL
$$;

-- What retention's own event has in place of a task's id. It comes before every other.
CREATE OR REPLACE FUNCTION tasks_internal.retention_id() RETURNS uuid
LANGUAGE sql IMMUTABLE AS $$ SELECT '00000000-0000-0000-0000-000000000000'::uuid $$;

-- The next ids that have events, which every task has, pruned or not. It skips through the index.
CREATE OR REPLACE FUNCTION tasks_internal.ids_after(start uuid, most integer) RETURNS uuid[]
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE walk (id, place) AS (
        SELECT coalesce(start, tasks_internal.retention_id()), 0
        UNION ALL
        SELECT (SELECT task_id FROM tasks.task_events WHERE task_id > walk.id ORDER BY task_id LIMIT 1), place + 1
        FROM walk WHERE id IS NOT NULL AND place < most)
    SELECT coalesce(array_agg(id ORDER BY place), '{}') FROM walk WHERE place > 0 AND id IS NOT NULL
$$;
