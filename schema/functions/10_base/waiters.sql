-- Waking the workers that wait for a task. PostgreSQL commits transactions that sent a NOTIFY one at a time, which
-- would slow a busy queue, so one is sent only while the table `waiters` shows that somebody waits. It has no payload,
-- because any profile can listen. Waiters also poll, so a missed one only delays them.

CREATE OR REPLACE FUNCTION tasks_internal.expect_waiter(waiter text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM tasks_internal.waiters WHERE profile = waiter AND waits_until > clock_timestamp() + interval '15s'
    ) THEN
        INSERT INTO tasks_internal.waiters VALUES (waiter, clock_timestamp() + interval '30s')
        ON CONFLICT (profile) DO UPDATE SET waits_until = excluded.waits_until;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.wake_waiters() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF EXISTS (SELECT FROM tasks_internal.waiters WHERE waits_until > clock_timestamp()) THEN
        NOTIFY task_db_work;
    END IF;
END $$;
