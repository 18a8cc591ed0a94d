-- The rules that a task must meet, whether it is being added or edited.

-- `task` is about to be stored. `stored` is the task before the edit, and all NULL for a new one.
CREATE OR REPLACE FUNCTION tasks_internal.check_task(
    request tasks_internal.request, stored tasks.tasks, task tasks.tasks
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(task.kind, stored.kind) IS NOT NULL THEN
        PERFORM tasks_internal.check_hierarchy(stored, task);
    END IF;
    IF task.every IS NOT NULL THEN
        PERFORM tasks_internal.check_recurrence(request, stored, task);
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
    ELSIF task.deferred_until >= task.expires_at AND task.not_before IS DISTINCT FROM stored.not_before THEN
        PERFORM tasks_internal.refuse('invalid',
            format('the task would expire at %s, before it is ready', tasks_internal.utc_text(task.expires_at)),
            hint => 'Give an earlier --not-before.');
    END IF;
END $$;

-- A team task that names no team belongs to the one that its repository is shared with, or the caller's only one.
CREATE OR REPLACE FUNCTION tasks_internal.with_team(task tasks.tasks) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF task.scope = 'team' AND task.team IS NULL THEN
        task.team := coalesce(tasks_internal.shared_team(tasks_internal.repo_spelling(task.repo, task.repo_path)),
            tasks_internal.only_team());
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

-- Notes, results and old values become visible along with a task that joins the fleet.
CREATE OR REPLACE FUNCTION tasks_internal.check_fleet_history(stored tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.check_fleet_text('history', value) FROM (
        SELECT text FROM tasks.task_notes WHERE task_id = stored.id
        UNION ALL
        SELECT concat_ws(' ', reason, tasks_internal.texts_in(detail)) FROM tasks.task_events WHERE task_id = stored.id
        UNION ALL
        SELECT tasks_internal.texts_in(input) FROM tasks.task_specs WHERE task_id = stored.id
        UNION ALL
        SELECT tasks_internal.texts_in(jsonb_build_array(summary, output, usage, runtime - 'branch'))
        FROM tasks.task_attempts WHERE task_id = stored.id
        UNION ALL
        SELECT array_to_string(question || options, ' ') FROM tasks.task_questions WHERE task_id = stored.id
        UNION ALL
        SELECT tasks_internal.texts_in(payload) FROM tasks.task_messages WHERE task_id = stored.id
        UNION ALL
        SELECT old #>> '{}' FROM tasks.task_events, jsonb_path_query(changes, '$.*.old') old WHERE task_id = stored.id
        UNION ALL
        SELECT '/' || (path #>> '{}') FROM tasks.task_events, jsonb_path_query(changes, '$.repo_path.*') path
        WHERE task_id = stored.id
        UNION ALL
        SELECT concat_ws(' ', stored.content, stored.description, tasks_internal.label_text(stored))
    ) history (value);
    IF EXISTS (
        SELECT FROM tasks_internal.client_projects, tasks.task_events
        WHERE task_id = stored.id AND name IN (lower(stored.project), lower(stored.repo),
            lower(changes #>> '{project,old}'), lower(changes #>> '{repo,old}'))
    ) THEN
        PERFORM tasks_internal.refuse('invalid', 'a fleet task''s history can''t name a client''s project',
            hint => 'Add a new fleet task instead; events can''t be edited.');
    END IF;
END $$;

-- The fleet gate for a task that is added to the fleet, edited there or moved into it. `stored` is the task before the
-- edit, and all NULL for a new one.
CREATE OR REPLACE FUNCTION tasks_internal.check_fleet_task(
    request tasks_internal.request, stored tasks.tasks, task tasks.tasks
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT request.is_orchestrator THEN
        PERFORM tasks_internal.refuse('forbidden', 'only an orchestrator may create fleet tasks',
            hint => format('Make its scope personal, or have the owner run `task-db agent update %s --orchestrator`.',
                request.profile));
    ELSIF EXISTS (SELECT FROM tasks_internal.client_projects WHERE name IN (lower(task.project), lower(task.repo))) THEN
        PERFORM tasks_internal.refuse('invalid', 'a fleet task can''t name a client''s project or repository',
            hint => 'Use --scope personal, or give another --project and --repo.');
    END IF;
    PERFORM tasks_internal.check_fleet_text('content', task.content),
        tasks_internal.check_fleet_text('description', task.description),
        tasks_internal.check_fleet_text('labels', tasks_internal.label_text(task));
    IF stored.scope <> 'fleet' THEN
        PERFORM tasks_internal.check_fleet_history(stored);
    END IF;
END $$;
