-- Delegation: orders and their reviews, bids, the ledger, and receipts.

CREATE TABLE tasks.task_orders (
    task_id uuid PRIMARY KEY,
    -- The whole job as it was posted. These six never change.
    poster text NOT NULL,
    terms jsonb NOT NULL,
    terms_sha256 text NOT NULL,
    criteria_sha256 text NOT NULL,
    delegated_from uuid,
    depth smallint NOT NULL CHECK (depth BETWEEN 0 AND 3),
    chose jsonb,
    -- While it is suspended: when it would have expired, and when its lease would have ended.
    banked_expiry timestamptz,
    banked_lease timestamptz
);
CREATE INDEX orders_by_parent ON tasks.task_orders (delegated_from) WHERE delegated_from IS NOT NULL;

-- One for each attempt that was submitted or reported as failed.
CREATE TABLE tasks.task_reviews (
    task_id uuid NOT NULL,
    attempt integer NOT NULL,
    worker text NOT NULL,
    reported_failure boolean NOT NULL,
    checks jsonb NOT NULL,
    opinion jsonb,
    opened_at timestamptz NOT NULL,
    -- When the sweep decides. Null for an order with no price, and once it is decided.
    decides_at timestamptz,
    decision text CHECK (decision = ANY ('{accepted,rejected,reopened}')),
    decided_by text,
    decided_at timestamptz,
    reason text,
    bond text CHECK (bond = ANY ('{returned,slashed}')),
    PRIMARY KEY (task_id, attempt)
);
CREATE INDEX reviews_by_decision_time ON tasks.task_reviews (decides_at) WHERE decides_at IS NOT NULL;

CREATE TABLE tasks.task_bids (
    task_id uuid NOT NULL,
    -- Never reused, so that a bid can't change under the poster who is choosing it.
    id bigint GENERATED ALWAYS AS IDENTITY,
    poster text NOT NULL,
    bidder text NOT NULL,
    price bigint NOT NULL CHECK (price > 0),
    note text,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (task_id, bidder)
);

-- An account is a profile, or "@platform". Credits come from "@mint" and wait in "@held", which have no row:
-- every transfer would queue up for it.
CREATE TABLE tasks.ledger_accounts (
    name text PRIMARY KEY,
    balance bigint NOT NULL CHECK (balance >= 0)
);

CREATE TABLE tasks.ledger_holds (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task_id uuid NOT NULL,
    kind text NOT NULL CHECK (kind = ANY ('{price,bond}')),
    payer text NOT NULL,
    amount bigint NOT NULL CHECK (amount > 0),
    settled_at timestamptz
);
CREATE UNIQUE INDEX one_open_hold ON tasks.ledger_holds (task_id, kind) WHERE settled_at IS NULL;
CREATE INDEX open_holds_by_payer ON tasks.ledger_holds (payer) WHERE settled_at IS NULL;

-- Each row is both sides of an entry, so the books can't be out of balance.
CREATE TABLE tasks.ledger_transfers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind = ANY ('{grant,price_held,paid,refunded,bond_held,bond_returned,bond_slashed}')),
    debit text NOT NULL,
    credit text NOT NULL CHECK (credit <> debit),
    amount bigint NOT NULL CHECK (amount > 0),
    task_id uuid,
    hold_id bigint REFERENCES tasks.ledger_holds,
    reason text,
    created_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX one_settlement ON tasks.ledger_transfers (hold_id) WHERE debit = '@held';
CREATE INDEX transfers_by_debit ON tasks.ledger_transfers (debit, id);
CREATE INDEX transfers_by_credit ON tasks.ledger_transfers (credit, id);

-- Public halves only. A private key never enters the database.
CREATE TABLE tasks.receipt_keys (
    key_id text PRIMARY KEY,
    public_key text NOT NULL,
    created_at timestamptz NOT NULL,
    retired_at timestamptz
);
CREATE UNIQUE INDEX one_current_key ON tasks.receipt_keys ((true)) WHERE retired_at IS NULL;

-- A receipt outlives its task, so it keeps its own list of who sees it.
CREATE TABLE tasks.receipts (
    task_id uuid PRIMARY KEY,
    viewers text COLLATE "C" NOT NULL,
    -- The bytes that are signed, in RFC 8785 form.
    body text NOT NULL,
    sha256 text NOT NULL,
    key_id text REFERENCES tasks.receipt_keys,
    signature text CHECK ((signature IS NULL) = (key_id IS NULL)),
    created_at timestamptz NOT NULL
);
CREATE INDEX receipts_to_sign ON tasks.receipts (created_at) WHERE signature IS NULL;
