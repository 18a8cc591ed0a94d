-- One task with its story, slices, dependencies, and latest notes and events.

-- Returns one task with its story, slices, dependencies, links, judgments, questions, and latest attempt, notes
-- and events. Each list of other tasks has up to 200, or `limit` if that is more, or `all`.
CREATE OR REPLACE FUNCTION tasks.task_show(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,limit,all,note}');
    task constant tasks.tasks := tasks_internal.up_to_date(tasks_internal.find_task(args ->> 'id'));
    size constant integer := tasks_internal.page_size(args, usual => 20);
    most_related constant integer := greatest(size, 200);
    slices jsonb[] := '{}';
    going uuid[];
    going_total bigint := 0;
    related jsonb;
BEGIN
    IF task.kind = 'story' THEN
        PERFORM tasks_internal.end_due_deferrals();
        slices := tasks_internal.children_of(task.id, most_related);
    END IF;
    IF task.kind = 'story' OR task.is_order THEN
        SELECT * INTO going, going_total FROM tasks_internal.cancel_preview(task);
    END IF;
    related := jsonb_build_object('parent', tasks_internal.task_reference(task.parent_id), 'children', slices,
            'would_cancel', ARRAY(SELECT tasks_internal.task_reference(id) FROM unnest(going) id),
            'would_cancel_total', going_total)
        || tasks_internal.related_json(task, most_related);

    -- Each || copies both sides, so the long lists are joined only once.
    RETURN related || (tasks_internal.task_json(task) || tasks_internal.spec_json(task) || jsonb_build_object(
        'revision', tasks_internal.revision_of(task, going_total),
        'url', tasks_internal.task_url(task.id),
        'metadata', coalesce((SELECT metadata FROM tasks.task_metadata WHERE task_id = task.id), '{}'),
        'turns', CASE WHEN task.series IS NULL THEN '[]' ELSE tasks_internal.turns_json(task, size) END,
        'removed', tasks_internal.removed_from(task.id),
        'blocked_by', tasks_internal.blocked_by(task, most_related),
        'usage', tasks_internal.usage_of(task),
        'tries_used', (SELECT count(*) FROM tasks.task_attempts
            WHERE task_id = task.id AND counts AND number > coalesce(task.retried_after, 0)),
        -- Without its output, which may be large; `attempt_list` has that.
        'latest_attempt', CASE WHEN task.attempt IS NOT NULL
            THEN tasks_internal.attempt_json(tasks_internal.attempt_of(task.id, task.attempt),
                task.accepted_attempt) - 'output' END
    ) || tasks_internal.proof_json(task.id, size) || tasks_internal.judgments_json(task, size)
    || CASE WHEN args ->> 'note' IS NULL THEN tasks_internal.latest_notes(task.id, size)
        ELSE tasks_internal.numbered_note(task.id, tasks_internal.integer_arg(args, 'note', 1, 2000000000)) END
    || tasks_internal.latest_events(task.id, size) || tasks_internal.latest_questions(task, size));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.task_url(task uuid) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT console_url FROM tasks_internal.store WHERE only_row) || '/tasks/' || task;
END $$;
