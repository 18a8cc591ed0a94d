-- What a notifier needs to let the owner answer a question or judge an order from the chat.

-- NULL unless the event opened a question or a review that is still open. Its texts are fit to leave the store.
CREATE OR REPLACE FUNCTION tasks_internal.prompt_of(queued tasks_internal.outbox, task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    event tasks.task_events;
BEGIN
    IF queued.status NOT IN ('question', 'review') OR task.finished_at IS NOT NULL THEN
        RETURN NULL;
    END IF;
    SELECT * INTO event FROM tasks.task_events WHERE task_id = queued.task_id AND id = queued.event_id;
    IF queued.status = 'question' THEN
        RETURN (
            SELECT jsonb_build_object('question', id, 'text', tasks_internal.redacted(question),
                'options', ARRAY(SELECT tasks_internal.redacted(choice) FROM unnest(options) choice))
            FROM tasks.task_questions
            WHERE task_id = task.id AND id = (event.detail -> 'question')::bigint AND answered_at IS NULL);
    END IF;
    RETURN (
        SELECT jsonb_build_object('attempt', attempt, 'reported_failure', reported_failure, 'checks', checks,
            'unchecked', tasks_internal.unchecked_criteria(task.id),
            'text', tasks_internal.clip(tasks_internal.redacted(left(coalesce(a.summary, a.reason), 4000)), 600))
        FROM tasks.task_reviews, tasks_internal.attempt_of(task.id, event.attempt) a
        WHERE task_reviews.task_id = task.id AND attempt = event.attempt AND decision IS NULL);
END $$;

-- With `message_id`: the question that this message asked, or null. Without: whether anything awaits the owner.
CREATE OR REPLACE FUNCTION tasks_internal.read_prompts(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{chat,message_id}', 'answers from the chat');
    IF args ->> 'message_id' IS NOT NULL THEN
        RETURN coalesce((SELECT jsonb_build_object('id', task_id, 'question', question_id)
            FROM tasks_internal.question_messages
            WHERE chat = args ->> 'chat' AND message_id = args ->> 'message_id'), 'null');
    END IF;
    RETURN jsonb_build_object('newest_age', extract(epoch FROM tasks_internal.now() - greatest(
        (SELECT max(asked_at) FROM tasks.task_questions
         WHERE answered_at IS NULL AND (SELECT finished_at IS NULL FROM tasks.tasks WHERE id = task_id)),
        (SELECT max(updated_at) FROM tasks.tasks WHERE status = 'review'))));
END $$;

-- Returns the question that a chat message asked, or else the age of the newest thing that awaits the owner.
CREATE OR REPLACE FUNCTION tasks.notify_prompts(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.read_prompts(args) $$;
