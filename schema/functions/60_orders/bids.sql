-- Bids are sealed: a bidder sees its own, and the poster all of them.

CREATE OR REPLACE FUNCTION tasks_internal.bid_json(bid tasks.task_bids) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(bid) - 'poster' $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_bidding(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT task.takes_bids OR task.status <> 'pending' THEN
        PERFORM tasks_internal.refuse('conflict',
            format('order %s %s', tasks_internal.short_id(task.id),
                CASE WHEN task.takes_bids THEN 'is ' || task.status ELSE 'takes no bids' END),
            hint => 'Bids are for a pending order that was added with --bids.');
    END IF;
    PERFORM tasks_internal.require_unsuspended(task);
END $$;

-- Offers to do an order for a price. A new bid replaces the bidder's earlier one, under a new id.
CREATE OR REPLACE FUNCTION tasks.order_bid(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,price,note,session}');
    task constant tasks.tasks := tasks_internal.lock_named_order(request, args);
    offered constant bigint := tasks_internal.credits_arg('{"price": ""}' || jsonb_strip_nulls(args), 'price', 1);
    remark constant text := tasks_internal.text_arg(args, 'note', 4000);
    bid tasks.task_bids;
BEGIN
    PERFORM tasks_internal.require_bidding(task), tasks_internal.require_eligible(request, task);
    IF task.assignee IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', 'your bid has been chosen, so it stands',
            hint => 'Claim the order, or decline it.');
    END IF;
    DELETE FROM tasks.task_bids
    WHERE task_id = task.id AND bidder = request.profile AND (price, note) IS DISTINCT FROM (offered, remark);
    INSERT INTO tasks.task_bids (task_id, poster, bidder, price, note, created_at)
    VALUES (task.id, task.created_by, request.profile, offered, remark, tasks_internal.now()) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        PERFORM tasks.task_log_event(request, task.id, 'bid');
    END IF;
    SELECT * INTO bid FROM tasks.task_bids WHERE task_id = task.id AND bidder = request.profile;
    RETURN tasks_internal.bid_json(bid);
END $$;

-- Gives an order to one of its bidders, at the price of that bid. While the order is pending, its poster may choose
-- again.
CREATE OR REPLACE FUNCTION tasks.order_choose(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,bid,reason,session}');
    task tasks.tasks := tasks_internal.lock_named_order(request, args);
    terms constant jsonb := (tasks_internal.order_of(task.id)).terms;
    bid tasks.task_bids;
    choice jsonb;
BEGIN
    PERFORM tasks_internal.require_editor(request, task, 'choose a bid for'), tasks_internal.require_bidding(task);
    SELECT * INTO bid FROM tasks.task_bids WHERE task_id = task.id AND id::text = btrim(args ->> 'bid');
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('not_found',
            format('order %s has no bid %s', tasks_internal.short_id(task.id), tasks_internal.quoted(args ->> 'bid')),
            hint => format('It may have been replaced. `task-db order %s` lists the bids.',
                tasks_internal.short_id(task.id)));
    ELSIF bid.bidder <> ALL (task.allowed_profiles) THEN
        PERFORM tasks_internal.refuse('conflict', format('%s is no longer a participant', bid.bidder),
            hint => 'Choose another bid.');
    END IF;
    SELECT jsonb_build_object('how', 'bid', 'bid', bid.id, 'worker', bid.bidder, 'bids_considered', count(*),
        'lowest_bid', min(price), 'chosen_price', bid.price, 'posted_price', terms -> 'price',
        'reason', tasks_internal.required_text_arg(args, 'reason', 4000))
    INTO choice FROM tasks.task_bids WHERE task_id = task.id;

    IF choice = (tasks_internal.order_of(task.id)).chose THEN
        RETURN jsonb_build_object('chose', choice) || tasks_internal.write_result(task, changed => false,
            warnings => '{"Nothing changed: you had already chosen this bid."}');
    ELSIF bid.price <> task.price THEN
        PERFORM tasks_internal.settle_hold(task.id, 'price');
        PERFORM tasks_internal.open_hold(task.id, 'price', task.created_by, bid.price);
    END IF;
    UPDATE tasks.task_orders SET chose = choice WHERE task_id = task.id;
    UPDATE tasks.tasks SET assignee = bid.bidder, price = bid.price,
        bond = least((terms -> 'bond')::bigint, bid.price / 2), updated_at = tasks_internal.now()
    WHERE id = task.id RETURNING * INTO task;
    PERFORM tasks.task_log_event(tasks_internal.request_by(request.profile, NULL), task.id, 'chosen',
        detail => choice - '{lowest_bid,reason}'::text[]);
    PERFORM tasks_internal.wake_waiters();
    RETURN tasks_internal.write_result(task, changed => true) || jsonb_build_object('chose', choice);
END $$;
