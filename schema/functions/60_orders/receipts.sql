-- Receipts. Accepting an order freezes the bytes of its receipt, and a client that has the private key signs them
-- later. A receipt lists the orders that its worker delegated, its "children", by the hash of their unsigned bytes,
-- because their signatures may not exist yet.

-- A child that is still open is listed without a hash. One that ended unaccepted is no part of the work,
-- and neither is one that an earlier worker delegated.
CREATE OR REPLACE FUNCTION tasks_internal.receipt_children(parent uuid, worker text) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object('task_id', task_id, 'receipt_sha256', sha256) ORDER BY task_id), '[]')
    FROM tasks.task_orders o LEFT JOIN tasks.receipts USING (task_id)
    WHERE delegated_from = parent AND poster = worker
        AND (sha256 IS NOT NULL OR (SELECT finished_at IS NULL FROM tasks.tasks WHERE id = o.task_id))
$$;

-- For an order whose work a worker checked: the commit, and each check's exit code and the hash of its output.
CREATE OR REPLACE FUNCTION tasks_internal.receipt_evidence(task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN count(*) = 0 THEN '{}' ELSE jsonb_build_object('evidence', jsonb_agg(jsonb_build_object(
        'commit', commit, 'command', command, 'exit_code', exit_code, 'output_sha256', output_sha256) ORDER BY number)) END
    FROM tasks.task_evidence WHERE task_id = task.id AND attempt = task.attempt
$$;

CREATE OR REPLACE FUNCTION tasks_internal.freeze_receipt(task tasks.tasks, review tasks.task_reviews) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    posted constant tasks.task_orders := tasks_internal.order_of(task.id);
    attempt constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
    body constant text := tasks_internal.canonical_json(jsonb_build_object(
        'version', 1, 'task_id', task.id, 'poster', task.created_by, 'worker', review.worker, 'price', task.price,
        'terms', posted.terms, 'terms_sha256', posted.terms_sha256, 'posted_at', task.created_at,
        'attempt', attempt.number, 'submitted_at', attempt.ended_at,
        'summary', attempt.summary, 'output_cid', attempt.output_cid,
        'artifacts', ARRAY(SELECT jsonb_build_object('cid', cid, 'title', title) FROM tasks.task_artifacts a
            WHERE task_id = task.id AND a.attempt = review.attempt ORDER BY created_at),
        'opinion', review.opinion, 'verdict', tasks_internal.review_json(review) -> 'verdict',
        'unchecked', tasks_internal.unchecked_criteria(task.id),
        'accepted_by', review.decided_by, 'accepted_at', review.decided_at, 'reason', review.reason,
        'work_order', jsonb_build_object(
            'criteria_sha256', posted.criteria_sha256, 'checks', review.checks, 'chose', posted.chose,
            'bond_nano', task.bond, 'bond', review.bond, 'parent_task_id', posted.delegated_from,
            'depth', posted.depth, 'children', tasks_internal.receipt_children(task.id, review.worker)))
        || tasks_internal.receipt_evidence(task));
BEGIN
    INSERT INTO tasks.receipts (task_id, viewers, body, sha256, created_at)
    VALUES (task.id, task.viewers, body, encode(sha256(convert_to(body, 'UTF8')), 'hex'), review.decided_at);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.receipt_json(receipt tasks.receipts) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT receipt.body::jsonb || jsonb_build_object('signature', CASE WHEN receipt.signature IS NOT NULL
        THEN jsonb_build_object('algorithm', 'Ed25519', 'key_id', receipt.key_id, 'value', receipt.signature) END)
$$;

-- A receipt by its task's id or a prefix of it. It doesn't look for the task first, because that may have been pruned.
CREATE OR REPLACE FUNCTION tasks_internal.find_receipt(reference text) RETURNS tasks.receipts
LANGUAGE plpgsql AS $$
DECLARE
    bounds constant record := tasks_internal.id_range(reference);
    matches constant tasks.receipts[] :=
        ARRAY(SELECT r FROM tasks.receipts r WHERE task_id BETWEEN bounds.low AND bounds.high LIMIT 2);
    task tasks.tasks;
BEGIN
    IF cardinality(matches) = 1 THEN
        RETURN matches[1];
    ELSIF cardinality(matches) = 2 THEN
        PERFORM tasks_internal.refuse('conflict',
            format('several receipts have an id that starts with %s', btrim(reference)),
            hint => 'Give more of the id.');
    END IF;
    task := tasks_internal.find_task(reference);
    PERFORM tasks_internal.refuse('not_found',
        format('task %s is %s and has no receipt', tasks_internal.short_id(task.id), task.status),
        hint => 'Only an order gets one, when its work is accepted.');
END $$;

-- A receipt and those of all its parts, each parent before its children.
CREATE OR REPLACE FUNCTION tasks_internal.receipt_tree(root tasks.receipts) RETURNS tasks.receipts[]
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE tree (receipt, path) AS (
        SELECT root, ARRAY[root.task_id]
        UNION ALL
        SELECT r, path || r.task_id FROM tree
        JOIN tasks.task_orders o ON o.delegated_from = (receipt).task_id
            AND o.poster = (receipt).body::jsonb ->> 'worker'
        JOIN tasks.receipts r USING (task_id))
    SELECT array_agg(receipt ORDER BY path) FROM tree
$$;

-- The parties to an order read every receipt under it, because they answer for that work or paid for it.
-- Anyone else needs to see each one, unless it is public.
CREATE OR REPLACE FUNCTION tasks_internal.receipt_chain(root tasks.receipts) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    top constant jsonb := root.body;
    chain constant tasks.receipts[] := tasks_internal.receipt_tree(root);
BEGIN
    IF ((tasks_internal.caller()).name IN (top ->> 'poster', top ->> 'worker', top #>> '{terms,reviewer}')) IS NOT TRUE
        AND EXISTS (SELECT FROM unnest(chain) WHERE body::jsonb #> '{terms,public}' = 'false'
            AND NOT tasks_internal.is_visible(viewers, tasks_internal.caller_names()))
    THEN
        PERFORM tasks_internal.refuse('forbidden', 'a part of this chain is neither public nor yours to see',
            hint => format('Ask %s for it, or leave out --chain.', top ->> 'poster'));
    END IF;
    RETURN (SELECT jsonb_agg(tasks_internal.receipt_json(r)) FROM unnest(chain) r);
END $$;

-- Returns the receipt of an accepted order, or with `chain` those of its parts too.
CREATE OR REPLACE FUNCTION tasks.receipt_show(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,chain}');
    receipt constant tasks.receipts := tasks_internal.find_receipt(args ->> 'id');
BEGIN
    RETURN CASE WHEN tasks_internal.flag_arg(args, 'chain')
        THEN jsonb_build_object('receipts', tasks_internal.receipt_chain(receipt))
        ELSE tasks_internal.receipt_json(receipt) END;
END $$;

CREATE OR REPLACE TRIGGER append_only BEFORE DELETE OR TRUNCATE OR UPDATE OF task_id, body, sha256, created_at
ON tasks.receipts FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();
