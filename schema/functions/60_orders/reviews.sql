-- Submitted work and reported failures wait in review. Only a verdict ends that, or for a priced order
-- the sweep, after 24 hours.

CREATE OR REPLACE FUNCTION tasks_internal.failed_a_check(review tasks.task_reviews) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT review.checks @> '[{"ok": false}]' $$;

-- The ids of an order's criteria that are only prose.
CREATE OR REPLACE FUNCTION tasks_internal.unchecked_criteria(task uuid) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(criterion -> 'id'), '[]')
    FROM jsonb_array_elements((tasks_internal.order_of(task)).terms -> 'criteria') criterion
    WHERE criterion ->> 'check' IS NULL
$$;

-- A review as callers see it. "decision" is what the judge did. "verdict" is what the evidence says: "fail" after a
-- reported failure or a failed check, whatever a model thinks; else the model's opinion; else "unchecked" if the criteria
-- are all prose; else "pass".
CREATE OR REPLACE FUNCTION tasks_internal.review_json(review tasks.task_reviews) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(review) - 'task_id' || jsonb_build_object('unchecked', unchecked, 'verdict',
        CASE WHEN review.reported_failure OR tasks_internal.failed_a_check(review) THEN 'fail'
            WHEN review.opinion IS NOT NULL THEN review.opinion ->> 'verdict'
            WHEN review.checks = '[]' AND unchecked <> '[]' THEN 'unchecked' ELSE 'pass' END)
    FROM tasks_internal.unchecked_criteria(review.task_id) unchecked
$$;

-- An order's latest review. All NULL if there has been none.
CREATE OR REPLACE FUNCTION tasks_internal.latest_review(task uuid) RETURNS tasks.task_reviews
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT r FROM tasks.task_reviews r WHERE task_id = task ORDER BY attempt DESC LIMIT 1);
END $$;

