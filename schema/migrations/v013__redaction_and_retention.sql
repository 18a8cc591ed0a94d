-- Taking things out of the store.

-- Redacting a secret.
-- Unlogged, so that a pad reaches neither the write-ahead log nor a backup.
CREATE UNLOGGED TABLE tasks_internal.redaction_pads (
    id uuid PRIMARY KEY,
    pad bytea NOT NULL
);

-- A secret, made ready for searching. 85_redaction/forms.sql explains the parts.
CREATE TYPE tasks_internal.secret AS (
    plain text,
    forms text[],
    lines text[],
    hints text[]
);

-- The rows of one column that hold a secret, or held it, and their tasks.
CREATE TYPE tasks_internal.finding AS (
    place text,
    rows bigint,
    tasks uuid[]
);

-- How long ended tasks keep their history, transcripts and diffs, and what is remembered of those afterwards.
CREATE TABLE tasks_internal.retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    history text,
    transcripts text,
    diffs text,
    walked_to uuid,
    rests_until timestamptz,
    feed_gaps_end bigint,
    feed_whole_since timestamptz
);
INSERT INTO tasks_internal.retention DEFAULT VALUES;

CREATE TABLE tasks_internal.removals (
    task_id uuid PRIMARY KEY,
    history timestamptz,
    transcripts timestamptz,
    diffs timestamptz
);

CREATE TABLE tasks_internal.forgotten_tasks (
    task_id uuid PRIMARY KEY,
    created_by text NOT NULL
);

CREATE TABLE tasks_internal.removed_usage (
    hour timestamptz NOT NULL,
    viewers text NOT NULL,
    last_ended_at timestamptz NOT NULL,
    totals jsonb NOT NULL,
    PRIMARY KEY (hour, viewers)
);
