-- A decision is about what its maker read. An answer names its question, and a verdict its attempt. A retry or an
-- update names the task's *revision*: a mark that changes with its status, attempt, open question or wording, and with
-- the number of tasks that a cancel would take. Notes, heartbeats, priority and archiving leave it alone.

-- `going` is that number, if the caller has it already.
CREATE OR REPLACE FUNCTION tasks_internal.revision_of(task tasks.tasks, going bigint DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN left(encode(sha256(convert_to(jsonb_build_array(
        task.id, task.status, task.attempt, task.retried_after, extract(epoch FROM task.finished_at), task.on_hold,
        task.content, task.description, task.acceptance, tasks_internal.is_suspended(task),
        (SELECT id FROM tasks.task_questions WHERE task_id = task.id AND answered_at IS NULL),
        CASE WHEN task.kind = 'story' OR task.is_order THEN coalesce(going, (tasks_internal.cancel_preview(task)).total) END
    )::text, 'UTF8')), 'hex'), 12);
END $$;

-- Where `args` has a revision, refuses unless the locked task still has that one.
CREATE OR REPLACE FUNCTION tasks_internal.require_revision(ids uuid[], args jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    wanted constant text := tasks_internal.text_arg(args, 'revision', 64);
    task tasks.tasks;
BEGIN
    IF wanted IS NULL THEN
        RETURN;
    ELSIF cardinality(ids) <> 1 THEN
        PERFORM tasks_internal.refuse('invalid', 'a revision is that of one task', hint => 'Name exactly one.');
    END IF;
    task := tasks_internal.after_timeout(tasks_internal.lock_task(ids[1]));
    IF tasks_internal.revision_of(task) <> wanted THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s has changed since you read it, and is now %s', tasks_internal.short_id(task.id),
                replace(task.status, '_', ' ') || coalesce(' (attempt ' || task.attempt || ')', '')),
            hint => 'Read it again, and then decide.');
    END IF;
END $$;
