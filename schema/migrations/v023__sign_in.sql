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
