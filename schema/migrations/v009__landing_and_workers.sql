-- A night of coding.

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

-- The workers that run, what they warn of, and when the digest was last read.
CREATE TABLE tasks.workers (
    profile text NOT NULL,
    id uuid NOT NULL,
    host text,
    pid integer,
    repo text,
    branch text,
    agents text[] NOT NULL,
    state text NOT NULL CHECK (state = ANY ('{running,parked,stopped}')),
    reason text,
    slots jsonb NOT NULL,
    usage jsonb,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (profile, id)
);
CREATE INDEX workers_by_report ON tasks.workers (seen_at);

CREATE TABLE tasks.worker_alerts (
    profile text NOT NULL,
    worker_id uuid NOT NULL,
    number integer NOT NULL,
    text text NOT NULL,
    no_notify boolean NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (profile, worker_id, number),
    FOREIGN KEY (profile, worker_id) REFERENCES tasks.workers ON DELETE CASCADE
);

ALTER TABLE tasks_internal.outbox ADD alert text;

CREATE TABLE tasks_internal.digest_readings (
    profile text PRIMARY KEY,
    since timestamptz NOT NULL,
    read_at timestamptz NOT NULL
);
CREATE INDEX tasks_on_hold ON tasks.tasks (created_at) WHERE on_hold;
