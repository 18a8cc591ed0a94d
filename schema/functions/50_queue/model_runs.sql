-- The record of one-shot model calls. A run is made and ended by the caller's own process.

CREATE OR REPLACE FUNCTION tasks_internal.run_json(run tasks.model_runs) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(run) - 'number'
        || jsonb_build_object('duration_ms', round(1000 * extract(epoch FROM run.finished_at - run.started_at)))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.find_run(reference text) RETURNS tasks.model_runs
LANGUAGE plpgsql AS $$
DECLARE
    bounds constant record := tasks_internal.id_range(reference);
    matches constant tasks.model_runs[] :=
        ARRAY(SELECT r FROM tasks.model_runs r WHERE id BETWEEN bounds.low AND bounds.high LIMIT 2);
BEGIN
    IF cardinality(matches) <> 1 THEN
        PERFORM tasks_internal.refuse(CASE WHEN matches[1] IS NULL THEN 'not_found' ELSE 'conflict' END,
            format('%s an id that starts with %s',
                CASE WHEN matches[1] IS NULL THEN 'no run has' ELSE 'several runs have' END, btrim(reference)),
            hint => '`task-db runs` lists them, and --json gives whole ids.');
    END IF;
    RETURN matches[1];
END $$;

-- Records that a model call has begun.
CREATE OR REPLACE FUNCTION tasks.run_start(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{task,model,input,session,idempotency_key}');
    earlier constant jsonb := tasks_internal.earlier_outcome(request.profile, 'run', args);
    run tasks.model_runs;
BEGIN
    IF earlier IS NOT NULL THEN
        RETURN tasks_internal.run_json(tasks_internal.find_run(earlier #>> '{}'));
    END IF;
    PERFORM tasks_internal.required_text_arg(args, 'task', 64), tasks_internal.json_cid(args -> 'input', 'input');
    INSERT INTO tasks.model_runs (id, task, agent, session, model, status, input, started_at)
    VALUES (gen_random_uuid(), tasks_internal.name_arg(args, 'task'), request.profile, request.session,
        tasks_internal.required_text_arg(args, 'model', 200), 'running', args -> 'input', tasks_internal.now())
    RETURNING * INTO run;
    PERFORM tasks_internal.keep_outcome(request.profile, args, to_jsonb(run.id));
    PERFORM tasks.task_log_event(request, run.id, 'run_started',
        detail => jsonb_build_object('task', run.task, 'model', run.model));
    RETURN tasks_internal.run_json(run);
END $$;

-- Ends a run: as failed if `args` has an error, and otherwise as completed with its output. All NULL if it had already
-- ended.
CREATE OR REPLACE FUNCTION tasks_internal.end_run(request tasks_internal.request, run_id uuid, args jsonb)
RETURNS tasks.model_runs LANGUAGE plpgsql AS $$
DECLARE
    problem constant jsonb := tasks_internal.object_arg(args, 'error');
    run tasks.model_runs;
BEGIN
    PERFORM tasks_internal.json_cid(args -> 'output', 'output');
    UPDATE tasks.model_runs SET status = CASE WHEN problem IS NULL THEN 'completed' ELSE 'failed' END,
        output = CASE WHEN problem IS NULL THEN args -> 'output' END, error = problem,
        usage = tasks_internal.object_arg(args, 'usage'), calls = tasks_internal.integer_arg(args, 'calls', 0, 1000),
        finished_at = tasks_internal.now()
    WHERE id = run_id AND status = 'running' RETURNING * INTO run;
    IF FOUND THEN
        PERFORM tasks.task_log_event(request, run.id, 'run_ended', detail => tasks_internal.run_json(run)
            - '{id,agent,session,input,output,error,started_at,finished_at}'::text[]);
    END IF;
    RETURN run;
END $$;

-- Records the output or the error of a model call.
CREATE OR REPLACE FUNCTION tasks.run_finish(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,output,usage,error,calls,session}');
    run tasks.model_runs := tasks_internal.find_run(args ->> 'id');
BEGIN
    IF run.agent <> request.profile THEN
        PERFORM tasks_internal.refuse('forbidden', format('that run is %s''s', run.agent), hint => 'Leave it to them.');
    END IF;
    run := tasks_internal.end_run(request, run.id, args);
    IF run.id IS NULL THEN
        PERFORM tasks_internal.refuse('conflict', 'that run has already ended', hint => 'Start another.');
    END IF;
    RETURN tasks_internal.run_json(run);
END $$;

-- For the sweep: a run whose process died would otherwise be running forever.
CREATE OR REPLACE FUNCTION tasks_internal.end_abandoned_runs() RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.end_run(tasks_internal.request_by('system', NULL), id,
        '{"error": {"code": "abandoned", "message": "its process reported no end within a day"}}')
    FROM unnest(ARRAY(
        SELECT id FROM tasks.model_runs
        WHERE status = 'running' AND started_at < tasks_internal.now() - interval '1 day'
        FOR UPDATE SKIP LOCKED)) id
$$;

-- Returns the record of one model call.
CREATE OR REPLACE FUNCTION tasks.run_show(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_request(args, '{id}');
    SELECT tasks_internal.run_json(tasks_internal.find_run(args ->> 'id'));
$$;

-- Lists the records of model calls, newest first. Unlike elsewhere, `session` is a filter here.
CREATE OR REPLACE FUNCTION tasks.run_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{task,session,agent,status,limit,after,all}');
    size constant bigint := tasks_internal.page_size(args);
    before constant bigint := coalesce(tasks_internal.number_cursor(args), 2^62);
    of_task constant text := tasks_internal.name_arg(args, 'task');
    of_agent constant text := coalesce(tasks_internal.profile_arg(args, 'agent'), nullif(request.profile, 'owner'));
    of_status constant text := tasks_internal.choice_arg(args, 'status', '{running,completed,failed}');
    runs tasks.model_runs[];
    total bigint;
BEGIN
    WITH matching AS NOT MATERIALIZED (
        SELECT r AS run, number FROM tasks.model_runs r
        -- Row security would find that out by reading all of the other agent's runs.
        WHERE request.profile IN (of_agent, 'owner')
            AND (of_task IS NULL OR task = of_task) AND (of_agent IS NULL OR agent = of_agent)
            AND (of_status IS NULL OR status = of_status) AND (request.session IS NULL OR session = request.session))
    SELECT ARRAY(SELECT run FROM matching WHERE number < before ORDER BY number DESC LIMIT size + 1),
        (SELECT count(*) FROM (SELECT FROM matching LIMIT tasks_internal.count_cap() + 1) counted)
    INTO runs, total;
    RETURN tasks_internal.page((SELECT jsonb_agg(tasks_internal.run_json(r)) FROM unnest(runs[:size]) r), total,
        CASE WHEN cardinality(runs) > size THEN runs[size].number::text END);
END $$;
