-- Who may work on an order, and declining one.

CREATE OR REPLACE FUNCTION tasks_internal.eligible_workers(task tasks.tasks) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(
        SELECT name FROM unnest(CASE
            WHEN task.assignee IS NOT NULL THEN ARRAY[task.assignee]
            WHEN task.allowed_profiles IS NOT NULL THEN task.allowed_profiles
            WHEN task.scope = 'team' THEN ARRAY(SELECT profile FROM tasks_internal.team_members WHERE team = task.team)
            WHEN task.scope = 'fleet'
                THEN ARRAY(SELECT name FROM tasks_internal.profiles WHERE removed_at IS NULL AND name <> 'owner')
        END) name WHERE name <> ALL (tasks_internal.barred_from(task)))
$$;

-- Refuses an order that nobody could take. One that is open to a whole team or to the fleet passes even so, because
-- agents may yet join.
CREATE OR REPLACE FUNCTION tasks_internal.require_workers(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF (task.scope = 'personal' OR task.assignee IS NOT NULL OR task.allowed_profiles IS NOT NULL)
        AND tasks_internal.eligible_workers(task) = '{}'
    THEN
        PERFORM tasks_internal.refuse('invalid', 'an order needs a worker other than its poster and its reviewers',
            hint => 'Name one with --assignee or --participant, or open it to others with --team or --scope fleet.');
    END IF;
END $$;

-- What taking, declining and bidding all need, beside the right status.
CREATE OR REPLACE FUNCTION tasks_internal.require_eligible(request tasks_internal.request, task tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    obstacle constant text := CASE
        WHEN request.profile = task.created_by THEN 'you posted it'
        WHEN request.profile = task.reviewer THEN 'you review it'
        WHEN request.profile = ANY (task.reviewers_above) THEN 'you review the order that it is a part of'
        WHEN request.profile = ANY (task.declined) THEN 'you declined it'
        WHEN request.profile <> task.assignee THEN 'it is assigned to ' || task.assignee
        WHEN request.profile <> ALL (task.allowed_profiles) THEN 'you are not a participant'
        WHEN task.scope = 'team' AND '#' || task.team <> ALL (tasks_internal.caller_names())
            THEN 'you are not in its team' END;
BEGIN
    IF obstacle IS NOT NULL THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('you can''t be the worker of order %s: %s', tasks_internal.short_id(task.id), obstacle),
            hint => 'Pick one from `task-db ready`.');
    END IF;
    PERFORM tasks_internal.require_unsuspended(task);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_take(request tasks_internal.request, task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.require_eligible(request, task);
    IF task.takes_bids AND task.assignee IS NULL THEN
        PERFORM tasks_internal.refuse('conflict',
            format('order %s goes to the bidder that its poster chooses', tasks_internal.short_id(task.id)),
            hint => format('Make an offer: `task-db bid %s PRICE`.', tasks_internal.short_id(task.id)));
    END IF;
END $$;

-- Turns an order down, so that it is no longer offered to the caller. The order fails only when no eligible worker is
-- left. A worker who has already taken it may back out this way only if its terms say "reassignable".
CREATE OR REPLACE FUNCTION tasks.order_decline(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request tasks_internal.request := tasks_internal.begin_request(args, '{id,reason,attempt,session,no_notify}');
    task tasks.tasks := tasks_internal.lock_named_order(request, args);
    short constant text := tasks_internal.short_id(task.id);
    is_reassignable constant boolean := (tasks_internal.order_of(task.id)).terms -> 'reassignable';
    -- Whether the rest of the pool gets its turn after the assignee.
    passes_on constant boolean :=
        (task.takes_bids OR is_reassignable) AND (task.scope <> 'personal' OR task.allowed_profiles IS NOT NULL);
    unblocked uuid[] := '{}';
BEGIN
    IF request.profile = ANY (task.declined) THEN
        RETURN tasks_internal.write_result(task, changed => false,
            warnings => ARRAY[format('Nothing changed: you had already declined order %s.', short)]);
    END IF;
    PERFORM tasks_internal.require_eligible(request, task);
    IF task.holder = request.profile OR request.attempt IS NOT NULL THEN
        PERFORM tasks_internal.require_live(task, tasks_internal.own_attempt(request, task));
        IF NOT is_reassignable THEN
            PERFORM tasks_internal.refuse('forbidden', format('you took order %s, and it is not reassignable', short),
                hint => format('Submit it, or report why you can''t with `task-db fail %s --reason …`.', short));
        END IF;
    ELSIF task.status NOT IN ('pending', 'in_progress') THEN
        PERFORM tasks_internal.refuse('conflict', format('order %s is %s', short, task.status),
            hint => 'There is nothing left to decline.');
    END IF;

    PERFORM tasks.task_log_event(request, task.id, 'declined');
    IF task.holder = request.profile THEN
        PERFORM tasks_internal.set_statuses(request, task, ARRAY[task.id], 'pending',
            tasks_internal.end_attempt(request, task, 'released', 'declined', true));
    END IF;
    UPDATE tasks.task_orders SET chose = NULL WHERE task_id = task.id AND task.assignee IS NOT NULL AND passes_on;
    DELETE FROM tasks.task_bids WHERE task_id = task.id AND bidder = request.profile;
    UPDATE tasks.tasks SET declined = declined || request.profile, updated_at = tasks_internal.now(),
        assignee = CASE WHEN NOT passes_on THEN assignee END
    WHERE id = task.id RETURNING * INTO task;
    IF task.status = 'pending' AND tasks_internal.eligible_workers(task) = '{}' THEN
        request.reason := concat('every eligible worker has declined', ': ' || request.reason);
        unblocked := tasks_internal.set_status(request, task, 'failed');
    END IF;
    PERFORM tasks_internal.wake_waiters();
    RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true, unblocked => unblocked);
END $$;
