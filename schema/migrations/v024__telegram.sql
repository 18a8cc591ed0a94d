-- The digest and commands on Telegram.

ALTER TABLE tasks_internal.subscriptions
    ADD digest_queued_at timestamptz,
    ADD digest_day date,
    ADD digest_sent_at timestamptz,
    ADD digest_has_buttons boolean NOT NULL DEFAULT false;

ALTER TABLE tasks_internal.question_messages
    ALTER question_id DROP NOT NULL,
    ADD attempt integer,
    ADD text text;
CREATE INDEX messages_that_still_ask ON tasks_internal.question_messages (chat) WHERE text IS NOT NULL;

CREATE TABLE tasks_internal.watched_runs (
    profile text NOT NULL,
    worker_id uuid NOT NULL,
    is_once boolean NOT NULL,
    worked_at timestamptz,
    missed_at timestamptz,
    is_lost boolean NOT NULL DEFAULT false,
    PRIMARY KEY (profile, worker_id),
    FOREIGN KEY (profile, worker_id) REFERENCES tasks.workers ON DELETE CASCADE
);

CREATE TABLE tasks_internal.listening_turns (
    bot bigint PRIMARY KEY,
    listener uuid,
    busy_until timestamptz NOT NULL DEFAULT '-infinity',
    conflicts integer NOT NULL DEFAULT 0,
    handled bigint[] NOT NULL DEFAULT '{}'
);

CREATE TABLE tasks_internal.checkouts (
    folder text PRIMARY KEY,
    seen_at timestamptz NOT NULL
);
