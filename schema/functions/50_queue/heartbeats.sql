-- A heartbeat starts an attempt, renews its lease, and is how its holder learns of a cancel.

-- Records a heartbeat on a live attempt of a locked task, and renews its lease. The lease never reaches past the
-- running timeout or the deadline.
CREATE OR REPLACE FUNCTION tasks_internal.beat(
    request tasks_internal.request, task tasks.tasks, attempt tasks.task_attempts, args jsonb
) RETURNS tasks.task_attempts LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    lease constant integer := CASE WHEN attempt.lease_seconds IS NOT NULL
        THEN coalesce(tasks_internal.seconds_arg(args, 'lease', 3600), attempt.lease_seconds) END;
    runs_until constant timestamptz := CASE attempt.status
        WHEN 'claimed' THEN least(moment + task.running_timeout * interval '1s', task.deadline)
        ELSE attempt.running_ends_at END;
    share constant float8 := tasks_internal.fraction_arg(args, 'progress');
    message constant text := tasks_internal.shareable(task, tasks_internal.text_arg(args, 'message', 4000));
    place constant jsonb := tasks_internal.object_arg(args, 'runtime');
BEGIN
    IF attempt.status = 'claimed' THEN
        PERFORM tasks.task_log_event(request, task.id, 'running', attempt => attempt.number);
    END IF;
    IF (coalesce(share, attempt.progress), coalesce(message, attempt.progress_message))
        IS DISTINCT FROM (attempt.progress, attempt.progress_message) THEN
        PERFORM tasks.task_log_event(request, task.id, 'progress', attempt => attempt.number,
            detail => jsonb_build_object('progress', coalesce(share, attempt.progress), 'message', message));
        IF message IS NOT NULL THEN
            PERFORM tasks_internal.add_messages(task, attempt.number,
                ARRAY[jsonb_build_object('kind', 'info', 'text', message)]);
        END IF;
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_json('runtime', place - 'branch');
    END IF;
    UPDATE tasks.task_attempts SET status = 'running', started_at = coalesce(started_at, moment),
        lease_seconds = lease, running_ends_at = runs_until,
        lease_ends_at = least(runs_until, tasks_internal.renewed_lease(moment, waiting_since, lease)),
        progress = coalesce(share, progress), progress_message = coalesce(message, progress_message),
        runtime = coalesce(place, runtime)
    WHERE task_id = task.id AND number = attempt.number RETURNING * INTO attempt;
    RETURN attempt;
END $$;

-- Renews the lease of an attempt that was claimed ahead, without starting it.
CREATE OR REPLACE FUNCTION tasks_internal.keep_claimed(task tasks.tasks, attempt tasks.task_attempts)
RETURNS tasks.task_attempts LANGUAGE sql AS $$
    UPDATE tasks.task_attempts a
    SET lease_ends_at = least(task.deadline, tasks_internal.now() + a.lease_seconds * interval '1s')
    WHERE a.task_id = task.id AND a.number = attempt.number RETURNING a
$$;

-- Renews the caller's lease on a task, records its progress, and says whether it was cancelled. The first heartbeat
-- also starts the attempt of a typed task.
CREATE OR REPLACE FUNCTION tasks.task_heartbeat(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,lease,progress,message,runtime,session,idempotency_key}');
    earlier constant jsonb := tasks_internal.earlier_outcome(request.profile, 'heartbeat', args);
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    attempt tasks.task_attempts := tasks_internal.own_attempt(request, task);
BEGIN
    IF earlier IS NOT NULL THEN
        -- A repeat still renews the lease, but its news may be out of date by now.
        args := args - '{progress,message,runtime}'::text[];
    ELSE
        PERFORM tasks_internal.keep_outcome(request.profile, args, to_jsonb(task.id));
    END IF;
    IF attempt.status IS DISTINCT FROM 'cancelled' THEN
        PERFORM tasks_internal.require_live(task, attempt);
        attempt := tasks_internal.beat(request, task, attempt, args);
    END IF;
    RETURN tasks_internal.task_json(task) || tasks_internal.lease_json(attempt) || jsonb_build_object(
        'attempt', attempt.number, 'progress', attempt.progress, 'cancelled', attempt.status = 'cancelled',
        'cancel_reason', attempt.reason);
