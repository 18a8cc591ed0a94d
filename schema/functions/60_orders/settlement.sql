-- What follows from a change in an order's status: credits move, its parts are cancelled, its receipt is frozen.
-- `set_statuses` calls this for every change, whether by a verdict, a timeout or a cancel, so no route can end an
-- order and leave credits on hold.

CREATE OR REPLACE FUNCTION tasks_internal.settle_order(old_status text, task tasks.tasks) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    review tasks.task_reviews;
    slashed_to text;
BEGIN
    IF task.status = 'review' THEN
        RETURN;
    ELSIF task.status = 'in_progress' THEN
        UPDATE tasks.task_orders SET chose = jsonb_build_object('how', 'first_take')
        WHERE task_id = task.id AND NOT task.takes_bids;
        PERFORM tasks_internal.cancel_children(task);
        PERFORM tasks_internal.open_hold(task.id, 'bond', task.holder, task.bond);
        RETURN;
    END IF;

    IF old_status = 'review' OR task.status = 'completed' THEN
        SELECT * INTO review FROM tasks.task_reviews WHERE task_id = task.id AND attempt = task.attempt;
        IF review.decision IS NULL OR (review.decision = 'accepted') <> (task.status = 'completed') THEN
            PERFORM tasks_internal.refuse('conflict',
                format('order %s needs a verdict', tasks_internal.short_id(task.id)),
                hint => format('Give one first: `task-db verdict %s`.', tasks_internal.short_id(task.id)));
        END IF;
    END IF;
    IF task.finished_at IS NOT NULL AND task.status <> 'completed' THEN
        PERFORM tasks_internal.cancel_children(task);
    END IF;
    IF EXISTS (SELECT FROM tasks.ledger_holds WHERE task_id = task.id AND settled_at IS NULL) THEN
        -- A lost bond goes to the platform. If the poster got it, rejecting work would pay.
        slashed_to := CASE review.bond WHEN 'slashed' THEN '@platform' END;
        PERFORM tasks_internal.lock_accounts(ARRAY[task.created_by, slashed_to,
            (tasks_internal.attempt_of(task.id, task.attempt)).profile]);
        PERFORM tasks_internal.settle_hold(task.id, 'bond', slashed_to);
        IF task.finished_at IS NOT NULL THEN
            PERFORM tasks_internal.settle_hold(task.id, 'price',
                CASE task.status WHEN 'completed' THEN review.worker END);
        END IF;
    END IF;
    IF task.status = 'completed' THEN
        PERFORM tasks_internal.freeze_receipt(task, review);
    ELSIF task.status = 'pending' AND old_status = 'review' AND EXISTS (
        SELECT FROM tasks_internal.all_tasks() WHERE id = (tasks_internal.order_of(task.id)).delegated_from
            AND status IN ('cancelled', 'failed', 'expired')
    ) THEN
        PERFORM tasks_internal.set_status(tasks_internal.request_by('system',
            'the order that it is a part of has ended'),
            task, 'cancelled');
    END IF;
END $$;

-- Cancels the parts that an order's worker delegated, when the order ends unaccepted or another worker takes it. A
-- part that is already in review stays there, because its worker is owed a verdict.
CREATE OR REPLACE FUNCTION tasks_internal.cancel_children(parent tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.request_by('system',
        format('order %s, which it is a part of, is %s', tasks_internal.short_id(parent.id),
            coalesce('now ' || parent.holder || '''s', parent.status)));
    child tasks.tasks;
BEGIN
    FOR child IN
        SELECT * FROM tasks.tasks
        WHERE id = ANY (ARRAY(SELECT task_id FROM tasks.task_orders WHERE delegated_from = parent.id))
            AND status IN ('pending', 'in_progress') AND created_by IS DISTINCT FROM parent.holder
        ORDER BY id FOR UPDATE
    LOOP
        PERFORM tasks_internal.set_status(request, child, 'cancelled');
    END LOOP;
END $$;
