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
