-- The outbox for notifications, and what the sweep and the doctor keep.

-- Whose changes go to which chat. The owner's row stands for everyone's.
CREATE TABLE tasks_internal.subscriptions (
    profile text PRIMARY KEY,
    chat text NOT NULL,
    -- Telegram gives a group a new id when it becomes a supergroup.
    chat_moved_to text,
    last_error text
);

-- A row stays until it is delivered. One that Telegram refused stays for a week, for the doctor.
CREATE TABLE tasks_internal.outbox (
    chat text NOT NULL,
    event_id bigint NOT NULL,
    task_id uuid NOT NULL,
    actor text NOT NULL,
    status text NOT NULL,
    created_at timestamptz NOT NULL,
    refused_at timestamptz,
    refusal text,
    PRIMARY KEY (chat, event_id)
);

-- One notifier sends to a chat at a time. A row, not a session lock, so that it works behind PgBouncer.
CREATE TABLE tasks_internal.sending_turns (
    chat text PRIMARY KEY,
    turn uuid,
    -- When the turn lapses; between turns, when the next message may go.
    busy_until timestamptz NOT NULL DEFAULT '-infinity'
);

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
