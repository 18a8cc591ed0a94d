-- Adding a task. `default_repo` is the client's guess; a story's repository and `repo` both beat it.

CREATE OR REPLACE FUNCTION tasks_internal.create_task(
    request tasks_internal.request, args jsonb, new_id uuid DEFAULT NULL
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
    story tasks.tasks;
    earlier tasks.tasks;
    warnings text[] := '{}';
BEGIN
    task.id := coalesce(new_id, tasks_internal.id_for(request.profile, gen_random_uuid()));
    task.status := 'pending';
    task.priority := 0;
    task.scope := 'personal';
    task.source := 'manual';
    task.tags := '{}';
    task.due_is_day := false;
    task.blocked := false;
    task.stale := false;
    task.created_by := request.profile;
    task.created_at := tasks_internal.now();
    task.updated_at := task.created_at;
    task.repo := tasks_internal.name_arg(args, 'default_repo');

    IF args ->> 'parent_id' <> '' THEN
        story := tasks_internal.lock_story(request, (tasks_internal.find_task(args ->> 'parent_id')).id);
        task.scope := story.scope;
        task.project := story.project;
        task.repo := story.repo;
        task.blocked := story.blocked;
    END IF;
    task := tasks_internal.with_fields(task, '{"content": null}' || args);
    PERFORM tasks_internal.check_task(request, NULL, task);

    IF task.source = 'inbox' AND task.correlation_id IS NOT NULL THEN
        earlier := tasks_internal.same_message(task);
        IF earlier.id IS NOT NULL THEN
            RETURN '{"existed": true}' || tasks_internal.write_result(earlier, changed => false, warnings => ARRAY[
                format('Task %s already existed for this correlation id; nothing was added.',
                    tasks_internal.short_id(earlier.id))]);
        END IF;
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('reason', request.reason);
    END IF;

    INSERT INTO tasks.tasks VALUES (task.*);
    PERFORM tasks_internal.index_text(task.id, 0, task.content, task.description, task.tags);
    PERFORM tasks.task_log_event(request, task.id, 'created', to_status => 'pending');

    IF args ->> 'depends_on' IS NOT NULL THEN
        PERFORM tasks_internal.add_dependencies(request, task, tasks_internal.list_arg(args, 'depends_on', 1000));
        task := tasks_internal.lock_task(task.id);
    END IF;
    IF args ->> 'status' IS NOT NULL THEN
        PERFORM tasks_internal.move_task(request, task, tasks_internal.parse_status(args ->> 'status'));
        task := tasks_internal.lock_task(task.id);
    END IF;
    IF task.assignee IS NOT NULL THEN
        warnings := tasks_internal.assignee_warnings(task.assignee);
    END IF;
    RETURN '{"existed": false}' || tasks_internal.write_result(task, changed => true, warnings => warnings);
END $$;

-- Adds a task, or with `id` updates one. An id that matches nothing is refused, not created:
-- otherwise a caller could tell a hidden task from a missing one.
CREATE OR REPLACE FUNCTION tasks.task_upsert(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.write_keys() || '{id,default_repo}');
BEGIN
    IF args ->> 'id' IS NOT NULL THEN
        RETURN tasks_internal.update_tasks(request, ARRAY[(tasks_internal.find_task(args ->> 'id')).id], args) -> 0;
    ELSIF args ->> 'depends_on' IS NOT NULL THEN
        PERFORM tasks_internal.lock_named('dependencies');
    END IF;
    RETURN tasks_internal.create_task(request, args);
END $$;
