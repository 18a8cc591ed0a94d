-- Keys that make a repeated write harmless. Until now only adding a task had one.

ALTER TABLE tasks_internal.idempotency_keys
    ALTER COLUMN task_id DROP NOT NULL,
    ADD COLUMN outcome jsonb,
    ADD COLUMN expires_at timestamptz;
CREATE INDEX idempotency_keys_by_expiry ON tasks_internal.idempotency_keys (expires_at) WHERE expires_at IS NOT NULL;
