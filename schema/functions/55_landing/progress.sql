-- What a checking worker records during an attempt, so that any worker can go on from there after a crash.
-- 30_tasks/checked.sql explains the mark and the token.

-- The live attempt that the token was given for. Refuses anyone else.
CREATE OR REPLACE FUNCTION tasks_internal.checkers_attempt(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS tasks.task_attempts LANGUAGE plpgsql AS $$
DECLARE
    attempt constant tasks.task_attempts := tasks_internal.own_attempt(request, task);
    landing constant tasks.task_landings := tasks_internal.landing_of(task.id);
BEGIN
    PERFORM tasks_internal.require_running(task, attempt);
    IF (landing.attempt, landing.token_sha256) IS DISTINCT FROM
        (attempt.number, sha256(convert_to(tasks_internal.required_text_arg(args, 'token', 200), 'UTF8')))
    THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('only the worker that checks task %s may record this', tasks_internal.short_id(task.id)),
            hint => 'Pass the token of your own claim.');
    END IF;
    RETURN attempt;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.commit_arg(args jsonb, key text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF args ->> key !~ '^([0-9a-f]{40}|[0-9a-f]{64})$' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s is not the id of a commit', key), hint => 'Give all of it.');
    END IF;
    RETURN args ->> key;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.add_evidence(task tasks.tasks, proof jsonb) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.check_keys(proof, '{number,commit,command,exit_code,output,output_sha256}');
    -- The worker numbers them, so a repeated call adds nothing.
    INSERT INTO tasks.task_evidence VALUES (
        task.id, task.attempt, tasks_internal.integer_arg(proof, 'number', 1, 1000000),
        tasks_internal.commit_arg(proof, 'commit'),
        tasks_internal.shareable(task, tasks_internal.required_text_arg(proof, 'command', 20000)),
        tasks_internal.integer_arg(proof, 'exit_code', -255, 255),
        tasks_internal.shareable(task, right(coalesce(proof ->> 'output', ''), 20000)),
        tasks_internal.required_text_arg(proof, 'output_sha256', 64))
    ON CONFLICT DO NOTHING;
$$;

-- Records a step of a checked attempt, for the worker that has its `token`: that an agent `run` begins, the `work`
-- that it left with its `result` and `diff`, a check's `evidence`, a `judgment`, or the `candidate` that is about to land.
CREATE OR REPLACE FUNCTION tasks.landing_record(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args,
        '{id,attempt,token,run,tip,base,work,result,diff,diff_is_cut,evidence,judgment,candidate,session}');
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    own tasks.task_attempts := tasks_internal.checkers_attempt(request, task, args);
    landing tasks.task_landings := tasks_internal.landing_of(task.id);
BEGIN
    IF tasks_internal.flag_arg(args, 'run') THEN
        landing.runs := array_remove(landing.runs, own.number) || own.number;
        landing.summary := NULL;
        landing.output := NULL;
        landing.work_commit := NULL;
        landing.approved_commit := NULL;
    END IF;
    IF args ->> 'result' IS NOT NULL THEN
        own := tasks_internal.with_result(task, own, jsonb_build_object('output', args #> '{result,output}',
            'summary', tasks_internal.shareable(task, args #>> '{result,summary}')));
        landing.summary := own.summary;
        landing.output := own.output;
    END IF;
    IF args ->> 'diff' IS NOT NULL THEN
        landing.diff := tasks_internal.shareable(task, left(args ->> 'diff', 500000));
        landing.diff_is_cut := tasks_internal.flag_arg(args, 'diff_is_cut') OR length(args ->> 'diff') > 500000;
    END IF;
    IF args ->> 'judgment' IS NOT NULL THEN
        landing.judgment := jsonb_build_object(
            'change', tasks_internal.required_text_arg(args -> 'judgment', 'change', 64),
            'verdict', tasks_internal.choice_arg(args -> 'judgment', 'verdict', '{yes,no}'),
            'words', tasks_internal.shareable(task, tasks_internal.text_arg(args -> 'judgment', 'words', 20000)));
    END IF;
    IF args ->> 'evidence' IS NOT NULL THEN
        PERFORM tasks_internal.add_evidence(task, args -> 'evidence');
    END IF;
    IF args ->> 'candidate' IS NOT NULL THEN
        landing.candidates := landing.candidates
            || jsonb_build_object(tasks_internal.commit_arg(args, 'candidate'), landing.branch);
    END IF;

    UPDATE tasks.task_landings SET runs = landing.runs, summary = landing.summary, output = landing.output,
        tip_commit = coalesce(tasks_internal.commit_arg(args, 'tip'), tip_commit),
        base_commit = coalesce(tasks_internal.commit_arg(args, 'base'), base_commit),
        work_commit = coalesce(tasks_internal.commit_arg(args, 'work'), landing.work_commit),
        approved_commit = landing.approved_commit, judgment = landing.judgment, diff = landing.diff,
        diff_is_cut = landing.diff_is_cut, candidates = landing.candidates
    WHERE task_id = task.id RETURNING * INTO landing;
    RETURN tasks_internal.landing_json(landing) || jsonb_build_object('asked', own.awaits_answer);
END $$;
