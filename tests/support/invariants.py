"""What must hold in any store, whatever was done to it. Each query lists what breaks its rule."""

HOLDERS = {
    "an attempt began before the last had ended": """
        SELECT a.task_id FROM tasks.task_attempts a
        JOIN tasks.task_attempts next ON (next.task_id, next.number) = (a.task_id, a.number + 1)
        WHERE (a.ended_at <= next.claimed_at) IS NOT TRUE""",
    "a task's holder and its open attempt differ": """
        SELECT coalesce(id, task_id) FROM (SELECT * FROM tasks.tasks WHERE holder IS NOT NULL) t
        FULL JOIN (SELECT * FROM tasks.task_attempts WHERE ended_at IS NULL) a ON (task_id, number) = (id, attempt)
        WHERE holder IS DISTINCT FROM profile""",
    "an attempt wrote after the next had begun": """
        SELECT m.task_id FROM tasks.task_messages m
        JOIN tasks.task_attempts next ON (next.task_id, next.number) = (m.task_id, m.attempt + 1)
        WHERE m.created_at > next.claimed_at""",
    "a task's events don't lead step by step to its status": """
        SELECT task_id FROM (
            SELECT task_id, from_status, to_status, lag(to_status) OVER own AS before, lead(id) OVER own AS next
            FROM tasks.task_events WHERE to_status IS NOT NULL WINDOW own AS (PARTITION BY task_id ORDER BY id)) step
        JOIN tasks_internal.all_tasks() t ON t.id = task_id
        WHERE from_status IS DISTINCT FROM before OR (next IS NULL AND to_status <> status)""",
}
STORIES = {
    "a task ranks by neither its own priority nor its story's": """
        SELECT t.id FROM tasks_internal.all_tasks() t
        LEFT JOIN tasks_internal.all_tasks() story ON story.id = t.parent_id
        WHERE 3 - t.urgency <> coalesce(nullif(t.priority, 0), story.priority, 0)""",
    "a paused story has a slice that is not blocked": """
        SELECT t.id FROM tasks.tasks t JOIN tasks.tasks story ON story.id = t.parent_id
        WHERE story.status = 'paused' AND t.finished_at IS NULL AND NOT t.blocked""",
    "an ended story has an open slice": """
        SELECT t.id FROM tasks.tasks t JOIN tasks_internal.all_tasks() story ON story.id = t.parent_id
        WHERE story.finished_at IS NOT NULL AND t.finished_at IS NULL AND NOT t.on_hold""",
    "a story's mark of ending outlived its call": """
        SELECT id FROM tasks.tasks WHERE self_ended IS FALSE OR (self_ended AND finished_at IS NULL)""",
}
CREDITS = {
    "a hold was not opened once and settled once": """
        SELECT h.task_id FROM tasks.ledger_holds h LEFT JOIN tasks.ledger_transfers t ON hold_id = h.id GROUP BY h.id
        HAVING array_agg(t.amount * CASE debit WHEN '@held' THEN -1 ELSE 1 END ORDER BY t.id)
            IS DISTINCT FROM CASE WHEN settled_at IS NULL THEN ARRAY[h.amount] ELSE ARRAY[h.amount, -h.amount] END""",
    "the holds of an order don't fit its status": """
        SELECT id FROM tasks_internal.all_tasks() LEFT JOIN (
            SELECT task_id AS id, sum(amount) AS held FROM tasks.ledger_holds WHERE settled_at IS NULL GROUP BY 1
        ) holds USING (id)
        WHERE coalesce(held, 0)
            <> CASE WHEN status = 'pending' THEN price WHEN finished_at IS NULL THEN price + bond ELSE 0 END""",
    "a balance was negative at some time": """
        SELECT name FROM (
            SELECT name, sum(change) OVER (PARTITION BY name ORDER BY id) AS balance FROM tasks.ledger_transfers,
                LATERAL (VALUES (credit, amount), (debit, -amount)) side (name, change)) running
        WHERE balance < 0 AND name <> '@mint'""",
    "the balances don't match the transfers": "SELECT 'books' WHERE tasks_internal.books() -> 'balanced' <> 'true'",
    "pay and receipts don't go with acceptance": """
        SELECT id FROM tasks_internal.all_tasks() LEFT JOIN tasks.receipts ON task_id = id LEFT JOIN (
            SELECT task_id AS id, sum(amount) AS paid, min(credit) AS payee FROM tasks.ledger_transfers
            WHERE kind = 'paid' GROUP BY 1
        ) pay USING (id)
        WHERE is_order AND ((status = 'completed') <> (body IS NOT NULL)
            OR coalesce(paid, 0) <> CASE status WHEN 'completed' THEN price ELSE 0 END
            OR paid <> (body::jsonb -> 'price')::bigint OR payee <> body::jsonb ->> 'worker')""",
}


def broken_rules(sql):
    """`sql` runs a query past row security, and returns its rows."""
    found = {rule: [str(what) for (what,) in sql(query)] for rule, query in (HOLDERS | STORIES | CREDITS).items()}
    return {rule: examples for rule, examples in found.items() if examples}
