-- Changing stored tasks.

-- The keys that both adding and updating accept.
CREATE OR REPLACE FUNCTION tasks_internal.write_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT tasks_internal.field_keys()
        || '{add_tags,remove_tags,depends_on,status,reason,attempt,session,no_notify}'::text[]
$$;

CREATE OR REPLACE FUNCTION tasks_internal.check_edit(
    request tasks_internal.request, stored tasks.tasks, task tasks.tasks
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    PERFORM tasks_internal.require_editor(request, stored, 'edit');
    IF stored.is_order THEN
        PERFORM tasks_internal.hook_before_edit(stored, task);
    END IF;
    IF stored.checked IS NOT NULL AND task.acceptance IS DISTINCT FROM stored.acceptance
        AND (request.profile <> 'owner' OR tasks_internal.is_worker_session(request.session))
    THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('task %s is checked, so only the owner changes what it must meet', short),
            hint => format('Ask them to: `task-db ask %s`. The owner runs this with AGENT_NAME=owner.', short));
    ELSIF stored.archived_at IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is archived', short),
            hint => format('Reopen it first: `task-db update %s --status in_progress --reason reopen`.', short));
    ELSIF tasks_internal.is_untrusted(stored.source) AND NOT tasks_internal.is_untrusted(task.source) THEN
        PERFORM tasks_internal.refuse('forbidden', format('task %s came from the inbox and stays untrusted', short),
            hint => 'Add a new task in your own words instead.');
    ELSIF (task.scope, task.team) IS DISTINCT FROM (stored.scope, stored.team)
        AND request.profile NOT IN (stored.created_by, 'owner') THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('only %s may change the scope of task %s', stored.created_by, short),
            hint => 'Ask them or the owner to.');
    ELSIF stored.status = 'in_progress' AND (task.kind IS NOT DISTINCT FROM 'story') <> (stored.holder IS NULL) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is in progress, so it can''t become or stop being a story', short),
            hint => format('Pause it first: `task-db update %s --status paused`.', short));
    ELSIF (task.assignee, task.allowed_profiles, task.scope, task.team)
            IS DISTINCT FROM (stored.assignee, stored.allowed_profiles, stored.scope, stored.team)
        AND stored.holder NOT IN (request.profile, coalesce(CASE WHEN task.team IS NULL THEN task.assignee END, ''))
    THEN
        -- The holder would be left holding a task that it can't see.
        PERFORM tasks_internal.refuse_held(stored);
    END IF;

    IF task.parent_id IS NOT NULL AND task.parent_id IS DISTINCT FROM stored.parent_id THEN
        PERFORM tasks_internal.lock_story(request, task.parent_id);
    END IF;
    PERFORM tasks_internal.check_task(request, stored, task);
    IF task.source = 'inbox' AND task.correlation_id IS NOT NULL
        AND (tasks_internal.same_message(task)).id IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', 'another inbox task already has this correlation id',
            hint => 'Use another correlation id.');
    END IF;
END $$;

-- What an "edited" event records.
CREATE OR REPLACE FUNCTION tasks_internal.field_changes(stored tasks.tasks, task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT jsonb_object_agg(key, jsonb_build_object('old', before -> key, 'new', after -> key))
        FROM tasks_internal.task_json(stored) before, tasks_internal.task_json(task) after,
            unnest(tasks_internal.field_keys()) key
        WHERE before -> key <> after -> key);
END $$;