-- {"review": …} for an order, and nothing for another task.
CREATE OR REPLACE FUNCTION tasks_internal.review_part(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT task.is_order THEN
        RETURN '{}';
    END IF;
    RETURN jsonb_build_object('review',
        (SELECT tasks_internal.review_json(r) FROM tasks_internal.latest_review(task.id) r WHERE attempt IS NOT NULL));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_order_output(task tasks.tasks, output jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(output IN ('{}', '[]', '""'), true) THEN
        IF (tasks_internal.order_of(task.id)).terms -> 'require_output' THEN
            PERFORM tasks_internal.refuse('invalid', 'the terms of this order require an output',
                hint => 'Pass it with --output JSON. A summary alone is not enough.');
        END IF;
    END IF;
END $$;

-- Runs the checks on the attempt that an order's worker has just ended, and moves the locked order to review.
CREATE OR REPLACE FUNCTION tasks_internal.open_review(request tasks_internal.request, task tasks.tasks, detail jsonb)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    attempt constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
    checks constant jsonb := CASE attempt.status WHEN 'failed' THEN '[]'
        ELSE tasks_internal.run_checks((tasks_internal.order_of(task.id)).terms -> 'criteria', attempt) END;
BEGIN
    INSERT INTO tasks.task_reviews (task_id, attempt, worker, reported_failure, checks, opened_at, decides_at)
    VALUES (task.id, attempt.number, attempt.profile, attempt.status = 'failed', checks, attempt.ended_at,
        CASE WHEN task.price > 0 THEN attempt.ended_at + interval '24 hours' END);
    RETURN (tasks_internal.set_statuses(request, task, ARRAY[task.id], 'review',
        detail || jsonb_build_object('checks', checks))).changed[1];
END $$;

-- The reviewer if the terms name one, else the poster; or the owner. Never anyone who has worked on it.
CREATE OR REPLACE FUNCTION tasks_internal.may_judge(request tasks_internal.request, task tasks.tasks) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT request.profile IN (coalesce(task.reviewer, task.created_by), 'owner')
        AND NOT EXISTS (SELECT FROM tasks.task_attempts WHERE task_id = task.id AND profile = request.profile)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.require_judge(request tasks_internal.request, task tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    judge constant text := coalesce(task.reviewer, task.created_by);
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    IF tasks_internal.may_judge(request, task) THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM tasks.task_attempts WHERE task_id = task.id AND profile = request.profile) THEN
        PERFORM tasks_internal.refuse('forbidden', format('you have worked on order %s, so you can''t judge it', short),
            hint => format('The verdict is for %s to give.', judge));
    ELSE
        PERFORM tasks_internal.refuse('forbidden', format('only %s may judge order %s', judge, short),
            hint => 'Ask them, or the owner.');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_open_review(request tasks_internal.request, task tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF task.status <> 'review' OR request.attempt <> task.attempt THEN
        PERFORM tasks_internal.refuse('conflict',
            format('order %s is %s', tasks_internal.short_id(task.id), CASE task.status
                WHEN 'review' THEN 'in review for attempt ' || task.attempt ELSE task.status || ', not in review' END),
            hint => 'A verdict follows its worker''s submit or fail, and is final.');
    END IF;
    PERFORM tasks_internal.require_unsuspended(task);
END $$;

-- Records the decision on a review, and moves the order on. The worker loses its bond only if the work both failed an
-- agreed check and was turned down. Returns the tasks that this unblocked.
CREATE OR REPLACE FUNCTION tasks_internal.decide(request tasks_internal.request, task tasks.tasks, outcome text)
RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    review tasks.task_reviews;
BEGIN
    UPDATE tasks.task_reviews r SET decision = outcome, decided_by = request.profile, reason = request.reason,
        decided_at = tasks_internal.now(), decides_at = NULL,
        bond = CASE WHEN task.bond = 0 THEN NULL
            WHEN outcome <> 'accepted' AND tasks_internal.failed_a_check(r) THEN 'slashed' ELSE 'returned' END
    WHERE task_id = task.id AND attempt = task.attempt RETURNING * INTO review;
    UPDATE tasks.tasks SET expires_at = deadline WHERE id = task.id AND outcome = 'reopened';
    RETURN (tasks_internal.set_statuses(request, task, ARRAY[task.id],
        CASE outcome WHEN 'accepted' THEN 'completed' WHEN 'rejected' THEN 'failed' ELSE 'pending' END,
        jsonb_strip_nulls(jsonb_build_object('decision', outcome, 'bond', review.bond)))).unblocked;
END $$;

-- Accepts or rejects the work on an order that is in review. A rejection with `retry` reopens the order.
CREATE OR REPLACE FUNCTION tasks.order_verdict(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,accept,retry,reason,attempt,session,no_notify}');
    task tasks.tasks := tasks_internal.lock_named_order(request, args);
    review constant tasks.task_reviews := tasks_internal.latest_review(task.id);
    outcome constant text := CASE WHEN tasks_internal.flag_arg(args, 'accept') THEN 'accepted'
        WHEN tasks_internal.flag_arg(args, 'retry') THEN 'reopened' ELSE 'rejected' END;
    unblocked uuid[];
BEGIN
    IF args ->> 'accept' IS NULL OR (outcome = 'accepted' AND tasks_internal.flag_arg(args, 'retry')) THEN
        PERFORM tasks_internal.refuse('invalid', 'a verdict either accepts or rejects',
            hint => 'Pass accept as true or false. Only a rejection takes retry.');
    END IF;
    PERFORM tasks_internal.require_judge(request, task);
    IF (review.attempt, review.attempt, review.decision, review.decided_by)
        = (task.attempt, coalesce(request.attempt, task.attempt), outcome, request.profile)
    THEN
        RETURN tasks_internal.review_part(task) || tasks_internal.write_result(task, changed => false,
            warnings => '{"Nothing changed: you had already given this verdict."}');
    END IF;
    PERFORM tasks_internal.require_open_review(request, task);
    IF outcome = 'accepted' AND review.reported_failure THEN
        PERFORM tasks_internal.refuse('conflict', 'its worker reported a failure, so there is no work to accept',
            hint => 'Reject it, with --retry to reopen it.');
    END IF;

    unblocked := tasks_internal.decide(request, task, outcome);
    task := tasks_internal.after_timeout(tasks_internal.lock_task(task.id));
    RETURN tasks_internal.review_part(task) || tasks_internal.write_result(task, changed => true,
        unblocked => unblocked, warnings => ARRAY(SELECT 'The work failed a check. The receipt shows that.'
            WHERE outcome = 'accepted' AND tasks_internal.failed_a_check(review)));
END $$;

-- Records a model's view of the work on an order, which decides nothing by itself. Only a caller who may judge the
-- order may record one.
CREATE OR REPLACE FUNCTION tasks.order_opinion(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{id,verdict,reason,model,attempt,session}');
    task constant tasks.tasks :=
        tasks_internal.lock_named_order(tasks_internal.request_by(request.profile, NULL), args);
    given jsonb;
    signed jsonb;
BEGIN
    PERFORM tasks_internal.required_text_arg(args, 'verdict', 64), tasks_internal.require_judge(request, task),
        tasks_internal.require_open_review(request, task);
    request.reason := tasks_internal.shareable(task, request.reason);
    given := jsonb_build_object('verdict', tasks_internal.choice_arg(args, 'verdict', '{pass,fail}'),
        'model', tasks_internal.shareable(task, tasks_internal.text_arg(args, 'model', 200)));
    signed := given || jsonb_build_object('reason', request.reason, 'by', request.profile);
    UPDATE tasks.task_reviews SET opinion = signed
    WHERE task_id = task.id AND attempt = task.attempt AND opinion IS DISTINCT FROM signed;
    IF FOUND THEN
        PERFORM tasks.task_log_event(request, task.id, 'opinion', attempt => task.attempt, detail => given);
    END IF;
    RETURN tasks_internal.review_json(tasks_internal.latest_review(task.id));
END $$;

-- Lists the orders in review that the caller may judge, by priority and then age.
CREATE OR REPLACE FUNCTION tasks.order_review_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{limit,after,all}');
    size constant integer := tasks_internal.page_size(args);
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
    after constant tasks.tasks := tasks_internal.parse_task_cursor(args);
    waiting constant tasks.tasks[] := ARRAY(
        SELECT t FROM tasks.tasks t
        WHERE viewers = ANY (groups) AND status = 'review' AND tasks_internal.may_judge(request, t));
BEGIN
    RETURN tasks_internal.task_page(ARRAY(
        SELECT t FROM unnest(waiting) t
        WHERE (urgency, created_at, arrival) > (after.urgency, after.created_at, after.arrival)
        ORDER BY urgency, created_at, arrival LIMIT size + 1), size, cardinality(waiting));
END $$;

-- For the sweep. Returns the orders that it decided. Unchecked work is accepted too, and its receipt says so: otherwise
-- a poster could write only prose, stay silent, and never pay.
CREATE OR REPLACE FUNCTION tasks_internal.decide_overdue(most integer) RETURNS uuid[]
LANGUAGE plpgsql AS $$
DECLARE
    moment constant timestamptz := tasks_internal.now();
    overdue uuid;
    task tasks.tasks;
    review tasks.task_reviews;
    decided uuid[] := '{}';
BEGIN
    FOR overdue IN SELECT task_id FROM tasks.task_reviews WHERE decides_at <= moment ORDER BY decides_at LOOP
        SELECT * INTO task FROM tasks.tasks WHERE id = overdue AND suspended_at IS NULL FOR UPDATE SKIP LOCKED;
        review := tasks_internal.latest_review(task.id);
        CONTINUE WHEN (review.decides_at <= moment) IS NOT TRUE;
        PERFORM tasks_internal.decide(tasks_internal.request_by('system', 'no verdict in 24 hours'), task, CASE
            WHEN tasks_internal.review_json(review) ->> 'verdict' <> 'fail' THEN 'accepted'
            WHEN review.reported_failure AND NOT (tasks_internal.attempt_of(task.id, task.attempt)).retryable
                THEN 'rejected'
            ELSE 'reopened' END);
        decided := decided || task.id;
        EXIT WHEN cardinality(decided) = most;
    END LOOP;
    RETURN decided;
END $$;
