-- Notes: what an agent wants the next session to know. They are only ever added.

CREATE OR REPLACE FUNCTION tasks_internal.add_note(request tasks_internal.request, task tasks.tasks, body text)
RETURNS tasks.task_notes LANGUAGE plpgsql AS $$
DECLARE
    note tasks.task_notes;
BEGIN
    -- Whoever has worked on a task may still add to it after pausing or finishing it. Retention removes the events that
    -- say so, and a story has no attempts.
    IF NOT tasks_internal.may_edit(request, task)
        AND (request.profile IN (task.assignee, task.reviewer) OR (task.is_order AND task.scope = 'team')) IS NOT TRUE
        AND NOT EXISTS (
            SELECT FROM tasks.task_attempts WHERE task_id = task.id AND profile = request.profile
            UNION ALL
            SELECT FROM tasks.task_events
            WHERE task_id = task.id AND actor = request.profile AND to_status = 'in_progress')
    THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('task %s is not yours to add notes to', tasks_internal.short_id(task.id)),
            hint => format('Start it first: `task-db start %s`.', tasks_internal.short_id(task.id)));
    ELSIF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('notes', body);
    END IF;

    INSERT INTO tasks.task_notes (task_id, author, text, created_at)
    VALUES (task.id, request.profile, body, tasks_internal.now()) RETURNING * INTO note;
    PERFORM tasks_internal.index_text(task.id, note.id, NULL, body);
    PERFORM tasks.task_log_event(request, task.id, 'noted');
    RETURN note;
END $$;

-- These two are for a task that the caller sees. They read the index alone, where row security would look up the task
-- for each note.
CREATE OR REPLACE FUNCTION tasks_internal.count_notes(task uuid) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT count(*) FROM tasks.task_notes WHERE task_id = task);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.id_of_note(task uuid, number integer) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT id FROM tasks.task_notes WHERE task_id = task ORDER BY id OFFSET number - 1 LIMIT 1);
END $$;

-- The planner takes a task to have few notes, and with a bitmap would read them all to sort them.
CREATE OR REPLACE FUNCTION tasks_internal.latest_notes(task uuid, size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object('notes', coalesce(jsonb_agg(tasks_internal.note_json(note) ORDER BY id), '[]'),
            'notes_total', CASE WHEN count(*) < size THEN count(*) ELSE tasks_internal.count_notes(task) END)
        FROM (SELECT n AS note, id FROM tasks.task_notes n WHERE task_id = task ORDER BY id DESC LIMIT size) latest);
END $$;

-- The same keys, with only the note that has this number, counting from 1. There is none if the task has fewer.
CREATE OR REPLACE FUNCTION tasks_internal.numbered_note(task uuid, number integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    wanted constant bigint := tasks_internal.id_of_note(task, number);
BEGIN
    RETURN jsonb_build_object('notes_total', tasks_internal.count_notes(task),
        'notes', ARRAY(SELECT tasks_internal.note_json(n) FROM tasks.task_notes n WHERE task_id = task AND id = wanted));
END $$;

-- Adds a note to a task.
CREATE OR REPLACE FUNCTION tasks.task_note(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,text,attempt,session,idempotency_key,checkout}');
    earlier constant jsonb := tasks_internal.earlier_outcome(request.profile, 'note', args);
    body constant text := tasks_internal.required_text_arg(args, 'text', 100000);
    -- Locked, so that the task can't join the fleet between the gate and the insert.
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    note tasks.task_notes;
BEGIN
    IF earlier IS NOT NULL THEN
        RETURN (SELECT tasks_internal.note_json(n) FROM tasks.task_notes n
            WHERE task_id = task.id AND id = earlier::bigint);
    END IF;
    -- A note overwrites nothing, so it is fenced only if it asks to be.
    IF request.attempt IS NOT NULL THEN
        PERFORM tasks_internal.require_last_word(task, tasks_internal.own_attempt(request, task));
    END IF;
    PERFORM tasks_internal.renew_by_writing(request, task);
    note := tasks_internal.add_note(request, task, body);
    PERFORM tasks_internal.record_branch(request, task.id, args);
    PERFORM tasks_internal.keep_outcome(request.profile, args, to_jsonb(note.id));
    RETURN tasks_internal.note_json(note);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.note_json(note tasks.task_notes) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(note) $$;
