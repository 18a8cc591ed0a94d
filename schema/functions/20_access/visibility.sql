-- Who sees a task, who may take it, and who may edit it.

-- viewers: the names that see the task: profiles, #team, or * for everyone. All rows with one value
--          are visible to the same profiles, so a listing probes one index range for each value.
-- lane:    takers/repository/type/untrusted. The takers are one profile, "+" and several, a team, a team
--          and some of its members, or everyone. Nobody takes a story or a suspended order.
--          An order's lane goes on with who is barred from it, and "bids" or "bond" if it needs one.
-- urgency: the priority reversed, so that one ascending row comparison continues a page.
-- arrival: breaks ties in age. With the id in its place, a plan made on a tiny table would look tasks
--          up by scanning a listing's whole index.
CREATE OR REPLACE FUNCTION tasks_internal.derive_keys() RETURNS trigger
LANGUAGE plpgsql AS $$
DECLARE
    named constant text := coalesce(NEW.assignee, array_to_string(NEW.allowed_profiles, ' '));
BEGIN
    NEW.viewers := CASE NEW.scope WHEN 'fleet' THEN '*' WHEN 'team' THEN '#' || NEW.team
        ELSE concat_ws(' ', NEW.created_by, nullif(named, NEW.created_by)) END;
    NEW.lane := CASE WHEN NEW.kind IS DISTINCT FROM 'story' THEN concat(
        CASE WHEN named IS NULL THEN NEW.viewers WHEN NEW.scope = 'team' THEN NEW.viewers || ' ' || named
            WHEN strpos(named, ' ') > 0 THEN '+' || named ELSE named END,
        '/', NEW.repo, '/', NEW.type, '/', CASE WHEN tasks_internal.is_untrusted(NEW.source) THEN 'untrusted' END) END;
    IF NEW.is_order THEN
        NEW.lane := CASE WHEN NEW.suspended_at IS NULL THEN concat_ws('/', NEW.lane,
            array_to_string(tasks_internal.barred_from(NEW), ' '),
            CASE WHEN NEW.takes_bids AND NEW.assignee IS NULL THEN 'bids' WHEN NEW.bond > 0 THEN 'bond' END) END;
        NEW.viewers := array_to_string(ARRAY(
            SELECT DISTINCT name COLLATE "C" FROM unnest(string_to_array(NEW.viewers, ' ')
                || CASE WHEN NEW.scope = 'personal' THEN NEW.allowed_profiles END
                || CASE WHEN NEW.scope <> 'fleet' THEN array_remove(ARRAY[NEW.created_by, NEW.reviewer], NULL) END
            ) name ORDER BY 1), ' ');
    END IF;
    NEW.urgency := 3 - NEW.priority;
    NEW.arrival := coalesce(NEW.arrival, nextval('tasks_internal.arrivals'));
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER derive_keys
BEFORE INSERT OR UPDATE OF scope, team, created_by, assignee, allowed_profiles, kind, repo, source, priority,
    declined, bond, suspended_at
ON tasks.tasks FOR EACH ROW EXECUTE FUNCTION tasks_internal.derive_keys();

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

-- The body is parsed here, not by the caller, because row security runs it in profiles' own queries.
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
