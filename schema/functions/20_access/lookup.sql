-- Finding and locking a task, live or archived. These run under row security, so a task that is hidden from the caller
-- looks exactly like one that doesn't exist.
--
-- To avoid deadlocks, every function takes its locks in this order:
--
--   1. the profile's advisory lock
--   2. the dependency graph's advisory lock
--   3. the tasks that the call names, and their stories: first the stories by id, then the others
--   4. the tasks that wait for those
--
-- Two calls that each finish a task in the other's chain of dependencies can still deadlock. Clients retry that.

-- The live and the archived tasks. PostgreSQL inlines this, and leaves out the archive if a query says `archived_at IS
-- NULL`.
CREATE OR REPLACE FUNCTION tasks_internal.all_tasks() RETURNS SETOF tasks.tasks
LANGUAGE sql STABLE AS $$ SELECT * FROM tasks.tasks UNION ALL SELECT * FROM tasks.task_archive $$;

-- The lowest and highest id that start with a prefix. LIKE can't use an index under row security.
CREATE OR REPLACE FUNCTION tasks_internal.id_range(reference text, OUT low uuid, OUT high uuid)
LANGUAGE plpgsql AS $$
DECLARE
    digits constant text := replace(lower(btrim(reference)), '-', '');
BEGIN
    IF digits IS NULL OR length(digits) NOT BETWEEN 4 AND 32 OR ltrim(digits, '0123456789abcdef') <> '' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s is not a task id', tasks_internal.quoted(reference)),
            hint => 'Give an id, or at least its first four characters. `task-db list` shows them.');
    END IF;
    low := rpad(digits, 32, '0');
    high := rpad(digits, 32, 'f');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.whole_id_arg(args jsonb, key text) RETURNS uuid
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF args ->> key !~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be a whole task id', key),
            hint => 'Pass an "id" as a claim returned it.');
    END IF;
    RETURN args ->> key;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_missing(reference text) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('not_found', format('no task has the id %s', btrim(reference)),
        hint => '`task-db list` shows your tasks, and `task-db search WORDS` finds archived ones too.')
$$;

CREATE OR REPLACE FUNCTION tasks_internal.find_task(reference text) RETURNS tasks.tasks
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    bounds constant record := tasks_internal.id_range(reference);
    matches tasks.tasks[];
BEGIN
    matches := ARRAY(SELECT t FROM tasks_internal.all_tasks() t WHERE t.id BETWEEN bounds.low AND bounds.high LIMIT 3);
    IF cardinality(matches) = 0 THEN
        PERFORM tasks_internal.refuse_missing(reference);
    ELSIF cardinality(matches) > 1 THEN
        PERFORM tasks_internal.refuse('conflict',
            format('several tasks have an id that starts with %s', btrim(reference)),
            hint => format('Give more of the id: %s.', (SELECT string_agg(id::text, ', ') FROM unnest(matches))));
    END IF;
    RETURN matches[1];
END $$;

-- The whole ids, in the order given and without repeats.
CREATE OR REPLACE FUNCTION tasks_internal.find_tasks(wanted text[]) RETURNS uuid[]
LANGUAGE sql AS $$
    SELECT ARRAY(
        SELECT task.id
        FROM unnest(wanted) WITH ORDINALITY given (reference, place), tasks_internal.find_task(reference) task
        GROUP BY task.id ORDER BY min(place))
$$;

-- The one task with this correlation id. An archived one counts only when no live task has it, and an ended turn
-- of a series only when no open task has it.
CREATE OR REPLACE FUNCTION tasks_internal.find_by_correlation(correlation text) RETURNS uuid
LANGUAGE plpgsql AS $$
DECLARE
    ids constant uuid[] := ARRAY(
        SELECT id FROM tasks_internal.all_tasks() WHERE correlation_id = correlation
        ORDER BY archived_at IS NOT NULL, series IS NOT NULL AND finished_at IS NOT NULL FETCH FIRST 1 ROW WITH TIES);
BEGIN
    IF cardinality(ids) = 0 THEN
        PERFORM tasks_internal.refuse('not_found',
            format('no task has the correlation id %s', tasks_internal.quoted(correlation)),
            hint => 'Check the correlation id, or name the task by its own id.');
    ELSIF cardinality(ids) > 1 THEN
        PERFORM tasks_internal.refuse('conflict',
            format('%s tasks have the correlation id %s', cardinality(ids), tasks_internal.quoted(correlation)),
            hint => format('Name one by its id: %s.', array_to_string(ids[:5], ', ')));
    END IF;
    RETURN ids[1];
END $$;

-- The rules take a lock and then look again, which only works when each statement sees new commits.
CREATE OR REPLACE FUNCTION tasks_internal.require_read_committed() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
        PERFORM tasks_internal.refuse('invalid', 'this call needs a READ COMMITTED transaction',
            hint => 'Begin the transaction with ISOLATION LEVEL READ COMMITTED.');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.lock_named(name text) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.require_read_committed();
    SELECT pg_advisory_xact_lock(hashtextextended('task-db ' || name, 0));
$$;

CREATE OR REPLACE FUNCTION tasks_internal.lock_task(task_id uuid) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    -- While we wait for one table's row, another transaction may move it to the other.
    LOOP
        SELECT * INTO task FROM tasks.tasks WHERE id = task_id FOR UPDATE;
        EXIT WHEN FOUND;
        SELECT * INTO task FROM tasks.task_archive WHERE id = task_id FOR UPDATE;
        EXIT WHEN FOUND;
        IF NOT EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id = task_id) THEN
            PERFORM tasks_internal.refuse_missing(task_id::text);
        END IF;
    END LOOP;
    RETURN task;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.lock_with_stories(ids uuid[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM FROM tasks.tasks
    WHERE id = ANY (ids || ARRAY(SELECT parent_id FROM tasks.tasks WHERE id = ANY (ids)))
    ORDER BY kind IS DISTINCT FROM 'story', id FOR UPDATE;
END $$;
