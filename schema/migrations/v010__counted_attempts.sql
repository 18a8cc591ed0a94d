-- An attempt that never ran, that was given back by a stopped worker, or that waits for an answer, is no try.

ALTER TABLE tasks.task_attempts
    ADD counts boolean NOT NULL DEFAULT true,
    ADD awaits_answer boolean NOT NULL DEFAULT false;
UPDATE tasks.task_attempts SET awaits_answer = true WHERE waiting_since IS NOT NULL AND ended_at IS NULL;

DROP FUNCTION IF EXISTS
    tasks_internal.set_statuses(tasks_internal.request, tasks.tasks, uuid[], text, jsonb),
    tasks_internal.open_attempts(tasks_internal.request, tasks.tasks[], boolean, integer, boolean),
    tasks_internal.end_attempt(tasks_internal.request, tasks.tasks, text, text, boolean),
    tasks_internal.give_up(tasks_internal.request, tasks.tasks, text, text, boolean),
    tasks_internal.lock_best(text[], tasks.tasks, text, integer);
