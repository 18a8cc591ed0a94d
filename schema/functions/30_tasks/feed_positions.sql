-- Giving events their *position* in the feed. Ids don't commit in order, so a cursor over them would skip an event that
-- commits after a later one. So writers insert events without a position, and a reader numbers those that have committed.
--
-- After a large import, or a month in which nobody read the feed, that would be a write for each of a million rows. Such
-- a backlog becomes a *stretch* instead: one row that says "the ids 700 to 900000 have the positions from 412 on".
-- The sweep later writes those positions into the events, and removes the stretch.

-- Every event with its position, which is NULL if it has none yet.
CREATE OR REPLACE FUNCTION tasks_internal.placed_events()
RETURNS TABLE (task_id uuid, id bigint, place bigint, kind text, actor text, changes jsonb, created_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT task_id, id, coalesce(position, (
            SELECT first_position + e.id - first_id FROM tasks_internal.feed_stretches
            WHERE last_id >= e.id ORDER BY last_id LIMIT 1)),
        kind, actor, changes, created_at
    FROM tasks.task_events e
$$;

-- The same, for the events whose positions are from `low` to `high`, found by index.
CREATE OR REPLACE FUNCTION tasks_internal.events_placed_between(low bigint, high bigint)
RETURNS TABLE (task_id uuid, id bigint, place bigint, kind text, actor text, changes jsonb, created_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT task_id, id, position, kind, actor, changes, created_at FROM tasks.task_events
    WHERE position BETWEEN low AND high
    UNION ALL
    SELECT e.* FROM tasks_internal.feed_stretches, LATERAL (
        SELECT task_id, id, first_position + id - first_id, kind, actor, changes, created_at FROM tasks.task_events
        WHERE position IS NULL AND id BETWEEN first_id + greatest(low - first_position, 0)
            AND least(last_id, first_id + high - first_position)
        OFFSET 0) e
    WHERE first_position <= high AND first_position >= coalesce(
        (SELECT max(first_position) FROM tasks_internal.feed_stretches WHERE first_position <= low), low)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.last_position() RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN greatest(0, (SELECT max(position) FROM tasks.task_events),
        (SELECT first_position + last_id - first_id FROM tasks_internal.feed_stretches ORDER BY last_id DESC LIMIT 1));
END $$;

-- The ids of the events that have no position, neither their own nor from a stretch.
CREATE OR REPLACE FUNCTION tasks_internal.unplaced_events() RETURNS TABLE (task_id uuid, id bigint)
LANGUAGE sql STABLE AS $$
    SELECT task_id, id FROM tasks.task_events
    WHERE position IS NULL AND id > (SELECT coalesce(max(last_id), 0) FROM tasks_internal.feed_stretches)
$$;

-- The other transactions that have written events, or are about to. A writer has this lock before it draws an id.
CREATE OR REPLACE FUNCTION tasks_internal.event_writers() RETURNS text[]
LANGUAGE sql AS $$
    SELECT ARRAY(
        -- A transaction that is prepared for a two-phase commit loses its process, and may change its name.
        SELECT CASE WHEN pid IS NULL THEN 'prepared' ELSE virtualtransaction END FROM pg_locks
        WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND relation = 'tasks.task_events'::regclass AND mode = 'RowExclusiveLock' AND granted
            AND pid IS DISTINCT FROM pg_backend_pid())
$$;

-- Waits until every event that has drawn its id by now has committed or never will. False if `patience` runs out first.
CREATE OR REPLACE FUNCTION tasks_internal.await_event_writers(patience interval) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    writers constant text[] := tasks_internal.event_writers() || 'prepared'::text;
    deadline constant timestamptz := clock_timestamp() + patience;
BEGIN
    WHILE tasks_internal.event_writers() && writers LOOP
        IF clock_timestamp() > deadline THEN
            RETURN false;
        END IF;
        PERFORM pg_sleep(0.002);
    END LOOP;
    RETURN true;
END $$;

-- Makes a stretch of the backlog, if that is large. An event that committed into a stretch afterwards would be behind
-- the readers' cursors, so this first waits for the writers, but no longer than numbering each event would take.
CREATE OR REPLACE FUNCTION tasks_internal.stretch_over_backlog() RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    thousandth constant bigint := (SELECT id FROM tasks_internal.unplaced_events() ORDER BY id OFFSET 999 LIMIT 1);
    latest bigint;
BEGIN
    IF thousandth IS NULL THEN
        RETURN false;
    END IF;
    latest := (SELECT id FROM tasks_internal.unplaced_events() ORDER BY id DESC LIMIT 1);
    IF NOT tasks_internal.await_event_writers(least((latest - thousandth + 1000) * interval '20 microseconds', '3s')) THEN
        RETURN false;
    END IF;
    INSERT INTO tasks_internal.feed_stretches
    SELECT id, latest, tasks_internal.last_position() + 1 FROM tasks_internal.unplaced_events()
    WHERE id <= latest ORDER BY id LIMIT 1;
    RETURN true;
END $$;

-- Gives committed events their positions, and returns the last position. The statistics may be from before an import,
-- so the settings leave the planner nothing to choose.
CREATE OR REPLACE FUNCTION tasks_internal.number_events() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan
SET enable_bitmapscan = off SET enable_sort = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    head bigint;
BEGIN
    IF (SELECT id FROM tasks_internal.unplaced_events() ORDER BY id LIMIT 1) IS NOT NULL THEN
        PERFORM tasks_internal.lock_named('feed');
        IF NOT tasks_internal.stretch_over_backlog() THEN
            head := tasks_internal.last_position();
            UPDATE tasks.task_events e SET position = head + fresh.place
            FROM (SELECT *, row_number() OVER (ORDER BY id) AS place FROM tasks_internal.unplaced_events()) fresh
            WHERE e.task_id = fresh.task_id AND e.id = fresh.id;
        END IF;
    END IF;
    RETURN tasks_internal.last_position();
END $$;

-- For the sweep: writes the positions of up to `most` ids from the oldest stretches into their events.
CREATE OR REPLACE FUNCTION tasks_internal.write_out_stretches(most bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stretch tasks_internal.feed_stretches;
    size bigint;
BEGIN
    FOR stretch IN SELECT * FROM tasks_internal.feed_stretches ORDER BY last_id LIMIT 100 FOR UPDATE SKIP LOCKED LOOP
        size := least(most, stretch.last_id - stretch.first_id + 1);
        UPDATE tasks.task_events SET position = stretch.first_position + id - stretch.first_id
        WHERE position IS NULL AND id BETWEEN stretch.first_id AND stretch.first_id + size - 1;
        IF stretch.first_id + size > stretch.last_id THEN
            DELETE FROM tasks_internal.feed_stretches WHERE last_id = stretch.last_id;
        ELSE
            UPDATE tasks_internal.feed_stretches SET first_id = first_id + size, first_position = first_position + size
            WHERE last_id = stretch.last_id;
        END IF;
        most := most - size;
        EXIT WHEN most = 0;
    END LOOP;
END $$;
