-- What a removed agent leaves behind, and handing that to another.

-- How an open task needs this agent, or NULL if it can do without.
CREATE OR REPLACE FUNCTION tasks_internal.tie_to(agent text, task tasks.tasks) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN task.finished_at IS NOT NULL THEN NULL
        WHEN task.assignee = agent THEN 'assigned'
        WHEN agent = ANY (task.allowed_profiles) THEN 'allowed'
        WHEN task.is_order AND coalesce(task.reviewer, task.created_by) = agent THEN 'reviews'
        WHEN task.viewers = agent THEN 'private' END
$$;

-- Puts `heir` in the agent's place on a locked task. Returns NULL, or else why it can't.
CREATE OR REPLACE FUNCTION tasks_internal.hand_over(
    request tasks_internal.request, stored tasks.tasks, agent text, heir text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    tie constant text := tasks_internal.tie_to(agent, stored);
    task tasks.tasks := stored;
BEGIN
    IF tie = 'reviews' THEN
        RETURN 'an order''s terms are frozen, so the owner gives its verdict or cancels it';
    ELSIF task.team IS NOT NULL AND heir <> 'owner'
        AND NOT EXISTS (SELECT FROM tasks_internal.team_members WHERE (profile, team) = (heir, task.team)) THEN
        RETURN format('%s is not in the team %s', heir, task.team);
    ELSIF task.holder <> heir AND tie <> 'allowed' THEN
        RETURN format('%s is working on it', task.holder);
    END IF;
    task.assignee := CASE WHEN tie = 'allowed' THEN task.assignee ELSE heir END;
    task.allowed_profiles := tasks_internal.profiles_arg(
        jsonb_build_object('names', array_replace(task.allowed_profiles, agent, heir)), 'names');
    IF task.is_order THEN
        PERFORM tasks_internal.check_order_edit(stored, task);
    END IF;
    PERFORM tasks_internal.store_fields(task), tasks.task_log_event(request, task.id, 'edited',
        changes => tasks_internal.field_changes(stored, task));
    RETURN NULL;
EXCEPTION WHEN SQLSTATE 'TD000' THEN
    RETURN SQLERRM;
END $$;

-- Lists the open tasks that need the agent, and those that it `held`. With an `heir`, it hands over all that it can.
CREATE OR REPLACE FUNCTION tasks_internal.settle_tasks_of(
    request tasks_internal.request, agent text, held uuid[], heir text
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
    tie text;
    obstacle text;
    listed jsonb[] := '{}';
BEGIN
    FOR task IN
        SELECT * FROM (
            SELECT * FROM tasks.tasks t WHERE tasks_internal.tie_to(agent, t) IS NOT NULL OR id = ANY (held)
            ORDER BY id FOR UPDATE) locked
        ORDER BY arrival
    LOOP
        tie := tasks_internal.tie_to(agent, task);
        obstacle := CASE WHEN heir IS NOT NULL AND tie IS NOT NULL
            THEN tasks_internal.hand_over(request, task, agent, heir) END;
        listed := array_append(listed, jsonb_build_object('id', task.id, 'content', task.content, 'status', task.status,
            'untrusted', tasks_internal.is_untrusted(task.source), 'tie', coalesce(tie, 'held'), 'obstacle', obstacle,
            'reassigned', heir IS NOT NULL AND tie IS NOT NULL AND obstacle IS NULL));
    END LOOP;
    PERFORM tasks_internal.wake_waiters();
    RETURN to_jsonb(listed);
END $$;

-- Warns of each team with open tasks that has no member but this agent.
CREATE OR REPLACE FUNCTION tasks_internal.last_member_warnings(agent text) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT format('The team %s has open tasks and no member left. Add one: `task-db team add %1$s AGENT`.', team)
        FROM tasks_internal.team_members m GROUP BY team
        HAVING bool_and(profile = agent) AND EXISTS (SELECT FROM tasks.tasks WHERE team = m.team AND finished_at IS NULL)
        ORDER BY team)
$$;
