-- A claim passes ids around, not whole rows. No table changes.

DROP FUNCTION IF EXISTS
    tasks_internal.lanes_to_claim(jsonb),
    tasks_internal.lock_best_in_lane(text, integer),
    tasks_internal.lock_ready(tasks_internal.request, jsonb, integer),
    tasks_internal.take_tasks(tasks_internal.request, tasks.tasks[], jsonb),
    tasks_internal.take_batch(tasks_internal.request, tasks.tasks[], jsonb),
    tasks_internal.claim_again(jsonb);
