-- A *judgment* is a task of a judging type, which scores the accepted result of its target. It *binds* if one of the
-- target's editors added it. The binding judgments make the target's verdict, which a claim condition can wait for.
-- Nobody judges their own work.

-- A judgment passes unless it says that it doesn't, or its composite is below the pass mark. One that says neither way
-- needs a composite of 0.5, if its criteria set no mark. NULL if it has nothing to go by.
CREATE OR REPLACE FUNCTION tasks_internal.judgment_passes(input jsonb, output jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN said IS NULL THEN composite >= coalesce(mark, '0.5') ELSE said AND (composite < mark) IS NOT TRUE END
    FROM (SELECT jsonb_path_query_first(output, '$.passed ? (@.type() == "boolean")')::boolean,
        jsonb_path_query_first(output, '$.composite ? (@.type() == "number")'),
        jsonb_path_query_first(input, '$.successCriteria.minComposite ? (@.type() == "number")')
    ) given (said, composite, mark)
$$;

-- A task's binding judgments, oldest first. It sees past row security: a verdict is the same for everybody.
CREATE OR REPLACE FUNCTION tasks_internal.judgments_of(work uuid)
RETURNS TABLE (judgment uuid, is_open boolean, passed boolean) LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN QUERY
        SELECT t.id, t.finished_at IS NULL,
            tasks_internal.judgment_passes(spec.input, (tasks_internal.attempt_of(t.id, t.accepted_attempt)).output)
        FROM tasks_internal.all_tasks() t JOIN tasks.task_specs spec ON spec.task_id = t.id
        WHERE t.judges = work AND spec.judgment_binds ORDER BY t.created_at;
END $$;

-- False once any judgment has said no, so that asking another judge changes nothing. True once one has said yes and
-- none is still open. Otherwise NULL.
CREATE OR REPLACE FUNCTION tasks_internal.passed_judgment(work uuid) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN NOT bool_and(passed) THEN false WHEN NOT bool_or(is_open) THEN bool_and(passed) END
    FROM tasks_internal.judgments_of(work)
$$;

-- What `show` says of a task's latest `size` judgments. Of one that is hidden from the caller, only its id and whether
-- it passed.
CREATE OR REPLACE FUNCTION tasks_internal.judgments_json(task tasks.tasks, size integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    total bigint;
BEGIN
    IF task.type IS NULL THEN
        RETURN '{"judgments": [], "judgments_total": 0, "passed": null}';
    END IF;
    total := (SELECT count(*) FROM tasks_internal.judgments_of(task.id));
    RETURN jsonb_build_object('passed', tasks_internal.passed_judgment(task.id), 'judgments_total', total, 'judgments', ARRAY(
        SELECT tasks_internal.task_reference(judgment) || jsonb_build_object('passed', passed, 'verdict', (
            SELECT tasks_internal.clip((tasks_internal.attempt_of(id, accepted_attempt)).output ->> 'verdict', 1000)
            FROM tasks_internal.all_tasks() WHERE id = judgment))
        FROM (SELECT * FROM tasks_internal.judgments_of(task.id) OFFSET greatest(total - size, 0)) latest));
END $$;

-- Makes each open task whose condition awaits this target's verdict watch the target's judgments too. The caller has
-- just added such a task or a judgment, and holds the target's lock, so neither can miss the other.
CREATE OR REPLACE FUNCTION tasks_internal.follow_judgments(work uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    waiting uuid;
BEGIN
    FOR waiting IN
        SELECT watcher FROM tasks_internal.watches JOIN tasks.task_specs ON task_id = watcher
        WHERE watched = work AND work = ANY (tasks_internal.verdicts_awaited(claim_condition))
            AND (SELECT finished_at IS NULL FROM tasks.tasks WHERE id = watcher)
        ORDER BY watcher
    LOOP
        PERFORM tasks_internal.watch(waiting, ARRAY(SELECT judgment FROM tasks_internal.judgments_of(work)), false);
        PERFORM tasks_internal.recheck_prerequisites(waiting);
    END LOOP;
END $$;

-- Whether the caller has worked on this task. One profile may run many agents, so another session of it is another
-- agent. A worker gives each agent a session of its own; apart from that, a session with no name could be anybody's.
CREATE OR REPLACE FUNCTION tasks_internal.has_worked_on(request tasks_internal.request, work uuid) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tasks.task_attempts
        WHERE task_id = work AND profile = request.profile AND started_at IS NOT NULL
            AND CASE WHEN tasks_internal.is_worker_session(session) OR tasks_internal.is_worker_session(request.session)
                THEN session = request.session ELSE NOT tasks_internal.sessions_differ(session, request.session) END);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_impartial(request tasks_internal.request, task tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF task.judges IS NOT NULL AND tasks_internal.has_worked_on(request, task.judges) THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('you have worked on task %s, so you can''t judge it', tasks_internal.short_id(task.judges)),
            hint => 'Leave it to another agent, or to a fresh one that `task-db worker` starts.');
    END IF;
END $$;

-- If any of the `chosen` tasks judges the caller's own work, the ids of all pending ones that do. Otherwise NULL.
CREATE OR REPLACE FUNCTION tasks_internal.judging_own_work(request tasks_internal.request, chosen tasks.tasks[])
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    task tasks.tasks;
BEGIN
    FOREACH task IN ARRAY chosen LOOP
        IF task.judges IS NOT NULL AND tasks_internal.has_worked_on(request, task.judges) THEN
            RETURN ARRAY(SELECT id::text FROM tasks.tasks
                WHERE judges IS NOT NULL AND status = 'pending' AND tasks_internal.has_worked_on(request, judges));
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
