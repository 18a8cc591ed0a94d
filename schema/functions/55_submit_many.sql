-- Submitting a batch. It locks, reads and writes with one statement each, whatever its size.

-- In the order given, with NULL for a task that is archived or hidden.
CREATE OR REPLACE FUNCTION tasks_internal.lock_each(ids uuid[]) RETURNS tasks.tasks[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT task FROM (
            SELECT place, (SELECT t FROM tasks.tasks t WHERE t.id = named.id FOR UPDATE) AS task
            FROM (SELECT * FROM unnest(ids) WITH ORDINALITY given (id, place) ORDER BY id OFFSET 0) named
            OFFSET 0) locked
        ORDER BY place);
END $$;

-- A refused item gets its own "error", and doesn't cost the others.
CREATE OR REPLACE FUNCTION tasks.task_submit_many(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{items,session,no_notify}');
    named constant record := tasks_internal.held_items(args, '{id,attempt,summary,output,usage}');
    items constant jsonb[] := named.items;
    ids constant uuid[] := named.ids;
    locked constant tasks.tasks[] := tasks_internal.lock_each(ids);
    attempts constant tasks.task_attempts[] := ARRAY(
        SELECT (SELECT a FROM tasks.task_attempts a WHERE (task_id, number) = (own.id, own.attempt))
        FROM unnest(ids, named.attempts) own (id, attempt));
    place integer := 0;
    task tasks.tasks;
    attempt tasks.task_attempts;
    held tasks.tasks[] := '{}';
    results tasks.task_attempts[] := '{}';
    outcomes jsonb[] := '{}';
    hint text;
BEGIN
    -- Two loops, so that only a refusal costs a new subtransaction.
    WHILE place < cardinality(ids) LOOP
        BEGIN
            WHILE place < cardinality(ids) LOOP
                place := place + 1;
                task := locked[place];
                attempt := attempts[place];
                IF array_position(ids, ids[place]) < place THEN
                    PERFORM tasks_internal.refuse('invalid', 'the batch names this task twice',
                        hint => 'Name it once.');
                ELSIF task.id IS NULL OR attempt.profile IS DISTINCT FROM request.profile THEN
                    task := tasks_internal.find_task(ids[place]::text);
                    request.attempt := items[place] ->> 'attempt';
                    attempt := tasks_internal.own_attempt(request, task);
                END IF;
                attempt := tasks_internal.with_result(task, attempt, items[place]);
                IF attempt.ended_at IS NULL THEN
                    held := held || task;
                    results := results || attempt;
                END IF;
                outcomes[place] := jsonb_build_object('id', task.id, 'attempt', attempt.number,
                    'changed', attempt.ended_at IS NULL, 'output_cid', attempt.output_cid);
            END LOOP;
        EXCEPTION WHEN SQLSTATE 'TD000' THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            outcomes[place] := jsonb_build_object('id', ids[place], 'attempt', items[place] -> 'attempt',
                'changed', false,
                'error', jsonb_build_object('code', tasks_internal.code_of(SQLSTATE), 'message', SQLERRM,
                    'hint', hint));
        END;
    END LOOP;
    RETURN jsonb_build_object('items', outcomes, 'total', place, 'total_capped', false, 'next', NULL, 'unblocked',
        CASE WHEN held = '{}' THEN '{}' ELSE (tasks_internal.store_results(request, held, results)).unblocked END);
END $$;
