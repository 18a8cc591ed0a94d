-- A worker's alert goes through the outbox like a change, with the worker's id in place of a task's.

CREATE OR REPLACE FUNCTION tasks_internal.queue_alert() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    place bigint;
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
    -- The outbox is delivered in the order of its events' ids.
    place := nextval(pg_get_serial_sequence('tasks.task_events', 'id'));
    INSERT INTO tasks_internal.outbox (chat, event_id, task_id, actor, status, created_at, alert)
    SELECT DISTINCT chat, place, NEW.worker_id, NEW.profile, 'alert', NEW.created_at,
        tasks_internal.clip(tasks_internal.redacted(NEW.text), 900)
    FROM tasks_internal.subscriptions WHERE profile IN ('owner', NEW.profile);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER queue_alert AFTER INSERT ON tasks.worker_alerts
FOR EACH ROW EXECUTE FUNCTION tasks_internal.queue_alert();
