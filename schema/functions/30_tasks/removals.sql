-- What readers are told about the things that retention has removed. Its rules are in 78_retention.

-- When it last removed each of a task's `history`, `transcripts` and `diffs`. A kind that is whole has no key.
CREATE OR REPLACE FUNCTION tasks_internal.removed_from(task uuid) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT jsonb_strip_nulls(to_jsonb(r) - 'task_id') FROM tasks_internal.removals r WHERE task_id = task), '{}');
END $$;

-- For a reader that has found nothing of this kind.
CREATE OR REPLACE FUNCTION tasks_internal.refuse_if_removed(task uuid, kind text, what text, hint text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.removed_from(task) ->> kind;
BEGIN
    IF moment IS NOT NULL THEN
        PERFORM tasks_internal.refuse('not_found', hint => hint, message =>
            format('retention removed the %s of task %s on %s', what, tasks_internal.short_id(task),
                to_char(moment, 'YYYY-MM-DD')));
    END IF;
END $$;

-- The key `removed_before` for a page of events that may lack some: no later event has been removed. The page covers
-- the feed after the place `after_place`, and from the time `since`.
CREATE OR REPLACE FUNCTION tasks_internal.gaps_in_events(task uuid, after_place bigint, since timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    whole_since timestamptz;
BEGIN
    SELECT feed_whole_since INTO whole_since FROM tasks_internal.retention
    WHERE only_row AND feed_gaps_end > coalesce(after_place, 0) AND coalesce(since <= feed_whole_since, true);
    RETURN CASE WHEN whole_since IS NULL THEN '{}'
        WHEN task IS NULL OR tasks_internal.removed_from(task) ? 'history'
            THEN jsonb_build_object('removed_before', whole_since)
        ELSE '{}' END;
END $$;
