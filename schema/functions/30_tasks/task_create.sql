-- Adding a task. Its repository is `repo` if that is given, else its story's, else `default_repo`, which the client
-- takes from the working folder.

-- The keys of the terms that make a new task an order. 60_orders/order_terms.sql reads them.
CREATE OR REPLACE FUNCTION tasks_internal.term_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{review,criteria,participants,reviewer,reassignable,require_output,deadline,price,bond,bids,public,
        delegated_from,allow_redelegate}'::text[]
$$;

CREATE OR REPLACE FUNCTION tasks_internal.existing_task(task tasks.tasks, known_by text) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT '{"existed": true}' || tasks_internal.spec_json(task) || tasks_internal.write_result(task, changed => false,
        warnings => ARRAY[format('Task %s already existed for this %s; nothing was added.',
            tasks_internal.short_id(task.id), known_by)])
$$;

-- Gives a task that has just been inserted the status that its caller asked for.
CREATE OR REPLACE FUNCTION tasks_internal.set_first_status(request tasks_internal.request, task tasks.tasks, status text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF tasks_internal.lifecycle_of(task) <> 'plain' AND status NOT IN ('pending', 'cancelled') THEN
        PERFORM tasks_internal.refuse('conflict',
            format('%s can''t be added as %s', CASE WHEN task.is_order THEN 'an order' ELSE 'a typed task' END, status),
            hint => 'Leave out --status. To keep it waiting, use --not-before or --depends-on; to work on it, claim it.');
    ELSIF status IN ('review', 'failed', 'expired') THEN
        PERFORM tasks_internal.refuse('conflict', format('a task can''t be added as %s', status), hint => CASE status
            WHEN 'review' THEN 'Only an order is reviewed, once its work is in. Post one with --review and --assignee.'
            WHEN 'failed' THEN 'Add it with --status in_progress, and then run `task-db fail ID`.'
            ELSE 'Add it with --status cancelled, or let it expire with --claim-within.' END);
    ELSIF status = 'in_progress' AND task.blocked THEN
        PERFORM tasks_internal.refuse('conflict',
            format('the task would be blocked, so it can''t be added as in_progress: %s',
                tasks_internal.clip((tasks_internal.blocked_by(task))[1], 300)),
            hint => 'Leave out --status, and start it once it is ready.');
    ELSE
        PERFORM tasks_internal.move_task(request, task, status);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.create_task(
    request tasks_internal.request, args jsonb, new_id uuid DEFAULT NULL
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks := tasks_internal.blank_task(request.profile, 'manual');
    story tasks.tasks;
    earlier tasks.tasks;
    here text;
    run constant tasks.task_landings :=
        CASE WHEN tasks_internal.is_worker_session(request.session) THEN tasks_internal.checked_run_of(request) END;
    has_spec constant boolean := args ?| tasks_internal.spec_keys()
        AND EXISTS (SELECT FROM unnest(tasks_internal.spec_keys()) key WHERE args -> key NOT IN ('null', '[]'));
    warnings text[] := '{}';
BEGIN
    -- In two steps, because a function with a random argument isn't inlined.
    task.id := gen_random_uuid();
    task.id := coalesce(new_id, tasks_internal.id_for(request.profile, task.id));
    task.created_at := tasks_internal.now();
    task.updated_at := task.created_at;
    IF args ->> 'default_repo' IS NOT NULL AND NOT args ? 'repo' THEN
        here := tasks_internal.repo_arg(args, 'default_repo');
        task.repo := tasks_internal.repo_name(here);
        task.repo_path := tasks_internal.repo_path(here);
    END IF;

    IF args ->> 'idempotency_key' IS NOT NULL THEN
        earlier.id := tasks_internal.earlier_with_key(request, args, task.id);
        IF earlier.id IS NOT NULL THEN
            RETURN tasks_internal.existing_task(tasks_internal.find_task(earlier.id::text), 'idempotency key');
        END IF;
    END IF;
    IF has_spec THEN
        args := tasks_internal.with_brief(args);
        task := tasks_internal.with_limits(task, args);
        IF task.type IS NOT NULL AND args ->> 'content' IS NULL THEN
            args := args || jsonb_build_object('content', tasks_internal.title_from(task.type, args -> 'input'));
        END IF;
    END IF;
    IF args ->> 'parent_id' <> '' THEN
        story := tasks_internal.lock_story(request, (tasks_internal.find_task(args ->> 'parent_id')).id);
        task.scope := story.scope;
        task.team := story.team;
        task.project := story.project;
        task.repo := story.repo;
        task.repo_path := story.repo_path;
        task.blocked := tasks_internal.holds_back_slices(story);
    END IF;
    task := tasks_internal.with_team(tasks_internal.with_fields(task, '{"content": null}' || args));
    -- Only `restore` passes "held", for a task that was held when its list was saved.
    task.on_hold := tasks_internal.holds_follow_ups(run) OR args @> '{"held": true}';
    task.blocked := task.blocked OR task.on_hold OR task.deferred_until IS NOT NULL;
    IF task.deferred_until IS NOT NULL THEN
        -- The time in which it must be claimed begins when it can be.
        task.expires_at := task.expires_at + (task.deferred_until - task.created_at);
    END IF;
    IF args ?| tasks_internal.term_keys() THEN
        task := tasks_internal.hook_before_add(request, task, args);
    END IF;
    -- Asked for in so many words, so that no later `share --existing` takes it.
    task.kept_personal := nullif(task.scope = 'personal' AND args ->> 'scope' <> '', false);
    IF task.repo IS NOT NULL AND concat(args ->> 'scope', args ->> 'team') = '' THEN
        task := tasks_internal.as_shared(task, coalesce(here, tasks_internal.repo_spelling(task.repo, task.repo_path)));
    END IF;
    PERFORM tasks_internal.check_task(request, NULL, task);

    IF task.source = 'inbox' AND task.correlation_id IS NOT NULL THEN
        earlier := tasks_internal.same_message(task);
        IF earlier.id IS NOT NULL THEN
            DELETE FROM tasks_internal.idempotency_keys WHERE task_id = task.id;
            RETURN tasks_internal.existing_task(earlier, 'correlation id');
        END IF;
    END IF;
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('reason', request.reason);
    END IF;

    IF story.self_ended AND NOT task.on_hold THEN
        PERFORM tasks_internal.start_story(request, story.id);
        task.blocked := task.blocked OR (tasks_internal.lock_task(story.id)).blocked;
    END IF;

    INSERT INTO tasks.tasks VALUES (task.*) RETURNING viewers, urgency INTO task.viewers, task.urgency;
    PERFORM tasks_internal.index_text(task.id, 0, task.content, task.description, task.tags || task.acceptance);
    PERFORM tasks.task_log_event(request, task.id, 'created', to_status => 'pending',
        detail => CASE WHEN task.is_order THEN jsonb_build_object('assignee', task.assignee) END);
    IF run.task_id IS NOT NULL THEN
        PERFORM tasks_internal.link_follow_ups(request, run, ARRAY[task.id]);
        warnings := ARRAY(SELECT 'It is held until the owner lets it go. Don''t wait for it.' WHERE task.on_hold);
    END IF;

    IF args ->> 'depends_on' IS NOT NULL THEN
        PERFORM tasks_internal.add_dependencies(request, task, tasks_internal.list_arg(args, 'depends_on', 1000));
        task := tasks_internal.lock_task(task.id);
    ELSIF args ? 'prerequisites' THEN
        -- Only `plan` passes these.
        PERFORM tasks_internal.add_planned_dependencies(request, task.id, args -> 'prerequisites');
        task := tasks_internal.lock_task(task.id);
    END IF;
    IF has_spec THEN
        warnings := warnings || tasks_internal.add_spec(request, task, args);
        task := tasks_internal.lock_task(task.id);
        IF task.every IS NOT NULL THEN
            -- Only now is it known whether the task judges or continues another.
            PERFORM tasks_internal.check_recurrence(request, NULL, task);
        END IF;
    END IF;
    IF task.is_order THEN
        PERFORM tasks_internal.hook_after_add(request, task, args);
        warnings := warnings
            || CASE WHEN task.reviewer IS NOT NULL THEN tasks_internal.assignee_warnings(task.reviewer) END;
    END IF;
    IF args ->> 'status' IS NOT NULL THEN
        PERFORM tasks_internal.set_first_status(request, task, tasks_internal.parse_status(args ->> 'status'));
        task := tasks_internal.lock_task(task.id);
    END IF;
    IF task.assignee IS NOT NULL OR task.allowed_profiles IS NOT NULL THEN
        warnings := warnings || tasks_internal.taker_warnings(task);
    END IF;
    PERFORM tasks_internal.wake_waiters();
    RETURN '{"existed": false}' || tasks_internal.write_result(task, changed => true, warnings => warnings)
        || CASE WHEN has_spec THEN tasks_internal.spec_json(task) ELSE '{}' END;
END $$;

-- Adds a task, or with `id` updates one. An id that matches nothing is refused, not created: otherwise a caller could
-- tell a hidden task from a missing one.
CREATE OR REPLACE FUNCTION tasks.task_upsert(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.write_keys() || '{id,default_repo}'
        || CASE WHEN args ->> 'id' IS NULL
            THEN tasks_internal.spec_keys() || tasks_internal.term_keys() || '{idempotency_key,as_typed}' END);
BEGIN
    IF args ->> 'id' IS NOT NULL THEN
        RETURN tasks_internal.update_tasks(request, ARRAY[(tasks_internal.find_task(args ->> 'id')).id], args) -> 0;
    ELSIF args ->> 'depends_on' IS NOT NULL THEN
        PERFORM tasks_internal.lock_named('dependencies');
    END IF;
    RETURN tasks_internal.create_task(request, args);
END $$;
