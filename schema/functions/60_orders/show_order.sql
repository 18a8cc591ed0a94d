-- An order as callers see it.

-- The terms in force. Choosing a bid changes the price and the bond, and a suspension moves the deadline.
CREATE OR REPLACE FUNCTION tasks_internal.terms_json(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    posted constant tasks.task_orders := tasks_internal.order_of(task.id);
BEGIN
    RETURN posted.terms - '{content,description,type,type_version,input_cid,references}'::text[] || jsonb_build_object(
        'deadline', task.deadline, 'participants', coalesce(task.allowed_profiles, '{}'),
        'terms_sha256', posted.terms_sha256, 'criteria_sha256', posted.criteria_sha256,
        'delegated_from', posted.delegated_from, 'depth', posted.depth)
        || CASE WHEN posted.chose IS NULL THEN '{}' ELSE jsonb_build_object('price', task.price, 'bond', task.bond) END;
END $$;

-- Returns an order with its terms, bids, reviews and parts, and whether the caller may judge it.
CREATE OR REPLACE FUNCTION tasks.order_show(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id}');
    task constant tasks.tasks := tasks_internal.read_named_order(args);
    posted constant tasks.task_orders := tasks_internal.order_of(task.id);
BEGIN
    RETURN tasks_internal.task_json(task) || tasks_internal.spec_json(task) || tasks_internal.terms_json(task)
        || jsonb_build_object(
            'frozen', posted.terms, 'declined', coalesce(task.declined, '{}'),
            -- Bidding may reopen until the order ends, so until then only the poster learns the lowest bid.
            'chose', CASE WHEN task.finished_at IS NULL AND NOT tasks_internal.may_edit(request, task)
                THEN posted.chose - '{lowest_bid,reason}'::text[] ELSE posted.chose END,
            'may_judge', tasks_internal.may_judge(request, task),
            'delegated_to', tasks_internal.child_orders(task.id),
            'offers', ARRAY(SELECT tasks_internal.bid_json(b) FROM tasks.task_bids b WHERE task_id = task.id
                ORDER BY price, id),
            'reviews', ARRAY(SELECT tasks_internal.review_json(r) FROM tasks.task_reviews r WHERE task_id = task.id
                ORDER BY attempt));
END $$;

-- Whoever sees an order learns the ids and statuses of its parts, and no more.
CREATE OR REPLACE FUNCTION tasks_internal.child_orders(parent uuid) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object('task_id', task_id,
        'status', (SELECT status FROM tasks_internal.all_tasks() WHERE id = task_id)) ORDER BY task_id), '[]')
    FROM tasks.task_orders WHERE delegated_from = parent
$$;
