-- A story ends with its last slice, by whatever route that slice ends. Held follow-ups don't count as open.
--
--   A slice is open, or the story is paused     it stays open
--   A slice has failed or expired               it stays open, since what waits for the story needs that work too
--   A slice is completed                        it is completed
--   All its slices are cancelled                it is cancelled
--
-- Nobody asked for that end, so it is not final: `self_ended` is true, a new slice reopens the story, and an editor may
-- still give it any status that an open story could take.

-- What a story's slices add up to: "open", "failed", "completed", "held" (only follow-ups are left, and nothing was
-- completed), "cancelled" or "empty".
CREATE OR REPLACE FUNCTION tasks_internal.sum_of_slices(story_id uuid) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
BEGIN
    -- The usual answer, from the first open slice in the index.
    IF EXISTS (
        SELECT FROM unnest(tasks_internal.open_statuses()) wanted, LATERAL (
            SELECT FROM tasks.tasks WHERE parent_id = story_id AND status = wanted AND NOT on_hold LIMIT 1) slice
    ) THEN
        RETURN 'open';
    END IF;
    RETURN (
        SELECT CASE WHEN bool_or(status IN ('failed', 'expired')) THEN 'failed'
            WHEN bool_or(status = 'completed') THEN 'completed'
            WHEN bool_or(on_hold) THEN 'held'
            WHEN count(*) > 0 THEN 'cancelled' ELSE 'empty' END
        FROM tasks_internal.all_tasks() WHERE parent_id = story_id);
END $$;

-- Ends those of these stories that have nothing left to do. Returns the tasks that this unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.finish_stories(request tasks_internal.request, ids uuid[]) RETURNS uuid[]
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    story tasks.tasks;
    outcome text;
    unblocked uuid[] := '{}';
BEGIN
    -- Lock first, and read afterwards. Of two last slices that end at once, the second then sees the first.
    PERFORM FROM tasks.tasks WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    FOR story IN SELECT * FROM tasks.tasks WHERE id = ANY (ids) ORDER BY id LOOP
        CONTINUE WHEN story.status NOT IN ('pending', 'in_progress') OR story.self_ended IS FALSE;
        outcome := tasks_internal.sum_of_slices(story.id);
        CONTINUE WHEN outcome NOT IN ('completed', 'cancelled');
        request.reason := CASE outcome WHEN 'completed' THEN 'its last slice is done'
            ELSE 'all its slices are cancelled' END;
        unblocked := unblocked || tasks_internal.set_status(request, story, outcome);
        UPDATE tasks.tasks SET self_ended = true WHERE id = story.id;
    END LOOP;
    RETURN unblocked;
END $$;

-- The caller is about to end these locked stories itself, so they must not end with their slices first. The mark goes
-- with their next change of status, in this same transaction.
CREATE OR REPLACE FUNCTION tasks_internal.reserve_endings(ids uuid[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    UPDATE tasks.tasks SET self_ended = false WHERE id = ANY (ids) AND (kind = 'story' AND finished_at IS NULL) IS TRUE;
END $$;

-- An editor has asked for the very status that a locked story took by itself, which makes it final.
CREATE OR REPLACE FUNCTION tasks_internal.confirm_ending(request tasks_internal.request, story_id uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    UPDATE tasks.tasks SET self_ended = NULL WHERE id = story_id;
    UPDATE tasks.task_archive SET self_ended = NULL WHERE id = story_id;
    PERFORM tasks.task_log_event(request, story_id, 'confirmed');
END $$;

-- Why an open story won't move on unless somebody acts, or NULL. It is "empty" while it has no slice to work on,
-- "failed" when only failures are left, and "finished" when its work is done but it is open, as after reopening it.
CREATE OR REPLACE FUNCTION tasks_internal.attention_of(story tasks.tasks) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF story.status NOT IN ('pending', 'in_progress') THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT CASE WHEN slices = 'failed' THEN 'failed' WHEN slices = 'completed' THEN 'finished'
            -- A blocked story can be split when its turn comes.
            WHEN slices IN ('empty', 'cancelled') AND NOT story.blocked THEN 'empty' END
        FROM tasks_internal.sum_of_slices(story.id) slices);
END $$;

-- The key "story" for the result of a write that ended a slice, if its story has no open slice left and the caller
-- sees it. The acceptance list is there because nobody has checked it for the story as a whole.
CREATE OR REPLACE FUNCTION tasks_internal.story_news(slice tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((
        SELECT jsonb_build_object('story', tasks_internal.task_reference(id) || jsonb_build_object(
            'attention', tasks_internal.attention_of(story), 'acceptance', coalesce(acceptance, '{}')))
        FROM tasks.tasks story
        WHERE id = slice.parent_id AND slice.finished_at IS NOT NULL
            AND (self_ended OR tasks_internal.attention_of(story) IS NOT NULL)), '{}');
END $$;
