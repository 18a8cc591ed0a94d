-- Dependencies, and the `blocked` flag. A task is blocked while any of these holds:
--
--   - it, or its story, depends on a task that is not completed
--   - it, or its story, has a question that the owner has not answered
--   - it, or its story, is deferred (deferral.sql) or held (follow_ups.sql)
--   - its story is paused
--   - its claim condition is not met (conditions.sql)
--   - an earlier continuation of the same branch has not ended (continuations.sql)
--
-- The flag is stored and indexed, so that `ready` and `claim` never read blocked rows. Whatever changes one of these
-- facts must therefore call a `recheck_` function. A chain may pass through tasks that are hidden from the caller, so
-- the functions that follow one see past row security.

CREATE OR REPLACE FUNCTION tasks_internal.must_wait(task uuid, story uuid) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
BEGIN
    RETURN EXISTS (
            SELECT FROM tasks.task_dependencies d
            WHERE d.task_id IN (task, story)
                AND (SELECT status FROM tasks_internal.all_tasks() WHERE id = d.depends_on) <> 'completed')
        OR (SELECT tasks_internal.condition_is_met(claim_condition) FROM tasks.task_specs WHERE task_id = task) IS FALSE
        OR tasks_internal.tasks_ahead(task) <> '{}'
        OR (SELECT bool_or(on_hold OR deferred_until IS NOT NULL OR (id = story AND status = 'paused'))
            FROM tasks.tasks WHERE id IN (task, story)) IS TRUE
        OR EXISTS (SELECT FROM tasks.task_questions WHERE task_id IN (task, story) AND answered_at IS NULL);
END $$;

-- Up to `most` of the dependencies that hold the task up: its own, and its story's if the caller sees that.
CREATE OR REPLACE FUNCTION tasks_internal.unmet_dependencies(task tasks.tasks, most integer)
RETURNS tasks.task_dependencies[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
DECLARE
    story constant uuid := CASE WHEN task.parent_id IS NOT NULL
        AND tasks_internal.caller_sees(task.parent_id, tasks_internal.caller_names()) THEN task.parent_id END;
BEGIN
    RETURN ARRAY(
        SELECT edge FROM (
            SELECT d, ctid FROM tasks.task_dependencies d
            WHERE task_id IN (task.id, story)
                AND (SELECT status FROM tasks_internal.all_tasks() WHERE id = d.depends_on LIMIT 1) <> 'completed'
            LIMIT most) found (edge, place)
        ORDER BY place);
END $$;

-- Recomputes the flag of these tasks and their slices. Returns those it cleared that the caller sees.
--
-- With `only_dependencies`, nothing has changed but what these tasks wait for. An open story that keeps its flag then
-- leaves its slices alone, so a story of many slices doesn't pay for them with each of its prerequisites.
CREATE OR REPLACE FUNCTION tasks_internal.recheck_blocked(ids uuid[], only_dependencies boolean DEFAULT false)
RETURNS uuid[] LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    named_stories uuid[];
    stories uuid[];
    holding_back jsonb := '{}';
    unblocked uuid[];
BEGIN
    -- Lock first, and read afterwards. If two prerequisites finish at once, the second then waits here and sees that
    -- the first is done. Otherwise each would think the other open, and the task would stay blocked.
    SELECT array_agg(id) FILTER (WHERE kind = 'story'), array_agg(DISTINCT parent_id) FILTER (WHERE kind = 'slice')
    INTO named_stories, stories
    FROM (SELECT id, kind, parent_id FROM tasks.tasks WHERE id = ANY (ids) ORDER BY id FOR UPDATE) locked;
    IF named_stories IS NOT NULL THEN
        named_stories := ARRAY(
            SELECT id FROM tasks.tasks WHERE id = ANY (named_stories) AND (NOT only_dependencies
                OR finished_at IS NOT NULL OR blocked <> tasks_internal.must_wait(id, NULL)));
        ids := ids || ARRAY(SELECT id FROM tasks.tasks WHERE parent_id = ANY (named_stories) ORDER BY id FOR UPDATE);
        stories := stories || named_stories;
    END IF;
    IF stories IS NOT NULL THEN
        -- Asked once for each story, not for each of its slices.
        holding_back := tasks_internal.places_of(
            ARRAY(SELECT id::text FROM unnest(stories) id WHERE tasks_internal.must_wait(NULL, id)));
    END IF;
    WITH changed AS (
        UPDATE tasks.tasks SET blocked = NOT blocked
        WHERE id = ANY (ids) AND finished_at IS NULL
            AND blocked <> CASE WHEN holding_back ? parent_id::text THEN true ELSE tasks_internal.must_wait(id, NULL) END
        RETURNING id, blocked, viewers, created_at)
    SELECT ARRAY(
        SELECT id FROM changed
        WHERE NOT blocked AND tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names()))
        ORDER BY created_at)
    INTO unblocked;
    PERFORM tasks_internal.wake_waiters();
    RETURN unblocked;
