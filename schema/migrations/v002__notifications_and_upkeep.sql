-- The outbox for notifications, and what the sweep and the doctor keep.

-- In progress for over a day, according to the sweep.
ALTER TABLE tasks.tasks ADD COLUMN stale boolean NOT NULL DEFAULT false;
ALTER TABLE tasks.task_archive ADD COLUMN stale boolean NOT NULL DEFAULT false;

-- Whose changes go to the outbox. The owner's row stands for everyone's.
CREATE TABLE tasks_internal.subscriptions (
    profile text PRIMARY KEY,
    last_sent_at timestamptz,
    last_error text,
    -- Telegram gives a group a new id when it becomes a supergroup.
    chat_moved_from text,
    chat_moved_to text
);

-- A row stays until it is delivered. One that Telegram refused stays for a week, for the doctor.
CREATE TABLE tasks_internal.outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task_id uuid NOT NULL,
    actor text NOT NULL,
    status text NOT NULL,
    created_at timestamptz NOT NULL,
    refused_at timestamptz,
    refusal text
);

-- One notifier sends at a time. A row, not a session lock, so that it works behind PgBouncer.
CREATE TABLE tasks_internal.sending_turn (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    turn uuid,
    -- When the turn lapses; between turns, when the next message may go.
    busy_until timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO tasks_internal.sending_turn DEFAULT VALUES;

CREATE TABLE tasks_internal.sweeps (
    profile text PRIMARY KEY,
    ran_at timestamptz NOT NULL
);

-- The schema as the runner left it, for the doctor to compare with.
CREATE TABLE tasks_internal.recorded_catalogue (
    kind text NOT NULL,
    object text NOT NULL,
    definition text NOT NULL,
    PRIMARY KEY (kind, object)
);
