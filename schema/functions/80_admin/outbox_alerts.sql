-- A worker's alert goes through the outbox like a change, with the worker's id in place of a task's.

-- The outbox is delivered in the order of its events' ids, so a row that has no event takes one of those.
CREATE OR REPLACE FUNCTION tasks_internal.next_place() RETURNS bigint
LANGUAGE sql AS $$ SELECT nextval(pg_get_serial_sequence('tasks.task_events', 'id')) $$;

CREATE OR REPLACE FUNCTION tasks_internal.send_alert(sender text, worker uuid, words text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    place constant bigint := tasks_internal.next_place();
    moment constant timestamptz := tasks_internal.now();
BEGIN
    INSERT INTO tasks_internal.outbox (chat, event_id, task_id, actor, status, created_at, alert)
    SELECT DISTINCT chat, place, worker, sender, 'alert', moment, tasks_internal.clip(tasks_internal.outgoing_text(words), 900)
    FROM tasks_internal.subscriptions WHERE profile IN ('owner', sender);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.queue_alert() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    -- A worker that cron starts again and again meets the same trouble each time. An alert's start names its cause,
    -- and its end may quote output that differs.
    IF NEW.no_notify OR EXISTS (
        SELECT FROM tasks.worker_alerts
        WHERE profile = NEW.profile AND worker_id <> NEW.worker_id AND NOT no_notify
            AND created_at > NEW.created_at - interval '12 hours' AND left(text, 100) = left(NEW.text, 100))
    THEN
        RETURN NULL;
    END IF;
    PERFORM tasks_internal.send_alert(NEW.profile, NEW.worker_id, NEW.text);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER queue_alert AFTER INSERT ON tasks.worker_alerts
FOR EACH ROW EXECUTE FUNCTION tasks_internal.queue_alert();