END $$;

-- Renews the leases of many attempts, and says of each whether it is still held. An attempt that was lost is reported
-- as such, and doesn't fail the call. With `start` false, one that has not started stays "claimed".
CREATE OR REPLACE FUNCTION tasks.task_heartbeat_many(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{items,start,session}');
    items constant jsonb[] := (tasks_internal.held_items(args, '{id,attempt}')).items;
    starts constant boolean := args ->> 'start' IS NULL OR tasks_internal.flag_arg(args, 'start');
    place integer;
    task tasks.tasks;
    attempt tasks.task_attempts;
    results jsonb[] := array_fill(NULL::jsonb, ARRAY[cardinality(items)]);
BEGIN
    FOR place IN SELECT n FROM generate_subscripts(items, 1) n ORDER BY (items[n] ->> 'id')::uuid LOOP
        SELECT * INTO task FROM tasks.tasks WHERE id = (items[place] ->> 'id')::uuid FOR UPDATE;
        attempt := tasks_internal.attempt_of((items[place] ->> 'id')::uuid, (items[place] ->> 'attempt')::integer);
        IF task.id IS NULL THEN
            -- Row security lets this function read the caller's own attempt even if the task is now hidden from it.
            -- So report the attempt only if the task is visible, in the archive.
            PERFORM FROM tasks.task_archive WHERE id = (items[place] ->> 'id')::uuid;
            attempt := CASE WHEN FOUND THEN attempt END;
        END IF;
        IF attempt.profile IS DISTINCT FROM request.profile
            OR tasks_internal.is_another_sessions(request.session, attempt, by_number => true)
        THEN
            attempt := NULL;
        ELSIF tasks_internal.is_live(attempt) AND task.suspended_at IS NULL THEN
            attempt := CASE WHEN starts OR attempt.status = 'running'
                THEN tasks_internal.beat(request, task, attempt, '{}')
                ELSE tasks_internal.keep_claimed(task, attempt) END;
        ELSIF attempt.ended_at IS NULL THEN
            PERFORM tasks_internal.apply_timeout(task);
            attempt := tasks_internal.attempt_of(task.id, attempt.number);
        END IF;
        results[place] := items[place] || tasks_internal.lease_json(attempt) || jsonb_build_object(
            'held', (attempt.status IN ('claimed', 'running')) IS TRUE, 'suspended', tasks_internal.is_suspended(task),
            'reason', attempt.reason);
    END LOOP;
    RETURN tasks_internal.whole_list(to_jsonb(results));
END $$;

-- The items of a batch call, each with a whole task id and an attempt number.
CREATE OR REPLACE FUNCTION tasks_internal.held_items(
    args jsonb, known text[], OUT items jsonb[], OUT ids uuid[], OUT attempts integer[]
) LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    items := tasks_internal.objects_arg(args, 'items', 1000);
    ids := '{}';
    attempts := '{}';
    FOREACH item IN ARRAY items LOOP
        IF item - known <> '{}' THEN
            PERFORM tasks_internal.check_keys(item, known);
        END IF;
        ids := ids || coalesce(item ->> 'id', '')::uuid;
        attempts := attempts || coalesce(item ->> 'attempt', '')::integer;
    END LOOP;
EXCEPTION WHEN invalid_text_representation OR numeric_value_out_of_range THEN
    PERFORM tasks_internal.refuse('invalid', 'each item needs a whole task id and an attempt number',
        hint => 'Pass the "id" and "attempt" that the claim returned.');
END $$;
