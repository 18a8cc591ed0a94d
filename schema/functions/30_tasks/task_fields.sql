-- The fields that a caller sets, and the rules that a new and an edited task share.

CREATE OR REPLACE FUNCTION tasks_internal.field_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{content,description,priority,project,repo,target,scope,source,kind,parent_id,correlation_id,
        assignee,tags,due,team,allowed_profiles}'::text[]
$$;

CREATE OR REPLACE FUNCTION tasks_internal.write_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT tasks_internal.field_keys()
        || '{add_tags,remove_tags,depends_on,status,reason,attempt,session,no_notify}'::text[]
$$;

-- An absent key keeps the value; null or "" clears it, or restores its default.
CREATE OR REPLACE FUNCTION tasks_internal.with_fields(task tasks.tasks, args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF args ? 'content' THEN task.content := tasks_internal.required_text_arg(args, 'content', 4000); END IF;
    IF args ? 'description' THEN task.description := tasks_internal.text_arg(args, 'description', 100000); END IF;
    IF args ? 'priority' THEN task.priority := tasks_internal.parse_priority(nullif(args ->> 'priority', '')); END IF;
    IF args ? 'project' THEN task.project := tasks_internal.name_arg(args, 'project'); END IF;
    IF args ? 'repo' THEN task.repo := tasks_internal.name_arg(args, 'repo'); END IF;
    IF args ? 'target' THEN task.target := tasks_internal.name_arg(args, 'target'); END IF;
    IF args ? 'assignee' THEN task.assignee := tasks_internal.profile_arg(args, 'assignee'); END IF;
    IF args ? 'source' THEN task.source := coalesce(lower(tasks_internal.name_arg(args, 'source')), 'manual'); END IF;
    IF args ? 'correlation_id' THEN task.correlation_id := tasks_internal.text_arg(args, 'correlation_id', 200); END IF;
    IF args ? 'allowed_profiles' THEN
        task.allowed_profiles := tasks_internal.profiles_arg(args, 'allowed_profiles');
    END IF;
    IF args ? 'scope' THEN
        task.scope := coalesce(tasks_internal.choice_arg(args, 'scope', '{personal,team,fleet}'), 'personal');
        task.team := CASE task.scope WHEN 'team' THEN task.team END;
    END IF;
    IF args ? 'team' THEN
        task.team := lower(tasks_internal.name_arg(args, 'team'));
        IF NOT args ? 'scope' THEN
            task.scope := CASE WHEN task.team IS NOT NULL THEN 'team' WHEN task.scope = 'team' THEN 'personal'
                ELSE task.scope END;
        END IF;
    END IF;
    IF args ? 'due' THEN
        task.due := tasks_internal.parse_time(tasks_internal.text_arg(args, 'due', 64), 'due');
        task.due_is_day := coalesce(length(args ->> 'due') = length('2027-01-31'), false);
    END IF;

    IF args ? 'parent_id' THEN
        task.parent_id := CASE WHEN args ->> 'parent_id' <> ''
            THEN (tasks_internal.find_task(args ->> 'parent_id')).id END;
        task.kind := CASE WHEN task.parent_id IS NOT NULL THEN coalesce(task.kind, 'slice')
            ELSE nullif(task.kind, 'slice') END;
    END IF;
    IF args ? 'kind' THEN
        task.kind := coalesce(tasks_internal.choice_arg(args, 'kind', '{story,slice}'),
            CASE WHEN args ->> 'parent_id' <> '' THEN 'slice' END);
    END IF;

    IF args ?| '{tags,add_tags,remove_tags}' THEN
        IF args ? 'tags' THEN task.tags := tasks_internal.names_arg(args, 'tags'); END IF;
        task.tags := ARRAY(
            SELECT tag
            FROM unnest(task.tags || tasks_internal.names_arg(args, 'add_tags')) WITH ORDINALITY given (tag, place)
            WHERE tag <> ALL (tasks_internal.names_arg(args, 'remove_tags'))
            GROUP BY tag ORDER BY min(place));
        IF cardinality(task.tags) > 50 THEN
            PERFORM tasks_internal.refuse('too_large', 'a task has at most 50 tags',
                hint => 'Remove some with --untag.');
        END IF;
    END IF;
    RETURN task;
END $$;

-- `stored` is all NULL for a new task.
CREATE OR REPLACE FUNCTION tasks_internal.check_task(
    request tasks_internal.request, stored tasks.tasks, task tasks.tasks
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(task.kind, stored.kind) IS NOT NULL THEN
        PERFORM tasks_internal.check_hierarchy(stored, task);
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_task(request, stored, task);
    END IF;
    IF task.team IS NOT NULL AND task.scope <> 'team' THEN
        PERFORM tasks_internal.refuse('invalid', format('a %s task has no team', task.scope),
            hint => 'Leave out --scope or --team.');
    ELSIF task.team IS NOT NULL THEN
        PERFORM tasks_internal.require_member(task.team);
    END IF;
    IF task.assignee <> ALL (task.allowed_profiles) THEN
        PERFORM tasks_internal.refuse('invalid',
            format('the assignee %s is not among the allowed profiles', task.assignee),
            hint => 'Leave out --assignee or --allow-profile.');
    END IF;
END $$;

-- A team task that names no team belongs to the caller's only one.
CREATE OR REPLACE FUNCTION tasks_internal.with_team(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF task.scope = 'team' AND task.team IS NULL THEN
        task.team := tasks_internal.only_team();
    END IF;
    RETURN task;
END $$;

-- The other task that this creator has already made from the same inbox message, if any.
CREATE OR REPLACE FUNCTION tasks_internal.same_message(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    earlier tasks.tasks;
BEGIN
    -- A unique index can't span the archive.
    PERFORM tasks_internal.lock_named('inbox ' || task.created_by);
    SELECT * INTO earlier FROM tasks_internal.all_tasks()
    WHERE correlation_id = task.correlation_id AND created_by = task.created_by AND source = 'inbox'
        AND id IS DISTINCT FROM task.id;
    RETURN earlier;
END $$;

-- An assignee may be added later, so an unknown one is only pointed out.
CREATE OR REPLACE FUNCTION tasks_internal.assignee_warnings(assignee text) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(
        SELECT format('No agent is called %s yet. `task-db agent list` shows who is.', assignee)
        WHERE NOT EXISTS (SELECT FROM tasks_internal.profiles WHERE name = assignee AND removed_at IS NULL))
$$;

-- For a task that names who may take it.
CREATE OR REPLACE FUNCTION tasks_internal.taker_warnings(task tasks.tasks) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(
        SELECT warning FROM unnest(coalesce(task.allowed_profiles, ARRAY[task.assignee])) taker, unnest(CASE
            WHEN task.team IS NULL OR taker = 'owner'
                OR EXISTS (SELECT FROM tasks_internal.team_members WHERE profile = taker AND team = task.team)
            THEN tasks_internal.assignee_warnings(taker)
            ELSE ARRAY[format('%s is not in the team %s, and so can''t see this task.', taker, task.team)] END) warning
        WHERE taker IS NOT NULL)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.write_result(
    task tasks.tasks, changed boolean, warnings text[] DEFAULT '{}', unblocked uuid[] DEFAULT '{}'
) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.task_json(task)
        || jsonb_build_object('changed', changed, 'warnings', warnings, 'unblocked', unblocked)
$$;
