-- The functions are sorted into layers, and these have new names. No table changes.
-- A new store, and one that is being restored, has no functions yet.
DROP FUNCTION IF EXISTS tasks_internal.labels_of(tasks.tasks), tasks_internal.labels_of(jsonb);
