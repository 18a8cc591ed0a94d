-- Claim conditions: a task stays blocked until other tasks are in given states. As with dependencies,
-- the flag is stored, and each status change rechecks the tasks that watch it.

-- The stored form has whole ids, and an "op" of all, any, task_status, task_accepted or task_judged.
CREATE OR REPLACE FUNCTION tasks_internal.parse_condition(given jsonb, depth integer DEFAULT 1) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    example constant text := 'Write {"task": ID, "statuses": ["completed"]}, {"task": ID, "accepted": true}, '
        '{"task": ID, "passed": true}, or {"all": […]} or {"any": […]} of those.';
    parts constant jsonb := coalesce(given -> 'conditions', given -> 'all', given -> 'any');
    named constant text := coalesce(given ->> 'task', given ->> 'taskId', given ->> 'task_id');
    op constant text := coalesce(given ->> 'op', CASE WHEN given ? 'all' THEN 'all' WHEN given ? 'any' THEN 'any'
        WHEN given -> 'accepted' = 'true' THEN 'task_accepted' WHEN given ? 'passed' THEN 'task_judged'
        ELSE 'task_status' END);
    statuses text[];
    judged tasks.tasks;
BEGIN
    IF depth > 4 THEN
        PERFORM tasks_internal.refuse('too_large', 'a claim condition nests at most 4 deep', hint => 'Flatten it.');
    ELSIF jsonb_typeof(given) <> 'object' THEN
        PERFORM tasks_internal.refuse('invalid', 'a claim condition must be a JSON object', hint => example);
    ELSIF op IN ('all', 'any') AND jsonb_typeof(parts) = 'array' AND parts <> '[]' THEN
        PERFORM tasks_internal.check_keys(given, CASE WHEN given ? 'op' THEN '{op,conditions}' ELSE ARRAY[op] END);
        IF jsonb_array_length(parts) > 8 THEN
            PERFORM tasks_internal.refuse('too_large', format('"%s" joins at most 8 conditions', op),
                hint => 'Nest them.');
        END IF;
        RETURN jsonb_build_object('op', op, 'conditions',
            ARRAY(SELECT tasks_internal.parse_condition(part, depth + 1) FROM jsonb_array_elements(parts) part));
    ELSIF op = 'task_accepted' AND named IS NOT NULL THEN
        PERFORM tasks_internal.check_keys(given, '{op,task,taskId,task_id,accepted}');
        RETURN jsonb_build_object('op', op, 'taskId', (tasks_internal.find_task(named)).id);
    ELSIF op = 'task_judged' AND named IS NOT NULL AND jsonb_typeof(given -> 'passed') = 'boolean' THEN
        PERFORM tasks_internal.check_keys(given, '{op,task,taskId,task_id,passed}');
        judged := tasks_internal.find_task(named);
        IF NOT EXISTS (
            SELECT FROM tasks.task_types WHERE policy ->> 'target_type' = judged.type AND policy -> 'judge' = 'true'
        ) THEN
            PERFORM tasks_internal.refuse('invalid',
                format('no type of task judges a %s task', coalesce(judged.type, 'plain')),
                hint => 'Name the work that is judged, such as a fulfill_brief, and not its judgment.');
        END IF;
        RETURN jsonb_build_object('op', op, 'taskId', judged.id, 'passed', given -> 'passed');
    ELSIF op = 'task_status' AND named IS NOT NULL THEN
        PERFORM tasks_internal.check_keys(given, '{op,task,taskId,task_id,status,statuses}');
        statuses := ARRAY(SELECT DISTINCT tasks_internal.parse_status(word)
            FROM unnest(tasks_internal.list_arg(given, 'statuses', 8)
                || tasks_internal.list_arg(given, 'status', 8)) word);
        IF statuses <> '{}' THEN
            RETURN jsonb_build_object('op', op, 'taskId', (tasks_internal.find_task(named)).id, 'statuses', statuses);
        END IF;
    END IF;
    PERFORM tasks_internal.refuse('invalid',
        format('%s is not a claim condition', tasks_internal.clip(given::text, 80)),
        hint => example);
END $$;

