-- Remembered facts.

CREATE TABLE tasks.facts (
    id uuid PRIMARY KEY,
    repo text,
    repo_path text,
    text text NOT NULL,
    author text NOT NULL,
    viewers text NOT NULL,
    task_id uuid,
    held boolean NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX facts_on_hold ON tasks.facts (created_at) WHERE held;
