-- A story holds slices, one level deep. It starts with its first slice and ends with its last (story_endings.sql). Its
-- slices wait while it is paused or blocked (dependencies.sql), and rank by its priority if they have none.
--
-- An assignee may see a slice without its story, or a story without its slices, so the functions that keep the two in
-- step see past row security.

CREATE OR REPLACE FUNCTION tasks_internal.count_slices(story_id uuid) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'total', count(*),
            'open', count(*) FILTER (WHERE status = ANY (tasks_internal.open_statuses())),
            'completed', count(*) FILTER (WHERE status = 'completed'),
            'failed', count(*) FILTER (WHERE status IN ('failed', 'expired')))
        FROM tasks_internal.all_tasks() WHERE parent_id = story_id);
END $$;

-- Locks the story that a task is about to join.
CREATE OR REPLACE FUNCTION tasks_internal.lock_story(request tasks_internal.request, story_id uuid) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    story constant tasks.tasks := tasks_internal.lock_task(story_id);
    short constant text := tasks_internal.short_id(story_id);
BEGIN
    PERFORM tasks_internal.require_editor(request, story, 'add slices to');
    IF story.kind = 'slice' THEN
        PERFORM tasks_internal.refuse('invalid', format('task %s is a slice, and slices have no slices', short),
            hint => format('Use its story: --parent %s.', tasks_internal.short_id(story.parent_id)));
    ELSIF story.kind IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', format('task %s is not a story', short),
            hint => format('Make it one first: `task-db update %s --kind story`.', short));
    ELSIF story.finished_at IS NOT NULL AND story.self_ended IS NOT TRUE THEN
        PERFORM tasks_internal.refuse('conflict', format('story %s is %s', short, story.status),
            hint => format('Reopen it first: `task-db update %s --status in_progress --reason reopen`.', short));
    END IF;
    RETURN story;
END $$;

-- The rules for stories and slices. `stored` is the task before the edit, and all NULL for a new one.
CREATE OR REPLACE FUNCTION tasks_internal.check_hierarchy(stored tasks.tasks, task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF task.kind = 'slice' AND task.parent_id IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'a slice needs a story', hint => 'Name the story with --parent ID.');
    ELSIF task.parent_id IS NOT NULL AND (task.kind IS DISTINCT FROM 'slice' OR task.parent_id = task.id) THEN
        PERFORM tasks_internal.refuse('invalid', 'only a slice has a parent, and stories don''t nest',
            hint => 'There are two levels, a story and its slices; --project groups stories. '
                || 'Leave out --kind, or clear the parent with --parent "".');
    ELSIF task.parent_id IS NOT NULL THEN
        IF EXISTS (SELECT FROM tasks_internal.all_tasks()
            WHERE id = task.parent_id AND (scope, team) IS DISTINCT FROM (task.scope, task.team)) THEN
            PERFORM tasks_internal.refuse('invalid', 'a slice has the same scope as its story',
                hint => 'Leave out --scope, or clear the parent with --parent "".');
        END IF;
    END IF;

    IF task.kind = 'story' AND task.is_order THEN
        PERFORM tasks_internal.refuse('invalid', 'a story is never claimed, so it can''t be an order',
            hint => 'Give the terms to its slices.');
    ELSIF task.kind = 'story' AND stored.id IS NOT NULL
        AND EXISTS (SELECT FROM tasks.task_specs WHERE task_id = task.id) THEN
        PERFORM tasks_internal.refuse('invalid', 'a task with a type, limits or references can''t become a story',
            hint => 'Add a story, and make this task one of its slices.');
    ELSIF stored.kind = 'story'
        AND (task.kind, task.scope, task.team) IS DISTINCT FROM (stored.kind, stored.scope, stored.team) THEN
        IF tasks_internal.count_slices(task.id) ->> 'total' <> '0' THEN
            PERFORM tasks_internal.refuse('conflict',
                format('story %s has slices, so its kind and scope are fixed', tasks_internal.short_id(task.id)),
                hint => 'Move its slices out first, with `task-db update ID --parent ""`.');
        END IF;
    END IF;
END $$;

-- Gives a locked story's new priority to the slices that have none of their own; see 20_access/index_keys.sql.
CREATE OR REPLACE FUNCTION tasks_internal.rank_slices(story tasks.tasks) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM FROM tasks.tasks WHERE parent_id = story.id AND priority = 0 ORDER BY id FOR UPDATE;
    UPDATE tasks.tasks SET urgency = 3 - story.priority WHERE parent_id = story.id AND priority = 0;
    UPDATE tasks.task_archive SET urgency = 3 - story.priority WHERE parent_id = story.id AND priority = 0;
END $$;

-- Whether a new slice of this story must wait for the story's sake.
CREATE OR REPLACE FUNCTION tasks_internal.holds_back_slices(story tasks.tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT story.blocked OR story.status = 'paused' $$;

-- Starts or reopens a story, because there is work on one of its slices. A paused story stays paused.
CREATE OR REPLACE FUNCTION tasks_internal.start_story(request tasks_internal.request, story_id uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    story constant tasks.tasks := tasks_internal.lock_task(story_id);
BEGIN
    IF story.status NOT IN ('in_progress', 'paused') THEN
        request.reason := CASE WHEN story.status = ANY (tasks_internal.end_statuses()) THEN 'reopen'
            ELSE 'slice started' END;
        -- The slice's own message already names the story.
        request.no_notify := true;
        PERFORM tasks_internal.set_status(request, story, 'in_progress');
    END IF;
END $$;

-- Cancelling a story cancels its open slices; any other end waits for them, unless they are held.
CREATE OR REPLACE FUNCTION tasks_internal.close_slices(request tasks_internal.request, story_id uuid, new_status text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    slice_id uuid;
    slice tasks.tasks;
BEGIN
    PERFORM tasks_internal.reserve_endings(ARRAY[story_id]);
    request.reason := 'story cancelled';
    request.no_notify := true;
    -- Oldest first, so that an order goes before its parts, which it takes with it.
    FOR slice_id IN
        SELECT id FROM (
            SELECT id, arrival FROM tasks.tasks
            WHERE id = ANY (ARRAY(SELECT id FROM tasks.tasks WHERE parent_id = story_id)) AND finished_at IS NULL
            ORDER BY id FOR UPDATE) locked
        ORDER BY arrival
    LOOP
        slice := tasks_internal.lock_task(slice_id);
        CONTINUE WHEN slice.finished_at IS NOT NULL OR (slice.on_hold AND new_status <> 'cancelled');
        IF new_status <> 'cancelled' THEN
            PERFORM tasks_internal.refuse('conflict',
                format('story %s still has open slices (%s)',
                    tasks_internal.short_id(story_id), tasks_internal.count_slices(story_id) ->> 'open'),
                hint => format('Finish or cancel them first; `task-db show %s` lists them.',
                    tasks_internal.short_id(story_id)));
        ELSIF slice.is_order THEN
            PERFORM tasks_internal.check_move(request, slice, 'cancelled');
        END IF;
        PERFORM tasks_internal.set_status(request, slice, 'cancelled');
    END LOOP;
END $$;