-- Applies the fields in `args` to a locked task. Returns whether any changed.
CREATE OR REPLACE FUNCTION tasks_internal.edit_task(request tasks_internal.request, stored tasks.tasks, args jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    task constant tasks.tasks := tasks_internal.with_team(tasks_internal.with_fields(stored, args));
    changes jsonb;
BEGIN
    IF task IS NOT DISTINCT FROM stored THEN
        RETURN false;
    END IF;
    PERFORM tasks_internal.check_edit(request, stored, task);
    PERFORM tasks_internal.store_fields(task);

    changes := tasks_internal.field_changes(stored, task);
    IF task.repo = stored.repo AND task.repo_path IS DISTINCT FROM stored.repo_path
        -- Joining the fleet veils the path, which its event must not give away.
        AND (task.scope <> 'fleet' OR stored.scope = 'fleet')
    THEN
        changes := coalesce(changes, '{}')
            || jsonb_build_object('repo_path', jsonb_build_object('old', stored.repo_path, 'new', task.repo_path));
    END IF;
    PERFORM tasks.task_log_event(request, task.id, 'edited', changes => changes), tasks_internal.wake_waiters();

    IF changes ?| '{content,description,tags,acceptance}' THEN
        PERFORM tasks_internal.index_text(task.id, 0, task.content, task.description, task.tags || task.acceptance);
    END IF;
    IF task.deferred_until IS DISTINCT FROM stored.deferred_until THEN
        PERFORM tasks_internal.recheck_blocked(ARRAY[task.id]);
    END IF;
    IF task.kind = 'story' AND changes ? 'priority' THEN
        PERFORM tasks_internal.rank_slices(task);
    END IF;
    IF changes ? 'parent_id' THEN
        PERFORM tasks_internal.check_no_cycle(task.id);
        PERFORM tasks_internal.recheck_prerequisites(task.id);
        IF task.parent_id IS NOT NULL THEN
            IF task.status IN ('in_progress', 'completed') OR (task.status <> 'cancelled' AND NOT task.on_hold
                AND (tasks_internal.lock_task(task.parent_id)).self_ended)
            THEN
                PERFORM tasks_internal.start_story(request, task.parent_id);
            END IF;
        END IF;
        PERFORM tasks_internal.finish_stories(request,
            ARRAY[stored.parent_id, CASE task.status WHEN 'completed' THEN task.parent_id END]);
    END IF;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.update_task(request tasks_internal.request, task_id uuid, args jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    stored constant tasks.tasks := tasks_internal.after_timeout(tasks_internal.lock_task(task_id));
    new_status constant text := CASE WHEN args ? 'status' THEN tasks_internal.parse_status(args ->> 'status') END;
    -- Edits come first, unless they have to wait for the task to be reopened or taken back.
    moves_first constant boolean := new_status = ANY (tasks_internal.open_statuses())
        AND stored.status NOT IN ('pending', 'paused');
    task tasks.tasks;
    changed boolean := coalesce(new_status <> stored.status
        OR (new_status IS NOT NULL AND stored.kind = 'story' AND stored.self_ended), false);
    unblocked uuid[] := '{}';
    warnings text[] := '{}';
    keeps_reason boolean := false;
BEGIN
    IF request.reason IS NOT NULL AND (stored.scope = 'fleet' OR lower(btrim(args ->> 'scope')) = 'fleet') THEN
        PERFORM tasks_internal.check_fleet_text('reason', request.reason);
    END IF;

    PERFORM tasks_internal.fence_update(request, stored, new_status);
    IF coalesce(new_status, 'in_progress') = 'in_progress' THEN
        PERFORM tasks_internal.renew_by_writing(request, stored);
    END IF;

    IF new_status = 'completed' AND tasks_internal.only_proposes(request, stored) THEN
        PERFORM tasks_internal.check_move(request, stored, new_status);
        changed := tasks_internal.edit_task(request, stored, args);
        RETURN '{"proposed": true}' || tasks_internal.write_result(tasks_internal.lock_task(task_id), changed,
            ARRAY[tasks_internal.propose(stored, request.reason, NULL)]);
    ELSIF moves_first THEN
        unblocked := tasks_internal.move_task(request, stored, new_status);
    END IF;
    changed := tasks_internal.edit_task(request, tasks_internal.lock_task(task_id), args) OR changed;
    IF args ->> 'depends_on' IS NOT NULL THEN
        changed := tasks_internal.add_dependencies(request, tasks_internal.lock_task(task_id),
            tasks_internal.list_arg(args, 'depends_on', 1000)) OR changed;
    END IF;
    IF new_status IS NOT NULL AND NOT moves_first THEN
        unblocked := tasks_internal.move_task(request, tasks_internal.lock_task(task_id), new_status);
    END IF;
    task := tasks_internal.lock_task(task_id);

    IF NOT changed THEN
        -- A repeat of the caller's last change brings a reason that is on record already.
        IF btrim(request.reason) <> '' THEN
            keeps_reason := request.reason IS DISTINCT FROM (
                SELECT reason FROM tasks.task_events e WHERE e.task_id = task.id AND actor = request.profile
                ORDER BY e.id DESC LIMIT 1);
        END IF;
        IF keeps_reason THEN
            PERFORM tasks_internal.add_note(request, task, request.reason);
        END IF;
        warnings := ARRAY[format('Nothing changed: task %s is already %s.%s', tasks_internal.short_id(task_id),
            coalesce(new_status, 'as you asked'),
            CASE WHEN keeps_reason THEN ' The reason is kept as a note.' END)];
    ELSIF (task.assignee, task.allowed_profiles, task.team)
        IS DISTINCT FROM (stored.assignee, stored.allowed_profiles, stored.team) THEN
        warnings := tasks_internal.taker_warnings(task);
    ELSIF new_status = 'cancelled' AND task.series IS NOT NULL THEN
        warnings := ARRAY(
            SELECT format('Its series goes on. To end that, cancel the turn to come: `task-db cancel %s`.',
                left(turn ->> 'id', 8))
            FROM tasks_internal.coming_turn(task) turn WHERE turn IS NOT NULL);
    END IF;
    RETURN tasks_internal.write_result(task, changed, warnings, unblocked)
        || CASE WHEN task.kind = 'slice' AND task.status <> stored.status THEN tasks_internal.story_news(task) ELSE '{}' END;
END $$;

-- Returns the results in the order of `ids`.
CREATE OR REPLACE FUNCTION tasks_internal.update_tasks(request tasks_internal.request, ids uuid[], args jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    new_status constant text := tasks_internal.status_named(args ->> 'status');
    befores jsonb[];
    place integer;
    results jsonb[] := array_fill(NULL::jsonb, ARRAY[cardinality(ids)]);
BEGIN
    IF args ?| '{depends_on,parent_id}' THEN
        PERFORM tasks_internal.lock_named('dependencies');
    END IF;
    PERFORM tasks_internal.lock_with_stories(ids);
    IF args ? 'revision' THEN
        PERFORM tasks_internal.require_revision(ids, args);
    END IF;
    IF new_status = 'cancelled' THEN
        befores := ARRAY(SELECT tasks_internal.before_cancel(id) FROM unnest(ids) id);
    ELSIF cardinality(ids) = 1 THEN
        RETURN jsonb_build_array(tasks_internal.update_task(request, ids[1], args));
    END IF;
    IF new_status = ANY (tasks_internal.end_statuses()) THEN
        PERFORM tasks_internal.reserve_endings(ids);
    END IF;
    -- When starting, stories go before the other tasks. Otherwise they go last, because a story can't end while one
    -- of its slices is open.
    FOR place IN
        SELECT given.place FROM unnest(ids) WITH ORDINALITY given (id, place)
        ORDER BY EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id = given.id AND kind = 'story' OFFSET 0)
            = (new_status IS DISTINCT FROM 'in_progress'),
            given.place
    LOOP
        results[place] := tasks_internal.update_task(request, ids[place], args);
    END LOOP;
    RETURN to_jsonb(CASE new_status WHEN 'cancelled' THEN tasks_internal.with_consequences(ids, results, befores)
        ELSE results END);
END $$;

-- Changes the fields or the status of tasks, which are named by `ids` or `by_correlation`. With the `revision` that
-- `task_show` gave, it refuses a task that has changed since.
CREATE OR REPLACE FUNCTION tasks.task_update(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.write_keys() || '{ids,by_correlation,checkout,revision}');
    wanted constant text[] := tasks_internal.list_arg(args, 'ids', 1000);
    correlation constant text := tasks_internal.text_arg(args, 'by_correlation', 200);
    ids uuid[];
    written jsonb;
BEGIN
    IF (wanted = '{}') = (correlation IS NULL) THEN
        PERFORM tasks_internal.refuse('invalid', 'name the tasks either by id or by correlation id',
            hint => 'Give one or more ids, or --by-correlation, but not both.');
    ELSIF correlation IS NOT NULL THEN
        ids := ARRAY[tasks_internal.find_by_correlation(correlation)];
    ELSE
        ids := tasks_internal.find_tasks(wanted);
    END IF;
    written := tasks_internal.whole_list(tasks_internal.update_tasks(request, ids, args - 'checkout'));
    IF args ->> 'status' IS NOT NULL AND cardinality(ids) = 1 THEN
        PERFORM tasks_internal.record_branch(request, ids[1], args);
    END IF;
    RETURN written;
END $$;
