-- The functions are sorted into layers. No table changes.

-- These have a new name or new parameters. A new store, and one that is being restored, has no functions yet.
DROP FUNCTION IF EXISTS
    tasks_internal.labels_of(tasks.tasks),
    tasks_internal.labels_of(jsonb),
    tasks_internal.with_lost_link(jsonb, text, text),
    tasks_internal.write_imported(
        tasks_internal.request, tasks.tasks[], tasks.task_dependencies[], tasks.task_notes[],
        tasks.task_metadata[], jsonb);
