-- Indexes again the text that a version without pieces indexed; see 30_tasks/search_index.sql.

UPDATE tasks_internal.search_documents d
SET (document, written_at) = (
    SELECT tasks_internal.search_document(content, description, tags || acceptance), created_at
    FROM tasks_internal.all_tasks() WHERE id = d.task_id)
WHERE written_at IS NULL AND note_id = 0 AND EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id = d.task_id);

UPDATE tasks_internal.search_documents d
SET document = tasks_internal.search_document(NULL, n.text, '{}'), written_at = n.created_at
FROM tasks.task_notes n WHERE d.written_at IS NULL AND (n.task_id, n.id) = (d.task_id, d.note_id);
