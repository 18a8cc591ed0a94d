-- What a worker would take if every task succeeded, for its --dry-run. Nothing is claimed.

-- Returns up to 500 `tasks` that a claim with these filters would take, in order, each after those that it waits for.
-- `left` counts those that would stay blocked by something else.
CREATE OR REPLACE FUNCTION tasks.task_forecast(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args,
        '{types,except_types,repo,project,tags,team,target,correlation_id,parent_id,only_mine,trusted_only,check}');
    lanes constant text[] := tasks_internal.lanes_to_claim(args);
    example constant tasks.tasks := tasks_internal.claim_filter(args);
    waiting tasks.tasks[];
    next tasks.tasks;
    done uuid[] := '{}';
    taken jsonb[] := '{}';
BEGIN
    PERFORM tasks_internal.apply_timeouts(100);
    waiting := ARRAY(
        SELECT t FROM tasks.tasks t
        WHERE lane = ANY (lanes) AND status = 'pending' AND tasks_internal.is_like(t, example) IS TRUE
            AND (args ->> 'check' IS NULL OR tasks_internal.suits_checker(args -> 'check', t))
        ORDER BY urgency, created_at, arrival LIMIT 500);
    LOOP
        SELECT * INTO next FROM unnest(waiting) t
        WHERE id <> ALL (done) AND (NOT blocked OR tasks_internal.would_be_free(t, done)) LIMIT 1;
        EXIT WHEN NOT FOUND;
        done := done || next.id;
        taken := taken || (tasks_internal.task_json(next) || '{"blocked": false}');
    END LOOP;
    RETURN jsonb_build_object('tasks', taken, 'left', cardinality(waiting) - cardinality(done));
END $$;

-- Whether a blocked task waits for nothing but dependencies that are among `done`. A story is done with its slices.
CREATE OR REPLACE FUNCTION tasks_internal.would_be_free(task tasks.tasks, done uuid[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT bool_and(other.id = ANY (done) OR (other.kind = 'story' AND (
                SELECT bool_and(id = ANY (done) OR status IN ('completed', 'cancelled') OR on_hold)
                    AND bool_or(id = ANY (done))
                FROM tasks_internal.all_tasks() WHERE parent_id = other.id)) IS TRUE)
            FROM tasks.task_dependencies d, LATERAL (
                SELECT * FROM tasks_internal.all_tasks() WHERE id = d.depends_on AND status <> 'completed' OFFSET 0) other
            WHERE d.task_id IN (task.id, task.parent_id)) IS TRUE
        AND tasks_internal.task_reference(task.parent_id) ->> 'status' IS DISTINCT FROM 'paused'
        AND tasks_internal.waits_until(task) IS NULL AND NOT tasks_internal.has_open_question(task.id);
END $$;