END $$;

-- Rechecks the tasks that wait for the `changed` ones. A claim condition may name any status, but a dependency cares
-- only whether its task became, or stopped being, completed.
CREATE OR REPLACE FUNCTION tasks_internal.recheck_dependants(changed uuid[], completion_changed boolean) RETURNS uuid[]
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    dependants constant uuid[] := ARRAY(
        SELECT task_id FROM tasks.task_dependencies WHERE completion_changed AND depends_on = ANY (changed)
        UNION ALL
        SELECT watcher FROM tasks_internal.watches WHERE watched = ANY (changed));
BEGIN
    RETURN CASE WHEN dependants = '{}' THEN dependants
        ELSE tasks_internal.recheck_blocked(dependants, only_dependencies => true) END;
END $$;

-- Rechecks a task that was reopened, or that has something new to wait for. Another transaction may be completing one
-- of its prerequisites right now, without knowing of this task. So it locks the prerequisites first, which waits for
-- that transaction, and looks afterwards.
CREATE OR REPLACE FUNCTION tasks_internal.recheck_prerequisites(task uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM tasks_internal.lock_task(id) FROM (
        SELECT depends_on FROM tasks.task_dependencies
        WHERE task_id IN (task, (SELECT parent_id FROM tasks.tasks WHERE id = task))
        UNION
        SELECT watched FROM tasks_internal.watches WHERE watcher = task
        ORDER BY 1) awaited (id);
    PERFORM tasks_internal.recheck_blocked(ARRAY[task]);
END $$;

-- The caller holds the graph's lock and the task's. Returns whether anything was added.
CREATE OR REPLACE FUNCTION tasks_internal.add_dependencies(
    request tasks_internal.request, task tasks.tasks, wanted text[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    reference text;
    prerequisite uuid;
    added uuid[] := '{}';
BEGIN
    PERFORM tasks_internal.require_editor(request, task, 'add dependencies to');
    FOREACH reference IN ARRAY wanted LOOP
        prerequisite := (tasks_internal.find_task(reference)).id;
        IF prerequisite = task.id THEN
            PERFORM tasks_internal.refuse('conflict', 'that would make a cycle: a task can''t depend on itself',
                hint => 'Name another task.');
        END IF;
        INSERT INTO tasks.task_dependencies VALUES (task.id, prerequisite) ON CONFLICT DO NOTHING;
        IF FOUND THEN
            added := array_append(added, prerequisite);
            PERFORM tasks.task_log_event(request, task.id, 'dependency_added',
                changes => jsonb_build_object('depends_on', jsonb_build_object('old', NULL, 'new', prerequisite)));
        END IF;
    END LOOP;
    IF added <> '{}' THEN
        PERFORM tasks_internal.check_no_cycle(task.id, added);
        -- As in `recheck_prerequisites`, but whoever completes one of the earlier ones already knows of this task.
        PERFORM tasks_internal.lock_task(id) FROM (SELECT unnest(added) ORDER BY 1) awaited (id);
        PERFORM tasks_internal.recheck_blocked(ARRAY[task.id], only_dependencies => true);
    END IF;
    RETURN added <> '{}';
END $$;

-- The same for a plan's new task. `prerequisites` is a list of whole ids. The plan has locked those tasks, and looks
-- for cycles itself, once for all of its tasks.
CREATE OR REPLACE FUNCTION tasks_internal.add_planned_dependencies(
    request tasks_internal.request, task uuid, prerequisites jsonb
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH added AS (
        INSERT INTO tasks.task_dependencies SELECT task, id::uuid FROM jsonb_array_elements_text(prerequisites) id
        ON CONFLICT DO NOTHING RETURNING depends_on)
    INSERT INTO tasks.task_events (task_id, kind, actor, session, changes, reason, no_notify, created_at)
    SELECT task, 'dependency_added', request.profile, request.session,
        jsonb_build_object('depends_on', jsonb_build_object('old', NULL, 'new', depends_on)),
        request.reason, request.no_notify, tasks_internal.now()
    FROM added;
    PERFORM tasks_internal.recheck_blocked(ARRAY[task]);
END $$;

-- Makes the task `id` wait until the task `on` is completed. With a `type`, it adds a link that never blocks instead.
CREATE OR REPLACE FUNCTION tasks.dependency_add(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,on,type,session}');
    link_type constant text := tasks_internal.link_type_arg(args);
BEGIN
    PERFORM tasks_internal.lock_named('dependencies');
    IF link_type IS NOT NULL THEN
        RETURN tasks_internal.add_link(request, tasks_internal.find_task(args ->> 'id'),
            (tasks_internal.find_task(args ->> 'on')).id, link_type);
    END IF;
    RETURN tasks_internal.update_task(request, (tasks_internal.find_task(args ->> 'id')).id,
        jsonb_build_object('depends_on', (tasks_internal.find_task(args ->> 'on')).id));
END $$;

-- Stops the task `id` from waiting for the task `on`. With a `type`, or if it doesn't wait, it removes their link.
CREATE OR REPLACE FUNCTION tasks.dependency_remove(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,on,type,session}');
    link_type constant text := tasks_internal.link_type_arg(args);
    task constant tasks.tasks := tasks_internal.lock_task((tasks_internal.find_task(args ->> 'id')).id);
    bounds constant record := tasks_internal.id_range(args ->> 'on');
    -- Looked up among the task's own links, because the prerequisite may be hidden by now.
    links constant uuid[] := ARRAY(
        SELECT depends_on FROM tasks.task_dependencies
        WHERE task_id = task.id AND depends_on BETWEEN bounds.low AND bounds.high);
    unblocked uuid[];
BEGIN
    PERFORM tasks_internal.require_editor(request, task, 'remove dependencies from');
    IF link_type IS NOT NULL OR (links = '{}' AND args ->> 'type' IS NULL) THEN
        IF tasks_internal.remove_links(request, task.id, args ->> 'on', link_type) THEN
            RETURN tasks_internal.write_result(task, changed => true);
        ELSIF link_type IS NOT NULL THEN
            PERFORM tasks_internal.refuse('not_found',
                format('task %s has no "%s" link to %s', tasks_internal.short_id(task.id), link_type,
                    btrim(args ->> 'on')),
                hint => format('`task-db show %s` lists its links.', tasks_internal.short_id(task.id)));
        END IF;
    END IF;
    IF cardinality(links) <> 1 THEN
        PERFORM tasks_internal.refuse(CASE links WHEN '{}' THEN 'not_found' ELSE 'conflict' END,
            format('task %s has %s dependencies that start with %s',
                tasks_internal.short_id(task.id), cardinality(links), btrim(args ->> 'on')),
            hint => format('`task-db show %s` lists its dependencies.', tasks_internal.short_id(task.id)));
    END IF;
    DELETE FROM tasks.task_dependencies WHERE task_id = task.id AND depends_on = links[1];
    PERFORM tasks.task_log_event(request, task.id, 'dependency_removed',
        changes => jsonb_build_object('depends_on', jsonb_build_object('old', links[1], 'new', NULL)));
    unblocked := tasks_internal.recheck_blocked(ARRAY[task.id], only_dependencies => true);
    RETURN tasks_internal.write_result(tasks_internal.lock_task(task.id), changed => true, unblocked => unblocked);
END $$;
