-- An agent's question blocks its task until the owner answers. The attempt must not time out meanwhile, so asking
-- saves ("banks") the ends of its lease and its running timeout, and moves both a day later. The answer sets them to
-- the banked times plus the time that was really waited. An order's deadline is never moved.

CREATE OR REPLACE FUNCTION tasks_internal.longest_wait() RETURNS interval
LANGUAGE sql IMMUTABLE AS $$ SELECT interval '24 hours' $$;

-- Sets a waiting attempt's lease and running timeout to what they were when it asked, plus `delay`.
CREATE OR REPLACE FUNCTION tasks_internal.put_off_timeouts(task tasks.tasks, delay interval) RETURNS void
LANGUAGE sql AS $$
    UPDATE tasks.task_attempts SET
        lease_ends_at = least(banked_lease + delay, task.deadline),
        running_ends_at = CASE WHEN running_ends_at IS NOT NULL
            THEN least(coalesce(banked_running + delay, running_ends_at), task.deadline) END
    WHERE task_id = task.id AND number = task.attempt AND waiting_since IS NOT NULL AND lease_ends_at IS NOT NULL
$$;

-- Restarts the clocks of an attempt whose question has been answered.
CREATE OR REPLACE FUNCTION tasks_internal.end_wait(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    waited constant interval := tasks_internal.now() - (tasks_internal.attempt_of(task.id, task.attempt)).waiting_since;
BEGIN
    IF waited < tasks_internal.longest_wait() THEN
        PERFORM tasks_internal.put_off_timeouts(task, waited);
    END IF;
    UPDATE tasks.task_attempts SET waiting_since = NULL, banked_lease = NULL, banked_running = NULL
    WHERE task_id = task.id AND waiting_since IS NOT NULL;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.has_open_question(task uuid) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM tasks.task_questions WHERE task_id = task AND answered_at IS NULL)
$$;

-- An agent that ends its run without the answer hasn't finished, even if the answer has come meanwhile. So the store
-- notes when the holder fetches it.
CREATE OR REPLACE FUNCTION tasks_internal.note_answer_read(request tasks_internal.request, task tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF task.holder = request.profile AND (tasks_internal.attempt_of(task.id, task.attempt)).awaits_answer
        AND NOT tasks_internal.has_open_question(task.id) AND tasks_internal.may_apply_timeouts()
    THEN
        PERFORM tasks_internal.lock_task(task.id);
        UPDATE tasks.task_attempts SET awaits_answer = false
        WHERE task_id = task.id AND number = task.attempt AND NOT tasks_internal.has_open_question(task.id);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.question_json(question tasks.task_questions, task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(question) || jsonb_build_object('open', question.answered_at IS NULL AND task.finished_at IS NULL)
$$;

-- Oldest first.
CREATE OR REPLACE FUNCTION tasks_internal.answer_note(asked tasks.task_questions) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('%s (in answer to: %s)', asked.answer, tasks_internal.clip(asked.question, 200))
$$;

-- Of a task that the caller sees, as `count_notes` is.
CREATE OR REPLACE FUNCTION tasks_internal.count_questions(task uuid) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT count(*) FROM tasks.task_questions WHERE task_id = task);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.latest_questions(task tasks.tasks, size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'questions', coalesce(jsonb_agg(tasks_internal.question_json(question, task) ORDER BY id), '[]'),
            'questions_total', CASE WHEN count(*) < size THEN count(*) ELSE tasks_internal.count_questions(task.id) END)
        FROM (SELECT q AS question, id FROM tasks.task_questions q WHERE task_id = task.id
            ORDER BY id DESC LIMIT size) latest);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_asker(request tasks_internal.request, task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    IF request.profile = 'owner' AND (task.checked IS NULL OR tasks_internal.is_owner_in_person(request, task)) THEN
        PERFORM tasks_internal.refuse('forbidden', 'questions go to the owner, so the owner asks none',
            hint => 'Add a note instead.');
    ELSIF task.holder IS NOT NULL OR request.attempt IS NOT NULL THEN
        PERFORM tasks_internal.require_live(task, tasks_internal.own_attempt(request, task));
    ELSIF task.finished_at IS NOT NULL OR task.status = 'review' THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is %s', short, task.status),
            hint => 'A question holds up work that is still to do. Add a task for it.');
    ELSIF NOT tasks_internal.may_edit(request, task) AND task.assignee IS DISTINCT FROM request.profile THEN
        PERFORM tasks_internal.refuse('forbidden', format('task %s is not yours to ask about', short),
            hint => format('Take it first: `task-db claim %s`.', short));
    END IF;
END $$;

-- Asks the owner a question, which blocks the task until it is answered. Repeating the open question changes nothing.
CREATE OR REPLACE FUNCTION tasks.question_ask(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,question,options,attempt,session,no_notify,idempotency_key}');
    earlier constant jsonb := tasks_internal.earlier_outcome(request.profile, 'ask', args);
    words constant text := tasks_internal.required_text_arg(args, 'question', 2000);
    choices constant text[] := ARRAY(
        SELECT tasks_internal.required_text_arg(jsonb_build_object('option', choice), 'option', 100)
        FROM unnest(tasks_internal.list_arg(args, 'options', 8)) choice);
    task constant tasks.tasks := tasks_internal.after_timeout(tasks_internal.lock_named_task(args));
    asked tasks.task_questions;
