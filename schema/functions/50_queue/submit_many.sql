-- Submitting a batch. It locks, reads and writes with a few statements, whatever its size.

-- Locks the whole batch, and completes in one statement the items that need no checks: those with no summary, output
-- or usage, on a running attempt of a plain task. Taking them one by one would cost half as much again. Returns their
-- ids as `done`.
CREATE OR REPLACE FUNCTION tasks_internal.complete_empty_handed(
    request tasks_internal.request, items jsonb[], ids uuid[], numbers integer[], OUT done uuid[], OUT unblocked uuid[]
) LANGUAGE plpgsql AS $$
DECLARE
    -- The rows are locked in the order of their ids. Of a task that is named twice, the first item counts.
    plain constant uuid[] := ARRAY(
        SELECT named.id
        FROM (SELECT DISTINCT ON (id) id, number, item - '{id,attempt}'::text[] = '{}' AS is_empty
            FROM unnest(ids, numbers, items) WITH ORDINALITY given (id, number, item, place) ORDER BY id, place) named,
            LATERAL (SELECT is_empty AND attempt = number AND type IS NULL AND NOT is_order AND checked IS NULL AS is_plain
                FROM tasks.tasks WHERE id = named.id FOR UPDATE OFFSET 0) locked
        WHERE is_plain);
    moment constant timestamptz := tasks_internal.now();
BEGIN
    -- Only a task's latest attempt can be running, and that is the one named.
    WITH ended AS (
        UPDATE tasks.task_attempts a SET status = 'completed', ended_at = moment, lease_ends_at = NULL
        WHERE task_id = ANY (plain) AND profile = request.profile AND status = 'running' AND NOT awaits_answer
            AND NOT tasks_internal.is_another_sessions(request.session, a, by_number => true)
            -- IS TRUE keeps the planner from using the index of all leases, which is far larger than this batch.
            AND (lease_ends_at > moment) IS TRUE
        RETURNING task_id)
    SELECT coalesce(array_agg(task_id), '{}') INTO done FROM ended;
    unblocked := CASE WHEN done = '{}' THEN '{}' ELSE (tasks_internal.set_statuses(
        request, tasks_internal.lock_task(done[1]), done, 'completed', '{"outcome": "completed"}',
        returns_rows => false)).unblocked END;
END $$;

-- Submits the results of up to 1,000 tasks. An item that is refused gets its own "error", and the others go through.
CREATE OR REPLACE FUNCTION tasks.task_submit_many(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{items,unless_asked,session,no_notify}');
    named constant record := tasks_internal.held_items(args, '{id,attempt,summary,output,usage}');
    items constant jsonb[] := named.items;
    ids constant uuid[] := named.ids;
    numbers constant integer[] := named.attempts;
    early constant record := tasks_internal.complete_empty_handed(request, items, ids, numbers);
    done constant uuid[] := early.done;
    locked tasks.tasks[];
    attempts tasks.task_attempts[];
    place integer := 0;
    task tasks.tasks;
    attempt tasks.task_attempts;
    held tasks.tasks[] := '{}';
    results tasks.task_attempts[] := '{}';
    outcomes jsonb[] := '{}';
    hint text;
    asked integer[] := '{}';
    waiting integer;
    proposals tasks.task_attempts[] := '{}';
BEGIN
    IF cardinality(done) = cardinality(ids) THEN
        RETURN jsonb_build_object('total', cardinality(ids), 'total_capped', false, 'next', NULL,
            'unblocked', early.unblocked, 'items', ARRAY(
                SELECT outcome FROM (SELECT unnest(ids) AS id, unnest(numbers) AS attempt, true AS changed,
                    NULL AS output_cid) outcome));
    END IF;
    SELECT array_agg((SELECT t FROM tasks.tasks t WHERE t.id = own.id)),
        array_agg((SELECT a FROM tasks.task_attempts a WHERE (a.task_id, a.number) = (own.id, own.number)))
    INTO locked, attempts FROM unnest(ids, numbers) own (id, number);
    -- Entering a block that catches errors starts a subtransaction, which is too slow to do for each item. So the
    -- inner loop runs inside one block, and the outer loop enters a new one only after a refusal.
    WHILE place < cardinality(ids) LOOP
        BEGIN
            WHILE place < cardinality(ids) LOOP
                place := place + 1;
                IF array_position(ids, ids[place]) < place THEN
                    PERFORM tasks_internal.refuse('invalid', 'the batch names this task twice',
                        hint => 'Name it once.');
                ELSIF ids[place] = ANY (done) THEN
                    outcomes[place] := jsonb_build_object('id', ids[place], 'attempt', numbers[place],
                        'changed', true, 'output_cid', NULL);
                    CONTINUE;
                END IF;
                task := locked[place];
                attempt := attempts[place];
                IF task.id IS NULL OR attempt.profile IS DISTINCT FROM request.profile
                    OR tasks_internal.is_another_sessions(request.session, attempt, by_number => true)
                THEN
                    task := tasks_internal.find_task(ids[place]::text);
                    request.attempt := numbers[place];
                    attempt := tasks_internal.own_attempt(request, task);
                END IF;
                IF attempt.awaits_answer AND (tasks_internal.is_live(attempt) OR attempt.error_code = 'asked')
                    AND tasks_internal.flag_arg(args, 'unless_asked') THEN
                    IF attempt.ended_at IS NULL THEN
                        PERFORM tasks_internal.require_live(task, attempt),
                            tasks_internal.usage_arg(task, items[place]);
                        asked := asked || place;
                    END IF;
                    outcomes[place] := jsonb_build_object('id', task.id, 'attempt', attempt.number,
                        'changed', attempt.ended_at IS NULL, 'waits', true);
                    CONTINUE;
                END IF;
                attempt := tasks_internal.with_result(task, attempt, items[place]);
                IF attempt.ended_at IS NULL AND task.checked IS NOT NULL THEN
                    proposals := proposals || attempt;
                    outcomes[place] := jsonb_build_object('id', task.id, 'attempt', attempt.number, 'changed', false,
                        'output_cid', attempt.output_cid, 'proposed', true);
                    CONTINUE;
                ELSIF attempt.ended_at IS NULL THEN
                    held := held || task;
                    results := results || attempt;
                END IF;
                outcomes[place] := jsonb_build_object('id', task.id, 'attempt', attempt.number,
                    'changed', attempt.ended_at IS NULL, 'output_cid', attempt.output_cid);
            END LOOP;
        EXCEPTION WHEN SQLSTATE 'TD000' THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            outcomes[place] := jsonb_build_object('id', ids[place], 'attempt', numbers[place], 'changed', false,
                'error', jsonb_build_object('code', tasks_internal.code_of(SQLSTATE), 'message', SQLERRM,
                    'hint', hint));
        END;
    END LOOP;
    -- Not in the loop, where a later item's refusal would undo them.
    FOREACH attempt IN ARRAY proposals LOOP
        PERFORM tasks_internal.propose(tasks_internal.lock_task(attempt.task_id), attempt.summary, attempt.output);
    END LOOP;
    FOREACH waiting IN ARRAY asked LOOP
        PERFORM tasks_internal.put_back_if_asked(request, tasks_internal.lock_task(ids[waiting]),
            tasks_internal.attempt_of(ids[waiting], numbers[waiting]), items[waiting]);
    END LOOP;
    RETURN jsonb_build_object('items', outcomes, 'total', place, 'total_capped', false, 'next', NULL,
        'unblocked', early.unblocked
            || CASE WHEN held <> '{}' THEN (tasks_internal.store_results(request, held, results)).unblocked END);
END $$;
