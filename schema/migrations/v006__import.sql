-- Import and export.

-- What an imported task held that has no column here. Kept apart, because each claim rewrites a task's row.
CREATE TABLE tasks.task_metadata (
    task_id uuid PRIMARY KEY,
    imported_by text NOT NULL,
    metadata jsonb NOT NULL CHECK (jsonb_typeof(metadata) = 'object')
);
