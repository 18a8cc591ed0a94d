-- One task with its story, slices, dependencies, and latest notes and events.

-- Returns one task with its story, slices, dependencies, links, judgments, questions, and latest attempt, notes
-- and events.
CREATE OR REPLACE FUNCTION tasks.task_show(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,limit,all,note}');
    task constant tasks.tasks := tasks_internal.up_to_date(tasks_internal.find_task(args ->> 'id'));
    size constant integer := tasks_internal.page_size(args, usual => 20);
    slices jsonb[] := '{}';
    related jsonb;
BEGIN
    IF task.kind = 'story' THEN
        PERFORM tasks_internal.end_due_deferrals();
        slices := ARRAY(
            SELECT tasks_internal.task_json(t) FROM tasks_internal.all_tasks() t WHERE t.parent_id = task.id
            ORDER BY t.created_at LIMIT greatest(size, 200));
    END IF;
    SELECT jsonb_build_object(
        'parent', tasks_internal.task_reference(task.parent_id),
        'children', slices,
        'depends_on', coalesce(jsonb_agg(other || jsonb_build_object('through_story', task_id <> task.id))
            FILTER (WHERE depends_on <> task.id), '[]'),
        'blocks', coalesce(jsonb_agg(other) FILTER (WHERE depends_on = task.id), '[]'))
    INTO related
    FROM tasks.task_dependencies,
        tasks_internal.task_reference(CASE depends_on WHEN task.id THEN task_id ELSE depends_on END) other
    WHERE task_id IN (task.id, task.parent_id) OR depends_on = task.id;

    RETURN tasks_internal.task_json(task) || tasks_internal.spec_json(task) || related || jsonb_build_object(
        'revision', tasks_internal.revision_of(task),
        'url', tasks_internal.task_url(task.id),
        'metadata', coalesce((SELECT metadata FROM tasks.task_metadata WHERE task_id = task.id), '{}'),
        'links', tasks_internal.links_json(task.id),
        'turns', CASE WHEN task.series IS NULL THEN '[]' ELSE tasks_internal.turns_json(task, size) END,
        'blocked_by', tasks_internal.blocked_by(task),
        'removed', tasks_internal.removed_from(task.id),
        'usage', tasks_internal.usage_of(task),
        'tries_used', (SELECT count(*) FROM tasks.task_attempts
            WHERE task_id = task.id AND counts AND number > coalesce(task.retried_after, 0)),
        -- Without its output, which may be large; `attempt_list` has that.
        'latest_attempt', CASE WHEN task.attempt IS NOT NULL
            THEN tasks_internal.attempt_json(tasks_internal.attempt_of(task.id, task.attempt),
                task.accepted_attempt) - 'output' END
    ) || tasks_internal.proof_json(task.id, size) || tasks_internal.judgments_json(task, size)
    || tasks_internal.visible_references('would_cancel',
        CASE WHEN task.kind = 'story' OR task.is_order THEN tasks_internal.cancelled_with(task.id) ELSE '{}' END)
    || CASE WHEN args ->> 'note' IS NULL THEN tasks_internal.latest_notes(task.id, size)
        ELSE tasks_internal.numbered_note(task.id, tasks_internal.integer_arg(args, 'note', 1, 2000000000)) END
    || tasks_internal.latest_events(task.id, size) || tasks_internal.latest_questions(task, size);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.task_url(task uuid) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT console_url FROM tasks_internal.store WHERE only_row) || '/tasks/' || task;
END $$;
