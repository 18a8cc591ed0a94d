-- What a notifier needs to let the owner answer a question or judge an order from the chat.
--
-- A *prompt* is an open question, known by its id, or an open review, known by its attempt. Its message is remembered
-- in question_messages, with its text for as long as it has not been edited to say what was decided.

-- Counted within the hunks, where no line is a header, whatever it starts with.
CREATE OR REPLACE FUNCTION tasks_internal.diff_summary(diff text) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('files', count(*), 'names', (array_agg(name ORDER BY place))[:6],
        'added', sum(length(hunks) - length(replace(hunks, E'\n+', E'\n'))),
        'removed', sum(length(hunks) - length(replace(hunks, E'\n-', E'\n'))))
    FROM string_to_table(E'\n' || diff, E'\ndiff --git ') WITH ORDINALITY files (part, place),
        LATERAL (SELECT coalesce(substr(part, nullif(strpos(part, E'\n@@'), 0)), ''),
            CASE WHEN place <= 7 THEN tasks_internal.outgoing_text(
                substring(left(split_part(part, E'\n', 1), 1000) FROM ' "?b/(.*?)"?$')) END) file (hunks, name)
    WHERE place > 1 HAVING count(*) > 0
$$;

-- What a checking worker recorded in this attempt. A check that was repeated counts as it ended.
CREATE OR REPLACE FUNCTION tasks_internal.work_summary(task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('diff', tasks_internal.diff_summary(diff), 'diff_is_cut', diff_is_cut,
        'judge', judgment ->> 'verdict', 'judge_words', tasks_internal.outgoing_text(judgment ->> 'words'),
        'checks', ARRAY(
            SELECT jsonb_build_object('command', tasks_internal.outgoing_text(left(command, 1000)), 'exit_code', exit_code)
            FROM (SELECT DISTINCT ON (command) * FROM tasks.task_evidence e
                WHERE e.task_id = task.id AND e.attempt = task.attempt ORDER BY command, number DESC) latest
            ORDER BY number))
    FROM tasks.task_landings WHERE task_id = task.id AND attempt = task.attempt
$$;

-- The task's open prompt, or NULL. Its texts are fit to leave the store.
CREATE OR REPLACE FUNCTION tasks_internal.open_prompt(task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce((
        SELECT jsonb_build_object('question', id, 'kind', kind, 'text', tasks_internal.outgoing_text(question),
            'options', ARRAY(SELECT tasks_internal.outgoing_text(choice) FROM unnest(options) choice),
            'work', CASE kind WHEN 'approval' THEN tasks_internal.work_summary(task) END)
        FROM tasks.task_questions WHERE task_id = task.id AND answered_at IS NULL AND task.status <> 'review'
    ), (
        SELECT jsonb_build_object('attempt', attempt, 'reported_failure', reported_failure, 'checks', checks,
            'unchecked', tasks_internal.unchecked_criteria(task.id), 'work', tasks_internal.work_summary(task),
            'opinion', opinion ->> 'verdict', 'opinion_words', tasks_internal.outgoing_text(opinion ->> 'reason'),
            'text', tasks_internal.clip(tasks_internal.outgoing_text(left(coalesce(a.summary, a.reason), 4000)), 600))
        FROM tasks.task_reviews, tasks_internal.attempt_of(task.id, task.attempt) a
        WHERE task_reviews.task_id = task.id AND attempt = task.attempt AND decision IS NULL
    )) || jsonb_build_object('usage', tasks_internal.usage_of(task), 'url', tasks_internal.task_url(task.id))
    WHERE task.finished_at IS NULL
$$;

-- NULL unless the event opened a prompt that is still open.
CREATE OR REPLACE FUNCTION tasks_internal.prompt_of(queued tasks_internal.outbox, task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF queued.status NOT IN ('question', 'review') THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT prompt FROM tasks_internal.open_prompt(task) prompt, tasks.task_events e
        WHERE (e.task_id, e.id) = (queued.task_id, queued.event_id) AND CASE queued.status
            WHEN 'question' THEN prompt -> 'question' = e.detail -> 'question'
            ELSE prompt -> 'attempt' = to_jsonb(e.attempt) END);
END $$;

-- A sentence on what became of a question, or else of an attempt's review. NULL while it is open.
CREATE OR REPLACE FUNCTION tasks_internal.prompt_outcome(task uuid, question bigint, attempt integer) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN q.answered_at IS NOT NULL
            THEN format('The answer is “%s”.', tasks_internal.clip(tasks_internal.outgoing_text(q.answer), 120))
        WHEN r.decision IS NOT NULL
            THEN format('It was %s by %s.', replace(r.decision, 'reopened', 'sent back'), r.decided_by)
        WHEN t.id IS NULL THEN 'The task is gone.'
        WHEN t.finished_at IS NOT NULL THEN format('The task is %s.', t.status) END
    FROM (SELECT) one
        LEFT JOIN (SELECT * FROM tasks_internal.all_tasks() WHERE id = task OFFSET 0) t ON true
        LEFT JOIN tasks.task_questions q ON q.task_id = task AND q.id = prompt_outcome.question
        LEFT JOIN tasks.task_reviews r ON r.task_id = task AND r.attempt = prompt_outcome.attempt
$$;

CREATE OR REPLACE FUNCTION tasks_internal.read_prompts(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    named constant uuid := tasks_internal.uuid_or_null(args ->> 'id');
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{chat,message_id,id,question,attempt}', 'answers from the chat');
    IF args ->> 'message_id' IS NOT NULL THEN
        RETURN coalesce((SELECT jsonb_build_object('id', task_id, 'question', question_id)
            FROM tasks_internal.question_messages
            WHERE chat = args ->> 'chat' AND message_id = args ->> 'message_id' AND question_id IS NOT NULL), 'null');
    ELSIF named IS NOT NULL THEN
        RETURN jsonb_build_object(
            'outcome', tasks_internal.prompt_outcome(named, tasks_internal.integer_arg(args, 'question', 0, 2000000000),
                tasks_internal.integer_arg(args, 'attempt', 0, 2000000000)),
            'open', (SELECT jsonb_build_object('task_id', id, 'actor', coalesce(holder, assignee, created_by),
                    'title', tasks_internal.outgoing_title(t, NULL), 'story', NULL, 'prompt', prompt,
                    'status', CASE WHEN prompt ? 'question' THEN 'question' ELSE 'review' END)
                FROM tasks.tasks t, tasks_internal.open_prompt(t) prompt WHERE id = named AND prompt IS NOT NULL));
    END IF;
    RETURN jsonb_build_object(
        'newest_age', extract(epoch FROM tasks_internal.now() - greatest(
            (SELECT max(asked_at) FROM tasks.task_questions
             WHERE answered_at IS NULL AND (SELECT finished_at IS NULL FROM tasks.tasks WHERE id = task_id)),
            (SELECT max(updated_at) FROM tasks.tasks WHERE status = 'review'))),
        'digest_age', (SELECT extract(epoch FROM tasks_internal.now() - digest_sent_at)
            FROM tasks_internal.subscriptions WHERE profile = 'owner' AND digest_has_buttons));
END $$;

-- Returns the question that a chat message asked; or a task's `open` prompt, and the `outcome` of its `question` or
-- `attempt`; or else the age of the newest thing that awaits the owner.
CREATE OR REPLACE FUNCTION tasks.notify_prompts(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.read_prompts(args) $$;

CREATE OR REPLACE FUNCTION tasks_internal.track_messages(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    place constant text := tasks_internal.text_arg(args, 'chat', 100);
    message constant text := tasks_internal.text_arg(args, 'message_id', 20);
    named constant uuid := tasks_internal.uuid_or_null(args ->> 'id');
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{chat,message_id,id,question,attempt,text}', 'answers from the chat');
    IF named IS NULL THEN
        UPDATE tasks_internal.question_messages SET text = NULL WHERE (chat, message_id) = (place, message);
    ELSIF place IS NOT NULL AND message IS NOT NULL THEN
        INSERT INTO tasks_internal.question_messages
        VALUES (place, message, named, tasks_internal.integer_arg(args, 'question', 1, 2000000000),
            tasks_internal.integer_arg(args, 'attempt', 1, 2000000000), tasks_internal.text_arg(args, 'text', 4096))
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN jsonb_build_object('decided', ARRAY(
        SELECT jsonb_build_object('chat', chat, 'message_id', message_id, 'text', text, 'outcome', outcome)
        FROM tasks_internal.question_messages, tasks_internal.prompt_outcome(task_id, question_id, attempt) outcome
        WHERE chat = place AND text IS NOT NULL AND outcome IS NOT NULL LIMIT 5));
END $$;

-- Lists a few messages of a chat that still ask for something that has been decided. With `message_id` it first records
-- that this one has been edited, or with `id` and `text` that it asks for that task's `question` or `attempt`.
CREATE OR REPLACE FUNCTION tasks.notify_messages(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.track_messages(args) $$;

-- Retries a task for a chat, where a request may come late or twice. With `attempt`, only if the task is still failed
-- or held as it was then. A repeat of an `idempotency_key` changes nothing.
CREATE OR REPLACE FUNCTION tasks.notify_retry(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,attempt,note,idempotency_key}');
    is_repeat constant boolean := tasks_internal.earlier_outcome(request.profile, 'retry', args) IS NOT NULL;
    task tasks.tasks := tasks_internal.find_task(args ->> 'id');
    result jsonb := '{"changed": false, "warnings": []}';
BEGIN
    IF NOT is_repeat THEN
        PERFORM tasks_internal.lock_with_stories(ARRAY[task.id]);
        task := tasks_internal.lock_task(task.id);
        IF args ->> 'attempt' IS NOT NULL AND NOT (args ->> 'attempt' = coalesce(task.attempt, 0)::text
            AND (task.on_hold OR task.status IN ('failed', 'expired')))
        THEN
            PERFORM tasks_internal.refuse('conflict',
                format('task %s has moved on since that message, and is %s', tasks_internal.short_id(task.id), task.status),
                hint => 'Ask for the digest again.');
        END IF;
        result := tasks.task_retry(jsonb_build_object('ids', ARRAY[task.id], 'note', args -> 'note', 'tasks_only', true,
            'no_notify', true)) #> '{items,0}';
        PERFORM tasks_internal.keep_outcome(request.profile, args, 'true');
    END IF;
    RETURN jsonb_build_object('id', task.id, 'title', tasks_internal.outgoing_title(task, NULL), 'was', task.status,
        'was_held', task.on_hold, 'changed', result -> 'changed', 'blocked', result -> 'blocked');
END $$;
