-- Who sees a task, and who may edit it.
--
-- Each task stores its *viewers*: the names that see it, as one string with spaces between them. A name is a profile,
-- "#" and a team, or "*" for everyone.
--
--   ada              ada's personal task
--   ada bob          ada's personal task, assigned to bob
--   #web             a task of the team web
--   *                a fleet task
--   #web ada cy      an order in the team web that ada posted and cy reviews
--
-- A caller has a list of such names too, such as {bob, *, #web}, and sees a task if the two share one. Row security
-- applies exactly that test.
--
-- Row security throws rows away only after reading them, so alone it would make a listing as slow as the store is
-- large. But a store has few distinct values of `viewers`, and an index starts with that column. So a listing first
-- asks `visible_viewers` which values the caller sees, and then reads one index range for each. It never touches a
-- hidden row. Who may *take* a task is a separate question, which lanes.sql answers in the same way.

-- The agents that a task is meant for, with spaces between them, or NULL if it names none.
CREATE OR REPLACE FUNCTION tasks_internal.named_takers(task tasks.tasks) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT coalesce(task.assignee, array_to_string(task.allowed_profiles, ' ')) $$;

CREATE OR REPLACE FUNCTION tasks_internal.viewers_by_scope(task tasks.tasks) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE task.scope WHEN 'fleet' THEN '*' WHEN 'team' THEN '#' || task.team
        ELSE concat_ws(' ', task.created_by, nullif(tasks_internal.named_takers(task), task.created_by)) END
$$;

-- An order is also seen by its poster and its reviewer, and a personal one by all its participants.
CREATE OR REPLACE FUNCTION tasks_internal.viewers_of_order(task tasks.tasks) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN array_to_string(ARRAY(
        SELECT DISTINCT name COLLATE "C" FROM unnest(string_to_array(tasks_internal.viewers_by_scope(task), ' ')
            || CASE WHEN task.scope = 'personal' THEN task.allowed_profiles END
            || CASE WHEN task.scope <> 'fleet' THEN array_remove(ARRAY[task.created_by, task.reviewer], NULL) END
        ) name ORDER BY 1), ' ');
END $$;

-- The names in `viewers` that stand for the caller. The owner stands for every profile and team, and a
-- role that is no profile for none.
CREATE OR REPLACE FUNCTION tasks_internal.caller_names() RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    me text;
    teams text[];
BEGIN
    -- One query, because row security runs this for every statement.
    SELECT name, ARRAY(SELECT '#' || team FROM tasks_internal.team_members WHERE profile = name) INTO me, teams
    FROM tasks_internal.profiles WHERE role_name = tasks_internal.caller_role() AND removed_at IS NULL;
    IF me = 'owner' THEN
        RETURN ARRAY(SELECT name FROM tasks_internal.profiles UNION ALL SELECT '#' || name FROM tasks_internal.teams)
            || '*'::text;
    END IF;
    RETURN CASE WHEN me IS NULL THEN '{}' ELSE ARRAY[me, '*'] || teams END;
END $$;

-- Whether a caller with these names sees a task with these viewers. Row security runs this inside a profile's own
-- queries, where the schema tasks_internal is out of reach, so it has a RETURN body, which is parsed once, here.
CREATE OR REPLACE FUNCTION tasks_internal.is_visible(viewers text, caller_names text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN string_to_array(viewers, ' ') && caller_names;

CREATE OR REPLACE FUNCTION tasks_internal.may_edit(request tasks_internal.request, task tasks.tasks)
RETURNS boolean LANGUAGE sql STABLE AS $$
    -- In a team or the fleet, an order's worker could otherwise be one of its editors.
    SELECT CASE WHEN task.is_order OR task.scope = 'personal' THEN request.profile IN (task.created_by, 'owner')
        WHEN task.scope = 'fleet' THEN request.is_orchestrator
        ELSE '#' || task.team = ANY (tasks_internal.caller_names()) END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.require_editor(request tasks_internal.request, task tasks.tasks, action text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT tasks_internal.may_edit(request, task) THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('only %s may %s task %s',
                CASE WHEN task.scope = 'fleet' AND NOT task.is_order THEN 'an orchestrator' ELSE task.created_by END,
                action, tasks_internal.short_id(task.id)),
            hint => 'Ask them to. If the task is yours to do, you can start it, add notes and finish it.');
    END IF;
END $$;

-- The distinct values of `viewers` that the caller sees, found by skipping through the index.
-- Under row security each skip would read every hidden row on its way.
CREATE OR REPLACE FUNCTION tasks_internal.visible_viewers(archived boolean) RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    names constant text[] := tasks_internal.caller_names();
    latest text := '';
    visible text[] := '{}';
BEGIN
    LOOP
        IF archived THEN
            SELECT viewers INTO latest FROM tasks.task_archive WHERE viewers > latest ORDER BY viewers LIMIT 1;
        ELSE
            SELECT viewers INTO latest FROM tasks.tasks WHERE viewers > latest ORDER BY viewers LIMIT 1;
        END IF;
        EXIT WHEN latest IS NULL;
        IF tasks_internal.is_visible(latest, names) THEN
            visible := visible || latest;
        END IF;
    END LOOP;
    RETURN visible;
END $$;

-- The values of `viewers` that the caller sees, among the live and the archived tasks.
CREATE OR REPLACE FUNCTION tasks_internal.all_visible_viewers() RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT DISTINCT unnest(tasks_internal.visible_viewers(false) || tasks_internal.visible_viewers(true)))
$$;

-- Up to `most` ids of the tasks with these values of `viewers`. Fewer than that are all of them.
CREATE OR REPLACE FUNCTION tasks_internal.some_tasks_of(groups text[], most bigint) RETURNS uuid[]
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT id FROM unnest(groups) grp (viewers),
            LATERAL (SELECT id FROM tasks_internal.all_tasks() t WHERE t.viewers = grp.viewers OFFSET 0) t
        LIMIT most);
END $$;

-- Whether the caller sees this task, and so its notes, events and attempts. Once a task is pruned, only the owner sees
-- what is left of those.
CREATE OR REPLACE FUNCTION tasks_internal.caller_sees(task_id uuid, caller_names text[]) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN 'owner' = ANY (caller_names)
        OR EXISTS (SELECT FROM tasks_internal.all_tasks()
            WHERE id = task_id AND tasks_internal.is_visible(viewers, caller_names));
END $$;

-- A task from the inbox holds an outsider's words, which no agent may take for instructions.
CREATE OR REPLACE FUNCTION tasks_internal.is_untrusted(source text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT source = 'inbox' $$;