-- A task that has been pruned no longer holds anything up.
CREATE OR REPLACE FUNCTION tasks_internal.condition_is_met(condition jsonb) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER AS $$
BEGIN
    IF condition ? 'conditions' THEN
        RETURN (SELECT CASE condition ->> 'op' WHEN 'all' THEN bool_and(met) ELSE bool_or(met) END
            FROM jsonb_array_elements(condition -> 'conditions') part, tasks_internal.condition_is_met(part) met);
    END IF;
    RETURN coalesce((
        SELECT CASE condition ->> 'op' WHEN 'task_status' THEN condition -> 'statuses' ? status
            WHEN 'task_judged' THEN (to_jsonb(tasks_internal.passed_judgment(id)) = condition -> 'passed') IS TRUE
            ELSE accepted_attempt IS NOT NULL END
        FROM tasks_internal.all_tasks() WHERE id = (condition ->> 'taskId')::uuid), true);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.tasks_named_in(document jsonb) RETURNS uuid[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT DISTINCT (id #>> '{}')::uuid
        FROM jsonb_path_query(document, 'lax $.**.taskId ? (@ != null)') id)
$$;

-- The tasks whose verdict a condition waits for; see judgments.sql.
CREATE OR REPLACE FUNCTION tasks_internal.verdicts_awaited(condition jsonb) RETURNS uuid[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT tasks_internal.tasks_named_in(jsonb_path_query_array(condition, 'lax $.** ? (@.op == "task_judged")'))
$$;

-- Records that `task` must be rechecked whenever one of `others` changes status. With `until_they_end`, it is also
-- blocked until they have all ended.
CREATE OR REPLACE FUNCTION tasks_internal.watch(task uuid, others uuid[], until_they_end boolean) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    INSERT INTO tasks_internal.watches SELECT DISTINCT other, task, until_they_end FROM unnest(others) other
    ON CONFLICT (watched, watcher) DO UPDATE SET until_it_ends = watches.until_it_ends OR until_they_end
$$;

-- The open tasks that are ahead of this one on its branch.
CREATE OR REPLACE FUNCTION tasks_internal.tasks_ahead(task uuid) RETURNS uuid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN ARRAY(SELECT watched FROM tasks_internal.watches WHERE watcher = task AND until_it_ends
        AND (SELECT finished_at IS NULL FROM tasks.tasks WHERE id = watched));
END $$;

-- Words such as " (it is failed)", or NULL if the task is hidden from the caller.
CREATE OR REPLACE FUNCTION tasks_internal.status_remark(task uuid) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT ' (it is ' || (tasks_internal.task_reference(task) ->> 'status') || ')' $$;

CREATE OR REPLACE FUNCTION tasks_internal.unmet_part(condition jsonb) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    other constant uuid := condition ->> 'taskId';
    parts text[];
BEGIN
    IF tasks_internal.condition_is_met(condition) THEN
        RETURN NULL;
    ELSIF condition ? 'passed' THEN
        RETURN format('task %s must %s its judgment (it %s)', tasks_internal.short_id(other),
            CASE condition ->> 'passed' WHEN 'true' THEN 'pass' ELSE 'fail' END,
            CASE tasks_internal.passed_judgment(other) WHEN true THEN 'passed' WHEN false THEN 'failed'
                ELSE 'has no verdict yet' END);
    ELSIF other IS NOT NULL THEN
        RETURN concat('task ', tasks_internal.short_id(other), CASE WHEN condition ? 'statuses'
            THEN ' must be ' || array_to_string(tasks_internal.list_arg(condition, 'statuses', 16), ' or ')
            ELSE ' must have an accepted attempt' END, tasks_internal.status_remark(other));
    END IF;
    parts := array_remove(
        ARRAY(SELECT tasks_internal.unmet_part(part) FROM jsonb_array_elements(condition -> 'conditions') part), NULL);
    RETURN CASE cardinality(parts) WHEN 1 THEN parts[1]
        ELSE format('%s of [%s]', CASE condition ->> 'op' WHEN 'all' THEN 'all' ELSE 'one' END,
            array_to_string(parts, '; ')) END;
END $$;

-- Why a task is blocked, as sentences. When a prerequisite fails, its dependants don't fail with it but stay blocked,
-- so these sentences are how anyone finds out. They name at most `most` prerequisites.
CREATE OR REPLACE FUNCTION tasks_internal.blocked_by(task tasks.tasks, most integer DEFAULT 3) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT task.blocked THEN
        RETURN '{}';
    END IF;
    RETURN coalesce(nullif(ARRAY(
        SELECT format('%s is held, as an agent''s follow-up, until `task-db retry %s` lets it go',
            CASE id WHEN task.id THEN 'it' ELSE 'its story' END, tasks_internal.short_id(id))
        FROM tasks.tasks WHERE id IN (task.id, task.parent_id) AND on_hold
        UNION ALL
        SELECT format('its story is paused, until `task-db start %s` resumes it', tasks_internal.short_id(id))
        FROM tasks.tasks WHERE id = task.parent_id AND status = 'paused'
        UNION ALL
        SELECT concat(CASE WHEN until = task.deferred_until THEN 'it' ELSE 'its story' END, ' is deferred until ',
            tasks_internal.utc_text(until))
        FROM tasks_internal.waits_until(task) until WHERE until IS NOT NULL
        UNION ALL
        SELECT CASE WHEN ordinality > most THEN 'more tasks must be completed than are named here'
            ELSE concat('task ', tasks_internal.short_id(depends_on), ' must be completed',
                tasks_internal.status_remark(depends_on)) END
        FROM unnest(tasks_internal.unmet_dependencies(task, most + 1)) WITH ORDINALITY
        UNION ALL
        SELECT 'claim condition: ' || unmet FROM tasks.task_specs, tasks_internal.unmet_part(claim_condition) unmet
        WHERE task_id = task.id AND unmet IS NOT NULL
        UNION ALL
        SELECT 'the owner must answer: ' || tasks_internal.clip(question, 200) FROM tasks.task_questions
        WHERE task_id = task.id AND answered_at IS NULL
        UNION ALL
        SELECT format('task %s extends the same branch and must end first', tasks_internal.short_id(other))
        FROM unnest(tasks_internal.tasks_ahead(task.id)) other), '{}'), '{its story is blocked}');
END $$;
