-- Questions to the owner, tokens for the HTTP server, and the record of model runs.

CREATE TABLE tasks.task_questions (
    task_id uuid NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    asked_by text NOT NULL,
    question text NOT NULL,
    options text[] NOT NULL,
    asked_at timestamptz NOT NULL,
    answer text,
    answered_at timestamptz,
    PRIMARY KEY (task_id, id)
);
CREATE UNIQUE INDEX one_open_question ON tasks.task_questions (task_id) WHERE answered_at IS NULL;
CREATE INDEX answers_by_asker ON tasks.task_questions (asked_by, answered_at) WHERE answered_at IS NOT NULL;

-- So that a reply in Telegram finds its question.
CREATE TABLE tasks_internal.question_messages (
    chat text NOT NULL,
    message_id text NOT NULL,
    task_id uuid NOT NULL,
    question_id bigint NOT NULL,
    PRIMARY KEY (chat, message_id)
);

CREATE TABLE tasks_internal.tokens (
    -- SHA-256, in hex. A token is random and long, so a slow hash would add nothing.
    hash text PRIMARY KEY,
    profile text NOT NULL REFERENCES tasks_internal.profiles,
    label text,
    created_at timestamptz NOT NULL,
    expires_at timestamptz
);

-- Apart from the tasks, so that no listing, claim or index of theirs has to leave runs out.
CREATE TABLE tasks.model_runs (
    id uuid PRIMARY KEY,
    task text NOT NULL,
    agent text NOT NULL,
    session text,
    model text NOT NULL,
    status text NOT NULL CHECK (status = ANY ('{running,completed,failed}')),
    input jsonb,
    output jsonb,
    usage jsonb,
    error jsonb,
    calls integer,
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    number bigint GENERATED ALWAYS AS IDENTITY UNIQUE
);
CREATE INDEX runs_by_agent ON tasks.model_runs (agent, number);
CREATE INDEX runs_in_progress ON tasks.model_runs (started_at) WHERE status = 'running';
