-- The queue: teams, attempts and leases, task types, messages and artifacts.

CREATE TABLE tasks_internal.teams (
    name text PRIMARY KEY CHECK (name ~ '^[a-z0-9._-]{1,64}$'),
    created_at timestamptz NOT NULL
);

-- No foreign key to the profiles: the private cluster makes one only when it is first used.
CREATE TABLE tasks_internal.team_members (
    profile text NOT NULL,
    team text NOT NULL REFERENCES tasks_internal.teams ON DELETE CASCADE,
    PRIMARY KEY (profile, team)
);

-- A row never changes. A new definition is a new version, and a task keeps the one it was made with.
CREATE TABLE tasks.task_types (
    name text NOT NULL,
    version integer NOT NULL,
    description text,
    input_schema jsonb NOT NULL,
    output_schema jsonb NOT NULL,
    prompt text NOT NULL,
    policy jsonb NOT NULL,
    -- "system" for a built-in type.
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (name, version)
);

-- What is fixed when a task is added and too large for its row, which each claim rewrites.
CREATE TABLE tasks.task_specs (
    task_id uuid PRIMARY KEY,
    input jsonb,
    claim_condition jsonb,
    task_references jsonb NOT NULL,
    workspace text,
    -- For a continuation: the task that began its branch.
    branch_root uuid
);
CREATE INDEX specs_by_branch ON tasks.task_specs (branch_root) WHERE branch_root IS NOT NULL;

-- The tasks that a claim condition or a reference names, and the earlier extends of a branch.
CREATE TABLE tasks_internal.watches (
    watched uuid NOT NULL,
    watcher uuid NOT NULL,
    until_it_ends boolean NOT NULL,
    PRIMARY KEY (watched, watcher)
);
CREATE INDEX watches_by_watcher ON tasks_internal.watches (watcher);

CREATE TABLE tasks_internal.idempotency_keys (
    profile text NOT NULL,
    key text NOT NULL,
    task_id uuid NOT NULL UNIQUE,
    request_digest bytea NOT NULL,
    PRIMARY KEY (profile, key)
);

CREATE TABLE tasks.task_attempts (
    task_id uuid NOT NULL,
    number integer NOT NULL,
    profile text NOT NULL,
    session text,
    status text NOT NULL CHECK (status = ANY ('{claimed,running,completed,failed,released,timed_out,cancelled}')),
    -- Null for an attempt that `start` made, which never times out.
    lease_seconds integer,
    -- The first of the attempt's timeouts. Null once it has ended.
    lease_ends_at timestamptz,
    running_ends_at timestamptz,
    claimed_at timestamptz NOT NULL,
    started_at timestamptz,
    ended_at timestamptz,
    progress double precision,
    progress_message text,
    summary text,
    output jsonb,
    output_cid text,
    usage jsonb,
    error_code text,
    reason text,
    retryable boolean,
    runtime jsonb,
    -- While its agent waits for an answer: since when, and its two times as they stood then.
    waiting_since timestamptz,
    banked_lease timestamptz,
    banked_running timestamptz,
    PRIMARY KEY (task_id, number)
);
CREATE INDEX attempts_by_lease ON tasks.task_attempts (lease_ends_at) WHERE lease_ends_at IS NOT NULL;

CREATE TABLE tasks.task_messages (
    task_id uuid NOT NULL,
    seq integer NOT NULL,
    attempt integer NOT NULL,
    kind text NOT NULL,
    payload jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (task_id, seq)
);

-- Bytes are stored once, and reached only through a task's artifact or checkpoint.
CREATE TABLE tasks_internal.blobs (
    cid text PRIMARY KEY,
    bytes bytea NOT NULL
);

CREATE TABLE tasks_internal.staged_blobs (
    cid text NOT NULL REFERENCES tasks_internal.blobs,
    profile text NOT NULL,
    team text,
    size integer NOT NULL,
    content_type text NOT NULL,
    staged_at timestamptz NOT NULL,
    PRIMARY KEY (cid, profile)
);

CREATE TABLE tasks.task_artifacts (
    task_id uuid NOT NULL,
    -- Zero for an input.
    attempt integer NOT NULL,
    cid text NOT NULL REFERENCES tasks_internal.blobs,
    title text NOT NULL,
    kind text NOT NULL,
    content_type text NOT NULL,
    size integer NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (task_id, attempt, cid, title)
);
CREATE INDEX artifacts_by_cid ON tasks.task_artifacts (cid);

CREATE TABLE tasks.task_checkpoints (
    task_id uuid NOT NULL,
    attempt integer NOT NULL,
    cid text NOT NULL REFERENCES tasks_internal.blobs,
    size integer NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (task_id, attempt)
);
CREATE INDEX checkpoints_by_cid ON tasks.task_checkpoints (cid);

-- Who is waiting for work. Waiters also poll, so a crash may lose this.
CREATE UNLOGGED TABLE tasks_internal.waiters (
    profile text PRIMARY KEY,
    waits_until timestamptz NOT NULL
);
