-- The tasks that a listed task waits for, so that a list can name them. `show` explains every cause in `blocked_by`.

CREATE OR REPLACE FUNCTION tasks_internal.awaits_answer(task tasks.tasks) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN task.blocked AND EXISTS (SELECT FROM tasks.task_questions WHERE task_id = task.id AND answered_at IS NULL);
END $$;

-- Three as `blockers`, their count up to 20, and whether it `awaits_answer` from the owner.
CREATE OR REPLACE FUNCTION tasks_internal.blockers_json(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_counted constant integer := 20;
    ids constant uuid[] := ARRAY(
        SELECT depends_on FROM unnest(tasks_internal.unmet_dependencies(task,
            -- A task and its story may name the same one.
            2 * most_counted + 1))
        UNION
        SELECT (part ->> 'taskId')::uuid
        FROM tasks.task_specs, jsonb_path_query(claim_condition, 'strict $.** ? (exists(@.taskId))') part
        WHERE task_id = task.id AND NOT tasks_internal.condition_is_met(claim_condition)
            AND NOT tasks_internal.condition_is_met(part)
        UNION
        SELECT unnest(tasks_internal.tasks_ahead(task.id))
        ORDER BY 1);
BEGIN
    RETURN jsonb_build_object('blockers_total', least(cardinality(ids), most_counted),
        'blockers_capped', cardinality(ids) > most_counted, 'awaits_answer', tasks_internal.awaits_answer(task),
        'blockers', ARRAY(SELECT tasks_internal.task_reference(id) FROM unnest(ids[:3]) id));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.listed_json(task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN task.blocked THEN tasks_internal.task_json(task) || tasks_internal.blockers_json(task)
        ELSE tasks_internal.task_json(task) END
$$;
