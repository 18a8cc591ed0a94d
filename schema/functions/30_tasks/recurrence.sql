-- A recurring task is a *series* of tasks, its *turns*. When a turn completes, fails or expires, the next is added, and
-- `every` moves on to it. So only one turn has `every`, and reopening or retrying an earlier one can't fork the series.
-- A cancelled turn keeps `every` and adds nothing.
--
-- `series` is the first turn's id. `cadence` is the timetable, which is apart from `not_before` and `due` so that a
-- back-off, or putting one turn off, doesn't move the later ones:
--
--   start         when turn 0 became ready
--   due           when turn 0 was due; for a due day, its local start
--   due_is_day    whether that is a whole day
--   turn          this task's number, which skips the turns that were missed
--   claim_within  the seconds after which a ready turn expires

-- Applies `every` to a task that already has its other fields. The timetable starts anew with a new interval, with one
-- that comes together with a date, and when the task gains or loses its due date.
CREATE OR REPLACE FUNCTION tasks_internal.with_every(task tasks.tasks, args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    every constant text := CASE WHEN args ? 'every' THEN tasks_internal.every_arg(args) ELSE task.every END;
    zone constant text := tasks_internal.zone_of(every);
    due constant timestamptz :=
        CASE WHEN task.due_is_day THEN task.due AT TIME ZONE 'UTC' AT TIME ZONE zone ELSE task.due END;
    moment constant timestamptz := tasks_internal.now();
    start timestamptz;
BEGIN
    IF args ? 'every' AND task.every IS NULL AND task.series IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is an earlier turn of its series', tasks_internal.short_id(task.id)),
            hint => format('Change the one to come: `task-db update %s --every …`.', left(coming ->> 'id', 8)))
        FROM tasks_internal.coming_turn(task) coming WHERE coming IS NOT NULL;
    END IF;
    IF every IS NULL THEN
        task.cadence := NULL;
    ELSIF every IS DISTINCT FROM task.every OR (args ? 'every' AND args ?| '{not_before,due}')
        OR (due IS NULL) <> (task.cadence ->> 'due' IS NULL)
    THEN
        start := coalesce(CASE WHEN args ? 'not_before' THEN task.not_before END,
            tasks_internal.time_of_turn(task.every, (task.cadence ->> 'start')::timestamptz,
                (task.cadence ->> 'turn')::bigint),
            task.not_before, CASE WHEN task.due_is_day THEN date_trunc('day', moment, zone) ELSE moment END);
        task.cadence := jsonb_build_object('start', least(start, due), 'due', due, 'due_is_day', task.due_is_day,
            'turn', 0, 'claim_within', coalesce((task.cadence ->> 'claim_within')::numeric, extract(epoch FROM
                task.expires_at - greatest(task.created_at,
                    CASE WHEN NOT args ? 'not_before' AND task.not_before < task.expires_at THEN task.not_before END))));
    END IF;
    task.every := every;
    RETURN task;
END $$;

-- The rules for a task that has `every`. `stored` is the task before the edit, and all NULL for a new one.
CREATE OR REPLACE FUNCTION tasks_internal.check_recurrence(
    request tasks_internal.request, stored tasks.tasks, task tasks.tasks
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF task.kind IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', format('a %s can''t recur, because a story has to end', task.kind),
            hint => 'Give --every to a task outside any story, with its steps as --acceptance.');
    ELSIF task.is_order THEN
        PERFORM tasks_internal.refuse('invalid', 'an order can''t recur, because its terms are agreed once',
            hint => 'Leave out the terms, and use --assignee and --acceptance.');
    ELSIF task.judges IS NOT NULL
        OR EXISTS (SELECT FROM tasks.task_specs WHERE task_id = task.id AND branch_root IS NOT NULL) THEN
        PERFORM tasks_internal.refuse('invalid', 'a task that judges or continues one result can''t recur',
            hint => 'Leave out --every.');
    ELSIF stored.id IS NULL OR task.cadence IS NOT DISTINCT FROM stored.cadence AND task.every = stored.every THEN
        RETURN;
    ELSIF stored.finished_at IS NOT NULL AND task.every IS DISTINCT FROM stored.every THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is %s, so no turn would follow it', tasks_internal.short_id(task.id), task.status),
            hint => 'Add a new task with --every, and --not-before for its first turn.');
    ELSIF NOT task.on_hold AND tasks_internal.holds_follow_ups(tasks_internal.checked_run_of(request)) THEN
        PERFORM tasks_internal.refuse('forbidden', 'an agent in a checked run can''t set when a task comes back',
            hint => 'Add a new task with --every. It is held until the owner lets it go.');
    END IF;
END $$;

-- The open turn that will carry this task's series on, if that is another task.
CREATE OR REPLACE FUNCTION tasks_internal.coming_turn(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT jsonb_build_object('id', id, 'not_before', not_before, 'due', tasks_internal.due_json(t))
        FROM tasks.tasks t
        WHERE series = task.series AND every IS NOT NULL AND finished_at IS NULL AND created_by = task.created_by
            AND id <> task.id LIMIT 1);
END $$;

