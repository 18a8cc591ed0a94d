-- Tasks that come back.

ALTER TABLE tasks.tasks ADD every text, ADD series uuid, ADD cadence jsonb;
ALTER TABLE tasks.task_archive ADD every text, ADD series uuid, ADD cadence jsonb;
CREATE INDEX tasks_by_series ON tasks.tasks (series, created_at) WHERE series IS NOT NULL;
CREATE INDEX archive_by_series ON tasks.task_archive (series, created_at) WHERE series IS NOT NULL;
CREATE INDEX tasks_by_coming_turn ON tasks.tasks (series) WHERE every IS NOT NULL;
