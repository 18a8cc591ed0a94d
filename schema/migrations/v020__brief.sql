-- The brief is enough to resume.

ALTER TABLE tasks.task_attempts ADD COLUMN branch text;

-- Partial, so a task that is simply added, claimed and completed gets an entry in the first alone.
CREATE INDEX tasks_by_finish ON tasks.tasks (viewers, status, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX tasks_by_due ON tasks.tasks (viewers, due) WHERE due IS NOT NULL AND finished_at IS NULL;
CREATE INDEX tasks_interrupted ON tasks.tasks (lane, started_at)
    WHERE status IN ('pending', 'paused') AND attempt IS NOT NULL;
CREATE INDEX archive_by_finish ON tasks.task_archive (viewers, status, finished_at);
CREATE INDEX tasks_deferred_by_lane ON tasks.tasks (lane, deferred_until) WHERE deferred_until IS NOT NULL;
