-- The *task in hand* is the one that the brief tells in full, so that a reader who remembers nothing can go on with it.

-- The open task that the caller worked on last and no longer holds: it was paused or released, or its lease ran out
-- when its session died. A checked task is its worker's to resume.
CREATE OR REPLACE FUNCTION tasks_internal.last_interrupted(reader text, lanes text[]) RETURNS tasks.tasks
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT task FROM unnest(lanes) mine (lane), LATERAL (
            SELECT t AS task FROM tasks.tasks t
            WHERE t.lane = mine.lane AND status IN ('pending', 'paused') AND attempt IS NOT NULL
            ORDER BY started_at DESC LIMIT 20) latest
        WHERE (tasks_internal.attempt_of((task).id, (task).attempt)).profile = reader
        ORDER BY (task).checked IS NOT NULL, (task).blocked, (task).started_at DESC LIMIT 1);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.seconds_since(moment timestamptz) RETURNS bigint
LANGUAGE sql AS $$ SELECT extract(epoch FROM tasks_internal.now() - moment)::bigint $$;

-- The latest attempt that ended without a result and says why.
CREATE OR REPLACE FUNCTION tasks_internal.last_setback(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF task.attempt = 1 AND task.status = 'in_progress' THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT jsonb_build_object('attempt', number, 'status', status, 'code', error_code, 'at', ended_at,
            'reason', tasks_internal.both_ends(reason, 2000))
        FROM (SELECT * FROM tasks.task_attempts WHERE task_id = task.id ORDER BY number DESC LIMIT 10) latest
        WHERE status IN ('failed', 'timed_out') OR (status = 'released' AND reason IS NOT NULL)
        -- A session that died since says less than the failure that it was dealing with.
        ORDER BY status = 'failed' DESC, number DESC LIMIT 1);
END $$;

-- The latest completed tasks that it builds on, with what their agents said and where their code is.
CREATE OR REPLACE FUNCTION tasks_internal.brief_prerequisites(task tasks.tasks) RETURNS jsonb[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids constant uuid[] := ARRAY(SELECT depends_on FROM tasks.task_dependencies WHERE task_id = task.id LIMIT 50);
BEGIN
    IF ids = '{}' THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(SELECT tasks_internal.brief_ended_item(t) FROM (
        SELECT t FROM tasks_internal.tasks_in_order(ids) t WHERE status = 'completed'
        ORDER BY finished_at DESC LIMIT 3) latest);
END $$;

-- What the task in hand has beyond its `brief_active_item`.
CREATE OR REPLACE FUNCTION tasks_internal.brief_in_hand(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    latest constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
    spec jsonb := '{}';
    answered tasks.task_questions[];
    note_ids bigint[];
BEGIN
    IF task.id IS NULL OR tasks_internal.is_untrusted(task.source) THEN
        RETURN NULL;
    END IF;
    IF task.type IS NOT NULL OR task.is_order THEN
        spec := tasks_internal.spec_json(task)
            || jsonb_build_object('terms', CASE WHEN task.is_order THEN tasks_internal.terms_json(task) END);
    END IF;
    answered := ARRAY(
        SELECT q FROM tasks.task_questions q WHERE task_id = task.id AND answered_at IS NOT NULL ORDER BY id DESC LIMIT 3);
    -- An answer is stored as a note too, and is told once, with its question.
    note_ids := ARRAY(
        SELECT id FROM tasks.task_notes
        WHERE task_id = task.id AND text NOT IN (SELECT tasks_internal.answer_note(asked) FROM unnest(answered) asked)
        ORDER BY id DESC LIMIT tasks_internal.brief_count_cap());
    RETURN jsonb_build_object(
        'content', tasks_internal.clip(task.content, 400),
        'status', task.status,
        'description', tasks_internal.both_ends(task.description, 4000),
        'type', task.type,
        'input', tasks_internal.both_ends(spec ->> 'input', 2000),
        'acceptance', ARRAY(SELECT tasks_internal.clip(item, 1000) FROM unnest(task.acceptance) item),
        'criteria', jsonb_path_query_array(spec, '$.terms.criteria[*].text'),
        'sent_back', tasks_internal.both_ends(spec #>> '{review,reason}', 2000),
        'checked', task.checked IS NOT NULL,
        'branch', tasks_internal.latest_branch(task.id),
        -- Each sign of life renews the lease, so its end tells when the last one was.
        'silent_seconds', CASE WHEN latest.waiting_since IS NULL AND latest.status = 'running'
                AND latest.lease_ends_at IS DISTINCT FROM latest.running_ends_at
            THEN latest.lease_seconds + tasks_internal.seconds_since(latest.lease_ends_at) END,
        'progress', tasks_internal.clip(latest.progress_message, 300),
        'last_setback', tasks_internal.last_setback(task),
        'blocked_by', (tasks_internal.blocked_by(task))[:3],
        'story_aim', (SELECT tasks_internal.both_ends(description, 1000) FROM tasks.tasks
            WHERE id = task.parent_id AND NOT tasks_internal.is_untrusted(source)),
        'builds_on', tasks_internal.brief_prerequisites(task),
        'answers', ARRAY(
            SELECT jsonb_build_object('id', task.id, 'question', tasks_internal.clip(question, 400),
                'answer', tasks_internal.clip(answer, 1000))
            FROM unnest(answered) ORDER BY id),
        'latest_notes', ARRAY(
            SELECT jsonb_build_object('author', author, 'text', tasks_internal.both_ends(text, 2000),
                'age_seconds', tasks_internal.seconds_since(created_at))
            FROM tasks.task_notes WHERE task_id = task.id AND id = ANY (note_ids[:6]) ORDER BY id),
        'notes_total', cardinality(note_ids));
END $$;
