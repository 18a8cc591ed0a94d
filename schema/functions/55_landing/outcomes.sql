-- Each way in which a checked attempt can end short of completion, and what that means for its task.
--
--   counts      it uses up a try. A conflict does so from the third on
--   backs_off   the task waits a while before the next attempt
--   keeps_work  the next attempt goes straight to the checks, without running the agent
--   asks        the owner gets a question of this kind, which blocks the task
CREATE OR REPLACE VIEW tasks_internal.landing_outcomes (code, status, counts, backs_off, keeps_work, asks) AS VALUES
    ('check_failed',    'failed',   true,  false, false, NULL),
    ('judge_refused',   'failed',   true,  false, false, NULL),
    ('bad_change',      'failed',   true,  false, false, NULL),
    ('invalid_output',  'failed',   true,  false, false, NULL),
    ('conflict',        'failed',   false, false, false, NULL),
    ('agent_failed',    'failed',   true,  true,  false, NULL),
    ('agent_timed_out', 'failed',   true,  true,  false, NULL),
    ('agent_stalled',   'failed',   true,  true,  false, NULL),
    ('no_workspace',    'failed',   true,  true,  true,  NULL),
    ('worker_error',    'failed',   true,  true,  true,  NULL),
    ('still_red',       'failed',   false, true,  false, NULL),
    ('red_tip',         'released', false, false, true,  NULL),
    ('cant_land',       'released', false, true,  true,  NULL),
    ('usage_limit',     'released', false, false, true,  NULL),
    ('stopped',         'released', false, false, true,  NULL),
    ('asked',           'released', false, false, false, NULL),
    ('no_change',       'released', false, false, false, 'no_change'),
    ('missing_code',    'released', false, false, false, 'missing_code'),
    ('needs_approval',  'released', false, false, true,  'approval');

CREATE OR REPLACE FUNCTION tasks_internal.ask_for_landing(
    request tasks_internal.request, task tasks.tasks, question_kind text
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks.question_ask(jsonb_build_object('id', task.id, 'attempt', task.attempt, 'no_notify', request.no_notify,
        'question', tasks_internal.clip(request.reason, 2000),
        'options', CASE WHEN question_kind = 'approval' THEN '{Land,Send back}'::text[]
            WHEN question_kind = 'missing_code' THEN '{Go on without it,Cancel}'
            WHEN task.is_order THEN '{Try again,Cancel}' ELSE '{Try again,Mark done,Cancel}' END));
    UPDATE tasks.task_questions SET kind = question_kind WHERE task_id = task.id AND answered_at IS NULL;
END $$;

-- Ends a checked attempt that did not complete its task, with an `outcome` that decides whether it counts, whether the
-- task backs off, and whether the owner is asked. With `counts` false it is no try; with `ran` false, no agent run.
CREATE OR REPLACE FUNCTION tasks.landing_end(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,token,outcome,reason,counts,ran,session,no_notify}');
    task tasks.tasks := tasks_internal.lock_named_task(args);
    own constant tasks.task_attempts := tasks_internal.own_attempt(request, task);
    rule tasks_internal.landing_outcomes;
    landing tasks.task_landings;
BEGIN
    SELECT * INTO rule FROM tasks_internal.landing_outcomes WHERE code = tasks_internal.choice_arg(args, 'outcome',
        ARRAY(SELECT code FROM tasks_internal.landing_outcomes));
    IF rule.code IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'outcome is required', hint => 'Say how the attempt ended.');
    ELSIF own.error_code = rule.code THEN
        RETURN tasks_internal.repeat_result(task, own);
    END IF;
    PERFORM tasks_internal.checkers_attempt(request, task, args);
    request.reason := tasks_internal.shareable(task, request.reason);

    UPDATE tasks.task_landings SET
        conflicts = conflicts + (rule.code = 'conflict')::integer,
        runs = CASE WHEN args -> 'ran' = 'false' THEN array_remove(runs, own.number) ELSE runs END,
        work_commit = CASE WHEN rule.keeps_work THEN work_commit END,
        approved_commit = CASE WHEN rule.keeps_work THEN approved_commit END
    WHERE task_id = task.id RETURNING * INTO landing;
    IF rule.asks IS NOT NULL AND tasks_internal.has_runs_left(landing) THEN
        PERFORM tasks_internal.ask_for_landing(request, task, rule.asks);
    END IF;

    rule.counts := (rule.counts OR (rule.code = 'conflict' AND landing.conflicts > 2))
        AND args -> 'counts' IS DISTINCT FROM 'false';
    -- An order that fails goes to review, so it is only given back while it may be tried again.
    IF task.is_order AND (NOT rule.counts OR tasks_internal.has_tries_left(task)) THEN
        rule.status := 'released';
    END IF;
    PERFORM tasks_internal.give_up(request, task, rule.status, rule.code, may_retry => true, is_a_try => rule.counts);
    IF rule.backs_off AND (tasks_internal.lock_task(task.id)).status = 'pending' THEN
        PERFORM tasks_internal.back_off(task.id);
    END IF;
    RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true);
END $$;
