-- A *follow-up* is a task that an agent adds during a checked run. It is linked to that run's task and, unless the
-- worker has --follow-ups, *held*: blocked until `retry` lets it go, so that a night can't feed itself. The flag is
-- `on_hold`, and ends with the task. A held slice doesn't keep its story open.

CREATE OR REPLACE FUNCTION tasks_internal.holds_follow_ups(run tasks.task_landings) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT run.follow_ups IS FALSE $$;

-- Links new tasks to the checked run that added them, if one did.
CREATE OR REPLACE FUNCTION tasks_internal.link_follow_ups(
    request tasks_internal.request, run tasks.task_landings, ids uuid[]
) RETURNS void LANGUAGE sql AS $$
    SELECT tasks_internal.store_link(request, id, run.task_id, 'discovered-from') FROM unnest(ids) id
    WHERE run.task_id IS NOT NULL
$$;

-- Lets a locked task go, and with a story its slices.
CREATE OR REPLACE FUNCTION tasks_internal.let_go(request tasks_internal.request, task uuid) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH freed AS (
        UPDATE tasks.tasks SET on_hold = false, updated_at = tasks_internal.now()
        WHERE (id = task OR parent_id = task) AND on_hold RETURNING id)
    INSERT INTO tasks.task_events (task_id, kind, actor, session, no_notify, created_at)
    SELECT id, 'let_go', request.profile, request.session, request.no_notify, tasks_internal.now() FROM freed;
    PERFORM tasks_internal.recheck_blocked(ARRAY[task]);
END $$;
