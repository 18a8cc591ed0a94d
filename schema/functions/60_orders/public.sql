-- What a poster has made public. It takes the whole id, so that nobody finds an order by trying prefixes.

CREATE OR REPLACE FUNCTION tasks_internal.public_id(args jsonb, known text[]) RETURNS uuid
LANGUAGE plpgsql AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, known);
    wanted constant uuid := tasks_internal.uuid_or_null(args ->> 'id');
BEGIN
    IF (tasks_internal.order_of(wanted)).terms -> 'public' IS DISTINCT FROM 'true' THEN
        PERFORM tasks_internal.refuse_unpublished();
    END IF;
    RETURN wanted;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_unpublished() RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('not_found', 'nothing public has that id', hint => 'Give the whole id of an order '
        'that was added with --public. It has a receipt once it is accepted, and a chain if its parts are public too.')
$$;

-- The terms alone: no bids, reviews, notes or labels.
CREATE OR REPLACE FUNCTION tasks_internal.published_order(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    wanted constant uuid := tasks_internal.public_id(args, '{id}');
    task constant tasks.tasks := (SELECT t FROM tasks_internal.all_tasks() t WHERE id = wanted);
BEGIN
    IF task.id IS NULL THEN
        PERFORM tasks_internal.refuse_unpublished();
    END IF;
    RETURN tasks_internal.terms_json(task) - 'participants' || jsonb_build_object(
        'id', task.id, 'content', task.content, 'description', task.description, 'status', task.status,
        'created_by', task.created_by, 'frozen', (tasks_internal.order_of(wanted)).terms);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.published_receipt(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    wanted constant uuid := tasks_internal.public_id(args, '{id,chain}');
    root constant tasks.receipts := (SELECT r FROM tasks.receipts r WHERE task_id = wanted);
    chain jsonb;
BEGIN
    IF tasks_internal.flag_arg(args, 'chain') AND root.task_id IS NOT NULL THEN
        chain := (SELECT jsonb_agg(tasks_internal.receipt_json(r)) FROM unnest(tasks_internal.receipt_tree(root)) r);
    END IF;
    IF root.task_id IS NULL OR chain @> '[{"terms": {"public": false}}]' THEN
        PERFORM tasks_internal.refuse_unpublished();
    END IF;
    RETURN CASE WHEN chain IS NULL THEN tasks_internal.receipt_json(root)
        ELSE jsonb_build_object('receipts', chain) END;
END $$;

-- Returns the terms of an order that was posted as public.
CREATE OR REPLACE FUNCTION tasks.public_order(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.published_order(args) $$;

-- Returns the receipt of a public order, or with `chain` those of its parts too.
CREATE OR REPLACE FUNCTION tasks.public_receipt(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.published_receipt(args) $$;
