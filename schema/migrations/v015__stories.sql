-- A slice follows its story's priority and pause, and a story ends with its last slice.

ALTER TABLE tasks.tasks ADD self_ended boolean;
ALTER TABLE tasks.task_archive ADD self_ended boolean;
CREATE INDEX tasks_open_stories ON tasks.tasks (viewers, urgency, created_at)
    WHERE kind = 'story' AND finished_at IS NULL;

DROP FUNCTION IF EXISTS tasks_internal.finish_story(tasks_internal.request, uuid);

WITH stories AS (
    SELECT id, urgency FROM tasks.tasks WHERE kind = 'story' AND priority > 0
    UNION ALL SELECT id, urgency FROM tasks.task_archive WHERE kind = 'story' AND priority > 0),
live AS (UPDATE tasks.tasks t SET urgency = s.urgency FROM stories s WHERE t.parent_id = s.id AND t.priority = 0)
UPDATE tasks.task_archive t SET urgency = s.urgency FROM stories s WHERE t.parent_id = s.id AND t.priority = 0;

UPDATE tasks.tasks slice SET blocked = true FROM tasks.tasks story
WHERE slice.parent_id = story.id AND story.status = 'paused' AND slice.finished_at IS NULL;