BEGIN
    IF earlier IS NOT NULL THEN
        RETURN (SELECT tasks_internal.question_json(q, task) FROM tasks.task_questions q
            WHERE task_id = task.id AND id = earlier::bigint);
    END IF;
    PERFORM tasks_internal.check_asker(request, task);
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('questions', array_to_string(words || choices, E'\n'));
    END IF;
    SELECT * INTO asked FROM tasks.task_questions WHERE task_id = task.id AND answered_at IS NULL;
    IF (asked.question, asked.options) = (words, choices) THEN
        PERFORM tasks_internal.keep_outcome(request.profile, args, to_jsonb(asked.id));
        RETURN tasks_internal.question_json(asked, task);
    ELSIF FOUND THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s already has an open question', tasks_internal.short_id(task.id)),
            hint => format('Wait for its answer: `task-db ask %s --wait`.', tasks_internal.short_id(task.id)));
    END IF;

    INSERT INTO tasks.task_questions (task_id, asked_by, question, options, asked_at)
    VALUES (task.id, request.profile, words, choices, tasks_internal.now()) RETURNING * INTO asked;
    PERFORM tasks_internal.keep_outcome(request.profile, args, to_jsonb(asked.id));
    PERFORM tasks_internal.renew_by_writing(request, task);
    UPDATE tasks.task_attempts
    SET waiting_since = asked.asked_at, banked_lease = lease_ends_at, banked_running = running_ends_at,
        awaits_answer = true
    WHERE task_id = task.id AND number = task.attempt AND lease_ends_at IS NOT NULL;
    PERFORM tasks_internal.put_off_timeouts(task, tasks_internal.longest_wait());
    PERFORM tasks.task_log_event(request, task.id, 'asked', detail => jsonb_build_object('question', asked.id));
    PERFORM tasks_internal.recheck_blocked(ARRAY[task.id]);
    RETURN tasks_internal.question_json(asked, task);
END $$;

-- Records the owner's answer to a task's question. The first answer stands. It also becomes a note, which is how a
-- later attempt and a search find it. A `comment` is added to the words of an `option`, which alone decides.
CREATE OR REPLACE FUNCTION tasks.question_answer(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,answer,option,comment,question,session}');
    task constant tasks.tasks := tasks_internal.after_timeout(tasks_internal.lock_named_task(args));
    short constant text := tasks_internal.short_id(task.id);
    wanted constant integer := tasks_internal.integer_arg(args, 'question', 1, 2000000000);
    remark constant text := tasks_internal.text_arg(args, 'comment', 4000);
    asked tasks.task_questions;
    chosen text;
BEGIN
    IF request.profile <> 'owner' THEN
        PERFORM tasks_internal.refuse('forbidden', 'only the owner answers a question',
            hint => 'The owner does that in the console, on Telegram, or as the profile owner.');
    END IF;
    SELECT * INTO asked FROM tasks.task_questions WHERE task_id = task.id AND coalesce(id = wanted, true)
    ORDER BY id DESC LIMIT 1;
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('not_found', format('task %s has no such question', short),
            hint => '`task-db questions` lists the open ones.');
    ELSIF asked.answered_at IS NOT NULL OR task.finished_at IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', CASE WHEN asked.answered_at IS NULL
                THEN format('task %s is %s', short, task.status)
                ELSE format('that question is already answered: “%s”', tasks_internal.clip(asked.answer, 200)) END,
            hint => 'Add a note if there is more to say.');
    END IF;
    chosen := CASE WHEN args ->> 'option' IS NULL THEN tasks_internal.required_text_arg(args, 'answer', 4000)
        ELSE asked.options[tasks_internal.integer_arg(args, 'option', 1, cardinality(asked.options))] END;
    asked.answer := chosen || CASE WHEN tasks_internal.is_blank(remark) IS FALSE THEN ': ' || remark ELSE '' END;

    UPDATE tasks.task_questions SET answer = asked.answer, answered_at = tasks_internal.now()
    WHERE task_id = task.id AND id = asked.id RETURNING * INTO asked;
    -- A suspended order's clocks stay stopped. Resuming it ends the wait.
    IF NOT tasks_internal.is_suspended(task) THEN
        PERFORM tasks_internal.end_wait(task);
    END IF;
    PERFORM tasks.task_log_event(request, task.id, 'answered', detail => jsonb_build_object('question', asked.id));
    PERFORM tasks_internal.add_note(request, task, tasks_internal.answer_note(asked));
    PERFORM tasks_internal.recheck_blocked(ARRAY[task.id]);
    IF asked.kind IS NOT NULL THEN
        PERFORM tasks_internal.apply_answer(request, tasks_internal.lock_task(task.id),
            jsonb_populate_record(asked, jsonb_build_object('answer', chosen)));
    END IF;
    RETURN tasks_internal.question_json(asked, task);
END $$;

-- Lists one task's latest questions, or the open ones of every visible task.
CREATE OR REPLACE FUNCTION tasks.question_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id}');
    named tasks.tasks;
    latest jsonb;
BEGIN
    IF args ->> 'id' IS NOT NULL THEN
        named := tasks_internal.up_to_date(tasks_internal.find_task(args ->> 'id'));
        PERFORM tasks_internal.note_answer_read(request, named);
        latest := tasks_internal.latest_questions(named, 1000);
        RETURN tasks_internal.page(latest -> 'questions', (latest -> 'questions_total')::bigint, NULL);
    END IF;
    RETURN (
        SELECT tasks_internal.whole_list(jsonb_agg(tasks_internal.question_json(q, task)
            || jsonb_build_object('task', tasks_internal.task_reference(task_id)) ORDER BY q.id))
        FROM tasks.task_questions q,
            LATERAL (SELECT t FROM tasks.tasks t WHERE t.id = q.task_id AND finished_at IS NULL OFFSET 0) open (task)
        WHERE answered_at IS NULL);
END $$;
