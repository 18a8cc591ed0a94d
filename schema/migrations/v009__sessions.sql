-- A claim belongs to its session.

DROP FUNCTION IF EXISTS tasks_internal.brief_active_item(tasks.tasks, integer);
