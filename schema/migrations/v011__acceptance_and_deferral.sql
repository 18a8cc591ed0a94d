-- Acceptance lists, deferral and links.

ALTER TABLE tasks.tasks ADD acceptance text[], ADD not_before timestamptz, ADD deferred_until timestamptz;
ALTER TABLE tasks.task_archive ADD acceptance text[], ADD not_before timestamptz, ADD deferred_until timestamptz;
CREATE INDEX tasks_by_deferral ON tasks.tasks (deferred_until, urgency) WHERE deferred_until IS NOT NULL;

DROP FUNCTION IF EXISTS
    tasks_internal.index_text(uuid, bigint, text, text, text[]),
    tasks_internal.search_document(text, text, text[]);
