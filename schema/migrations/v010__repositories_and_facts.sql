-- What belongs to a repository.

-- A repository is known by its origin's whole path, and may be shared.
ALTER TABLE tasks.tasks ADD repo_path text;
ALTER TABLE tasks.task_archive ADD repo_path text;
ALTER TABLE tasks.workers ADD repo_path text;

DROP INDEX tasks.tasks_by_holder;
CREATE INDEX tasks_by_holder ON tasks.tasks (holder, started_at)
    INCLUDE (viewers, repo, repo_path) WHERE holder IS NOT NULL;

-- A lane has its repository's name in lower case.
UPDATE tasks.tasks SET lane = overlay(lane PLACING lower(repo COLLATE "C") FROM strpos(lane, '/') + 1)
WHERE repo <> lower(repo COLLATE "C");

ALTER TABLE tasks_internal.teams ADD made_for text, ADD made_by text, ADD has_everyone boolean NOT NULL DEFAULT false;

CREATE TABLE tasks_internal.shares (
    shared_by text NOT NULL,
    repo text NOT NULL,
    repo_path text,
    team text NOT NULL REFERENCES tasks_internal.teams ON DELETE CASCADE,
    shared_at timestamptz NOT NULL,
    UNIQUE NULLS NOT DISTINCT (shared_by, repo, repo_path)
);

ALTER TABLE tasks.tasks ADD kept_personal boolean;
ALTER TABLE tasks.task_archive ADD kept_personal boolean;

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
