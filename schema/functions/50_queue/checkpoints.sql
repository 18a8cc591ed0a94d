-- A checkpoint is an agent's saved session, one for each attempt, from which a retry or a
-- continuation resumes. To the store it is only bytes.

-- Stores the agent's saved session for its attempt, in place of an earlier one.
CREATE OR REPLACE FUNCTION tasks.checkpoint_save(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,content_base64,session}');
    bytes constant bytea := tasks_internal.bytes_arg(args);
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    own constant tasks.task_attempts := tasks_internal.own_attempt(request, task);
    checkpoint tasks.task_checkpoints;
BEGIN
    PERFORM tasks_internal.require_last_word(task, own), tasks_internal.renew_by_writing(request, task);
    checkpoint := ROW(task.id, own.number, tasks_internal.store_blob(bytes), length(bytes), tasks_internal.now());
    INSERT INTO tasks.task_checkpoints VALUES (checkpoint.*) ON CONFLICT (task_id, attempt)
    DO UPDATE SET cid = excluded.cid, size = excluded.size, created_at = excluded.created_at;
    RETURN to_jsonb(checkpoint);
END $$;

-- Returns the checkpoint of an attempt, or else the task's latest.
CREATE OR REPLACE FUNCTION tasks.checkpoint_get(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,attempt}');
    task constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    checkpoint tasks.task_checkpoints;
BEGIN
    SELECT * INTO checkpoint FROM tasks.task_checkpoints
    WHERE task_id = task.id AND coalesce(attempt = request.attempt, true) ORDER BY attempt DESC LIMIT 1;
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse_if_removed(task.id, 'transcripts', 'transcripts and checkpoints',
            '`task-db attempts` still has its results.');
        PERFORM tasks_internal.refuse('not_found',
            concat('task ', tasks_internal.short_id(task.id), ' has no checkpoint', ' of attempt ' || request.attempt),
            hint => 'Its holder saves one with `task-db checkpoint save`.');
    END IF;
    RETURN to_jsonb(checkpoint) || tasks_internal.blob_json(checkpoint.cid);
END $$;
