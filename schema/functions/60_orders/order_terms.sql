-- Posting an order. Its terms are frozen and hashed in the transaction that adds it.

-- Any term that is not at its default makes an order. An empty list of criteria is the default, so a program may
-- always pass its list; to post an order with no criteria, it says "review": true.
CREATE OR REPLACE FUNCTION tasks_internal.has_terms(args jsonb) RETURNS boolean
LANGUAGE sql AS $$
    SELECT EXISTS (
        SELECT FROM unnest(tasks_internal.term_keys()) key
        WHERE lower(args ->> key) NOT IN ('', '[]', (key = 'allow_redelegate')::text))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.deadline_arg(args jsonb, posted_at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    given constant text := tasks_internal.text_arg(args, 'deadline', 64);
    deadline timestamptz;
BEGIN
    IF given ~ '^\d{4}-' THEN
        -- A day lasts until its end.
        deadline := tasks_internal.parse_time(given, 'deadline') + (length(given) = 10)::integer * interval '1 day';
    ELSIF given IS NOT NULL THEN
        deadline := posted_at + tasks_internal.seconds_arg(args, 'deadline', 2000000000) * interval '1s';
    END IF;
    IF deadline <= posted_at THEN
        PERFORM tasks_internal.refuse('invalid', format('the deadline %s has passed', tasks_internal.quoted(given)),
            hint => 'Give a later time, or a duration such as 2h.');
    END IF;
    RETURN deadline;
END $$;

-- An order's posted terms. All NULL for a task that is no order.
CREATE OR REPLACE FUNCTION tasks_internal.order_of(task uuid) RETURNS tasks.task_orders
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT o FROM tasks.task_orders o WHERE task_id = task);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_order(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT task.is_order THEN
        PERFORM tasks_internal.refuse('invalid', format('task %s is not an order', tasks_internal.short_id(task.id)),
            hint => 'An order is added with --review, or any other term.');
    END IF;
    RETURN task;
END $$;

-- The order that a call names, with its timeouts applied.
CREATE OR REPLACE FUNCTION tasks_internal.read_named_order(args jsonb) RETURNS tasks.tasks
LANGUAGE sql AS $$
    SELECT tasks_internal.up_to_date(tasks_internal.require_order(tasks_internal.find_task(args ->> 'id')))
$$;

-- The order that a call names, locked, with its timeouts applied.
CREATE OR REPLACE FUNCTION tasks_internal.lock_named_order(request tasks_internal.request, args jsonb)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    task constant tasks.tasks := tasks_internal.require_order(tasks_internal.lock_named_task(args));
BEGIN
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('reason', request.reason);
    END IF;
    RETURN tasks_internal.after_timeout(task);
END $$;

-- The order that its worker is delegating a part of. The lock keeps it from ending without its new child.
CREATE OR REPLACE FUNCTION tasks_internal.lock_delegating_order(request tasks_internal.request, args jsonb)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    parent constant tasks.tasks := tasks_internal.require_order(
        tasks_internal.lock_named_task(jsonb_build_object('id', args -> 'delegated_from')));
    posted constant tasks.task_orders := tasks_internal.order_of(parent.id);
    short constant text := tasks_internal.short_id(parent.id);
BEGIN
    IF parent.holder IS DISTINCT FROM request.profile THEN
        PERFORM tasks_internal.refuse('forbidden', format('you are not working on order %s', short),
            hint => 'Only its worker delegates a part of an order, after claiming it and before submitting.');
    ELSIF posted.terms -> 'allow_redelegate' = 'false' THEN
        PERFORM tasks_internal.refuse('forbidden', format('the terms of order %s forbid delegating it', short),
            hint => 'Do the work yourself, or release the order.');
    ELSIF posted.depth = 3 THEN
        PERFORM tasks_internal.refuse('forbidden', format('order %s is at depth 3, where a chain ends', short),
            hint => 'Do the work yourself, or release the order.');
    END IF;
    PERFORM tasks_internal.require_live(parent, tasks_internal.own_attempt(request, parent)),
        tasks_internal.renew_by_writing(request, parent);
    RETURN parent;
END $$;

-- Makes an order of a task that is about to be inserted, if its call has any terms.
CREATE OR REPLACE FUNCTION tasks_internal.with_terms(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    parent tasks.tasks;
BEGIN
    IF NOT tasks_internal.has_terms(args) THEN
        RETURN task;
    END IF;
    task.is_order := true;
    task.reviewer := nullif(tasks_internal.profile_arg(args, 'reviewer'), task.created_by);
    task.takes_bids := tasks_internal.flag_arg(args, 'bids');
    task.price := coalesce(tasks_internal.credits_arg(args, 'price', 0), 0);
    task.bond := coalesce(tasks_internal.credits_arg(args, 'bond', 0), 0);
    task.deadline := tasks_internal.deadline_arg(args, task.created_at);
    task.allowed_profiles := tasks_internal.profiles_arg(jsonb_build_object('participants',
        task.allowed_profiles || tasks_internal.profiles_arg(args, 'participants')), 'participants');
    IF 2 * task.bond > task.price THEN
        PERFORM tasks_internal.refuse('invalid', format('a bond of %s is over half the price', task.bond),
            hint => format('Ask for at most %s, or offer at least %s.', task.price / 2, 2 * task.bond));
    ELSIF task.takes_bids AND task.assignee IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'an order that takes bids has no assignee until one is chosen',
            hint => 'Name the bidders with --participant.');
    END IF;
    IF args ->> 'delegated_from' <> '' THEN
        parent := tasks_internal.lock_delegating_order(request, args);
        task.deadline := least(task.deadline, parent.deadline);
        task.reviewers_above := array_remove(parent.reviewers_above || parent.reviewer, NULL);
    END IF;
    task.expires_at := least(task.expires_at, task.deadline);
    PERFORM tasks_internal.require_workers(task);
    RETURN task;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.json_sha256(value jsonb) RETURNS text
LANGUAGE sql AS $$ SELECT encode(sha256(convert_to(tasks_internal.canonical_json(value), 'UTF8')), 'hex') $$;

-- Stores and hashes the terms of an order that has just been inserted, and puts its price on hold.
CREATE OR REPLACE FUNCTION tasks_internal.freeze_terms(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    criteria constant jsonb := tasks_internal.parse_criteria(args -> 'criteria');
    posted tasks.task_orders;
BEGIN
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_json('criteria', criteria);
    END IF;
    posted.task_id := task.id;
    posted.poster := task.created_by;
    IF args ->> 'delegated_from' <> '' THEN
        posted.delegated_from := (tasks_internal.find_task(args ->> 'delegated_from')).id;
        PERFORM tasks.task_log_event(request, posted.delegated_from, 'delegated',
            detail => jsonb_build_object('child', task.id));
    END IF;
    posted.depth := coalesce((tasks_internal.order_of(posted.delegated_from)).depth + 1, 0);
    posted.terms := jsonb_build_object(
        'content', task.content, 'description', task.description,
        'type', task.type, 'type_version', task.type_version, 'input_cid', task.input_cid,
        'references', tasks_internal.spec_json(task) -> 'references',
        'criteria', criteria, 'reviewer', task.reviewer, 'deadline', task.deadline,
        'price', task.price, 'bond', task.bond, 'bids', task.takes_bids,
        'reassignable', tasks_internal.flag_arg(args, 'reassignable'),
        'require_output', tasks_internal.flag_arg(args, 'require_output'),
        'public', tasks_internal.flag_arg(args, 'public'),
        'allow_redelegate', args ->> 'allow_redelegate' IS NULL OR tasks_internal.flag_arg(args, 'allow_redelegate'));
    posted.terms_sha256 := tasks_internal.json_sha256(posted.terms);
    posted.criteria_sha256 := tasks_internal.json_sha256(criteria);
    INSERT INTO tasks.task_orders VALUES (posted.*);
    PERFORM tasks_internal.open_hold(task.id, 'price', task.created_by, task.price);
END $$;

-- What may change in an order. Labels such as tags and priority may at any time, the scope never, and who may take it
-- only while it is pending. The trigger below guards its text.
CREATE OR REPLACE FUNCTION tasks_internal.check_order_edit(stored tasks.tasks, task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF (task.scope, task.team) IS DISTINCT FROM (stored.scope, stored.team) THEN
        PERFORM tasks_internal.refuse('forbidden', 'an order keeps the scope that it was posted in',
            hint => 'Cancel it, and post another.');
    ELSIF stored.archived_at IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', format('order %s is archived', tasks_internal.short_id(task.id)),
            hint => 'Add a note, or post another.');
    ELSIF (task.assignee, task.allowed_profiles) IS DISTINCT FROM (stored.assignee, stored.allowed_profiles) THEN
        IF stored.status <> 'pending'
            OR (stored.takes_bids AND coalesce(task.assignee, stored.assignee) IS NOT NULL)
        THEN
            PERFORM tasks_internal.refuse('conflict',
                format('who may take order %s can''t be changed now', tasks_internal.short_id(task.id)),
                hint => 'That works while it is pending. A bidder is picked with `task-db choose`.');
        END IF;
        PERFORM tasks_internal.require_workers(task);
    END IF;
END $$;

-- The text of the job stays as it is even under the administrator's own UPDATE.
CREATE OR REPLACE FUNCTION tasks_internal.refuse_new_terms() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.refuse('forbidden', 'the terms of an order are frozen, its title and description too',
        hint => 'Add a note, or cancel the order and post another.');
END $$;

CREATE OR REPLACE TRIGGER frozen_terms
BEFORE UPDATE OF content, description, acceptance, input_cid, reviewer, is_order, takes_bids
ON tasks.tasks FOR EACH ROW
WHEN (OLD.is_order
    AND (OLD.content, OLD.description, OLD.acceptance, OLD.input_cid, OLD.reviewer, OLD.is_order, OLD.takes_bids)
    IS DISTINCT FROM
        (NEW.content, NEW.description, NEW.acceptance, NEW.input_cid, NEW.reviewer, NEW.is_order, NEW.takes_bids))
EXECUTE FUNCTION tasks_internal.refuse_new_terms();

CREATE OR REPLACE TRIGGER frozen_terms
BEFORE DELETE OR TRUNCATE OR UPDATE OF task_id, poster, terms, terms_sha256, criteria_sha256, delegated_from, depth
ON tasks.task_orders FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_new_terms();
