-- Checked work: the mark, what its worker records on the way to a landing, and the evidence.

-- No CHECK, which every claim would pay for. Only mark_checked sets it.
ALTER TABLE tasks.tasks ADD checked text;
ALTER TABLE tasks.task_archive ADD checked text;
ALTER TABLE tasks.task_specs ADD chose_max_attempts boolean NOT NULL DEFAULT false;
ALTER TABLE tasks.task_questions ADD kind text CHECK (kind = ANY ('{approval,no_change,missing_code}'));

CREATE TABLE tasks.task_landings (
    task_id uuid PRIMARY KEY,
    attempt integer NOT NULL,
    token_sha256 bytea NOT NULL,
    branch text,
    command text,
    follow_ups boolean NOT NULL,
    tries integer NOT NULL,
    runs integer[] NOT NULL DEFAULT '{}',
    conflicts integer NOT NULL DEFAULT 0,
    back_offs integer NOT NULL DEFAULT 0,
    backs_off_until timestamptz,
    summary text,
    output jsonb,
    tip_commit text,
    base_commit text,
    work_commit text,
    approved_commit text,
    judgment jsonb,
    diff text,
    diff_is_cut boolean NOT NULL DEFAULT false,
    candidates jsonb NOT NULL DEFAULT '{}',
    proven_attempt integer,
    landed_branch text,
    landed_commit text
);
CREATE INDEX landings_under_way ON tasks.task_landings (branch) WHERE landed_commit IS NULL AND proven_attempt IS NULL;

CREATE TABLE tasks.task_evidence (
    task_id uuid NOT NULL,
    attempt integer NOT NULL,
    number integer NOT NULL,
    commit text NOT NULL,
    command text NOT NULL,
    exit_code integer NOT NULL,
    output text NOT NULL,
    output_sha256 text NOT NULL,
    PRIMARY KEY (task_id, attempt, number)
);
