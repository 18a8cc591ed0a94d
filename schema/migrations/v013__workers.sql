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