-- A copy of an ended turn, moved to the first time on its timetable that is still to come. Where there is a due date,
-- a turn isn't missed until that has passed, so the latest turn may be ready at once.
CREATE OR REPLACE FUNCTION tasks_internal.turn_after(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    start constant timestamptz := task.cadence ->> 'start';
    due constant timestamptz := task.cadence ->> 'due';
    turn constant bigint := greatest((task.cadence ->> 'turn')::bigint + 1,
        tasks_internal.first_turn_after(task.every, start, moment) - (due IS NOT NULL)::integer,
        tasks_internal.first_turn_after(task.every, due, moment));
BEGIN
    task.series := coalesce(task.series, task.id);
    task.id := tasks_internal.id_for(task.created_by, gen_random_uuid());
    task.cadence := task.cadence || jsonb_build_object('turn', turn);
    task.not_before := tasks_internal.time_of_turn(task.every, start, turn);
    task.deferred_until := tasks_internal.if_to_come(task.not_before);
    task.expires_at := greatest(task.not_before, moment) + (task.cadence ->> 'claim_within')::float8 * interval '1s';
    task.due := tasks_internal.time_of_turn(task.every, due, turn);
    task.due_is_day := task.cadence -> 'due_is_day';
    IF task.due_is_day THEN
        task.due := date_trunc('day', task.due AT TIME ZONE tasks_internal.zone_of(task.every)) AT TIME ZONE 'UTC';
    END IF;
    IF task.source = 'inbox' THEN
        -- There it names the one message that made the task.
        task.correlation_id := NULL;
    END IF;
    RETURN jsonb_populate_record(task, jsonb_build_object('created_at', moment, 'updated_at', moment) || '{
        "status": "pending", "started_at": null, "finished_at": null, "attempt": null, "accepted_attempt": null,
        "retried_after": null, "checked": null, "arrival": null}');
END $$;

-- Gives a new turn the type's input and the files of the one before, and whatever that one still waited for.
CREATE OR REPLACE FUNCTION tasks_internal.copy_to_turn(ended uuid, turn uuid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    new_key constant jsonb := jsonb_build_object('task_id', turn);
BEGIN
    INSERT INTO tasks.task_specs
    SELECT copied.* FROM tasks.task_specs s, jsonb_populate_record(s, new_key) copied WHERE s.task_id = ended;
    INSERT INTO tasks.task_artifacts
    SELECT copied.* FROM tasks.task_artifacts a, jsonb_populate_record(a, new_key) copied
    WHERE a.task_id = ended AND a.attempt = 0;
    INSERT INTO tasks_internal.watches SELECT watched, turn, until_it_ends FROM tasks_internal.watches WHERE watcher = ended;
    INSERT INTO tasks.task_dependencies SELECT turn, depends_on FROM tasks.task_dependencies
    WHERE task_id = ended AND (SELECT status FROM tasks_internal.all_tasks() WHERE id = depends_on) <> 'completed';
    PERFORM tasks_internal.recheck_prerequisites(turn);
END $$;

-- Adds the next turn for each recurring task among `ids`, which have just ended and are locked. Returns `changed` with
-- their rows as they then stand. It sees past row security, because the turn is its creator's, whoever ended the last.
-- The turn after a follow-up that was never let go is held too.
CREATE OR REPLACE FUNCTION tasks_internal.add_next_turns(ids uuid[], were_held boolean, changed tasks.tasks[])
RETURNS tasks.tasks[] LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    ended tasks.tasks;
    turn tasks.tasks;
    request tasks_internal.request;
BEGIN
    FOR ended IN
        SELECT * FROM (SELECT * FROM tasks.tasks WHERE id = ANY (ids) OFFSET 0) t
        WHERE every IS NOT NULL AND status IN ('completed', 'failed', 'expired') ORDER BY arrival
    LOOP
        turn := tasks_internal.turn_after(ended);
        UPDATE tasks.tasks SET every = NULL, cadence = NULL, series = turn.series WHERE id = ended.id;
        CONTINUE WHEN tasks_internal.coming_turn(ended) IS NOT NULL OR greatest(turn.not_before, turn.due) > '9999-01-01';
        turn.on_hold := were_held;
        INSERT INTO tasks.tasks VALUES (turn.*);
        request := tasks_internal.request_by(turn.created_by, 'the turn after ' || tasks_internal.short_id(ended.id));
        request.no_notify := true;
        PERFORM tasks.task_log_event(request, turn.id, 'created', to_status => 'pending'),
            tasks_internal.index_text(turn.id, 0, turn.content, turn.description, turn.tags || turn.acceptance),
            tasks_internal.copy_to_turn(ended.id, turn.id);
    END LOOP;
    RETURN ARRAY(SELECT (SELECT t FROM tasks.tasks t WHERE t.id = was.id) FROM unnest(changed) was);
END $$;

-- For `show`: the latest turns of a task's series, newest first.
CREATE OR REPLACE FUNCTION tasks_internal.turns_json(task tasks.tasks, size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN to_jsonb(ARRAY(
        SELECT jsonb_build_object('id', id, 'status', status, 'at', coalesce(finished_at, not_before, created_at))
        FROM tasks_internal.all_tasks() WHERE series = task.series AND created_by = task.created_by
        ORDER BY created_at DESC LIMIT size));
END $$;
