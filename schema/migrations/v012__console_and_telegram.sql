-- The owner's console and phone.

-- Signing in to the console, and what keeps notifications from getting through.
-- A browser's session that was opened with a token ends with that token.
ALTER TABLE tasks_internal.tokens ADD parent text REFERENCES tasks_internal.tokens ON DELETE CASCADE;

CREATE TABLE tasks_internal.sign_in_links (
    hash text PRIMARY KEY,
    session text NOT NULL REFERENCES tasks_internal.tokens ON DELETE CASCADE,
    salt text NOT NULL,
    made_by text REFERENCES tasks_internal.tokens ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE tasks_internal.notify_troubles (
    profile text NOT NULL REFERENCES tasks_internal.subscriptions ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('sending', 'receiving')),
    chat text NOT NULL,
    problem text NOT NULL,
    fix text,
    since timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (profile, kind)
);

ALTER TABLE tasks_internal.subscriptions ADD delivered_at timestamptz, ADD quiet_until timestamptz;

-- Every brief asks what waits and what was refused, however long the outbox has grown.
CREATE INDEX outbox_waiting_by_actor ON tasks_internal.outbox (chat, actor, event_id) WHERE refused_at IS NULL;
CREATE INDEX outbox_refused ON tasks_internal.outbox (chat, refused_at) WHERE refused_at IS NOT NULL;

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
