-- Functions whose arguments have changed, or that have moved.
DROP FUNCTION IF EXISTS tasks_internal.check_no_cycle(uuid), tasks_internal.recheck_blocked(uuid[]),
    tasks_internal.blocked_by(tasks.tasks), tasks_internal.links_json(uuid), tasks_internal.revision_of(tasks.tasks);

-- `show` reads a large story's oldest slices, and counts the rest, from the index alone.
DROP INDEX tasks.tasks_by_story, tasks.archive_by_story;
CREATE INDEX tasks_by_story ON tasks.tasks (parent_id, status, created_at) INCLUDE (viewers, is_order)
    WHERE parent_id IS NOT NULL;
CREATE INDEX archive_by_story ON tasks.task_archive (parent_id, status, created_at) WHERE parent_id IS NOT NULL;
