-- `share --existing`: moving the caller's open tasks into a repository's team, or back out of it.
--
-- A slice has its story's scope, so a story moves with all its slices, the finished and archived ones too, or not at
-- all. This runs past row security, as a slice may be hidden from its story's creator.

-- Why this task keeps itself, and so its story, from moving to `team`. NULL if nothing does.
CREATE OR REPLACE FUNCTION tasks_internal.reason_to_stay(mover text, task tasks.tasks, keys text[], team text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN task.is_order THEN 'an order keeps the scope that it was posted in'
        WHEN task.created_by <> mover AND mover <> 'owner' THEN format('it has a slice that %s added', task.created_by)
        WHEN task.kept_personal THEN CASE task.kind WHEN 'slice' THEN 'it has a slice that was made personal on purpose'
            ELSE 'it was made personal on purpose' END
        WHEN NOT tasks_internal.is_in_repo(task.repo, task.repo_path, keys) THEN 'it has a slice in another repository'
        WHEN task.finished_at IS NOT NULL THEN NULL
        WHEN team IS NULL THEN CASE WHEN task.holder NOT IN (task.created_by, coalesce(task.assignee, ''))
            THEN format('%s is working on it', task.holder) END
        ELSE 'it is for ' || tasks_internal.outsider_among(team, task.allowed_profiles || task.assignee || task.holder)
            || ', who is not in the team' END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.move_to_team(request tasks_internal.request, family tasks.tasks[], new_team text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    new_scope constant text := CASE WHEN new_team IS NULL THEN 'personal' ELSE 'team' END;
    task tasks.tasks;
BEGIN
    request.no_notify := true;
    request.reason := CASE WHEN new_team IS NULL THEN 'no longer shared' ELSE 'shared' END;
    FOREACH task IN ARRAY family LOOP
        PERFORM tasks.task_log_event(request, task.id, 'edited', changes =>
            jsonb_build_object('team', jsonb_build_object('old', task.team, 'new', new_team))
            || CASE WHEN task.scope = new_scope THEN '{}'
                ELSE jsonb_build_object('scope', jsonb_build_object('old', task.scope, 'new', new_scope)) END);
        task.scope := new_scope;
        task.team := new_team;
        IF task.archived_at IS NULL THEN
            UPDATE tasks.tasks SET scope = new_scope, team = new_team, updated_at = tasks_internal.now() WHERE id = task.id;
        ELSE
            -- No trigger derives the archive's keys.
            UPDATE tasks.task_archive SET scope = new_scope, team = new_team, viewers = tasks_internal.viewers_by_scope(task),
                lane = tasks_internal.lane_of(task, tasks_internal.viewers_by_scope(task))
            WHERE id = task.id;
        END IF;
    END LOOP;
END $$;

-- Moves the tasks that are personal, or in a team that an earlier share made, and that the caller still sees. Returns
-- how many `moved`, and those that were `left`, each with the reason.
CREATE OR REPLACE FUNCTION tasks_internal.move_open_tasks(request tasks_internal.request, keys text[], new_team text)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
    earlier_teams constant text[] := tasks_internal.sharing_teams(unasked => false);
    heads constant uuid[] := ARRAY(
        SELECT DISTINCT coalesce(parent_id, id) FROM tasks.tasks
        WHERE viewers = ANY (groups) AND status = ANY (tasks_internal.open_statuses()) AND created_by = request.profile
            AND tasks_internal.is_in_repo(repo, repo_path, keys) AND team IS DISTINCT FROM new_team
            AND (scope = 'personal' OR '#' || team = ANY (earlier_teams)));
    head tasks.tasks;
    family tasks.tasks[];
    reason text;
    moved integer := 0;
    left_behind jsonb[] := '{}';
BEGIN
    PERFORM FROM tasks.tasks WHERE id = ANY (heads || ARRAY(SELECT id FROM tasks.tasks WHERE parent_id = ANY (heads)))
    ORDER BY id FOR UPDATE;
    FOR head IN
        SELECT * FROM tasks.tasks WHERE id = ANY (heads) AND parent_id IS NULL AND team IS DISTINCT FROM new_team
            AND (scope = 'personal' OR '#' || team = ANY (earlier_teams))
        ORDER BY arrival
    LOOP
        family := head || CASE head.kind WHEN 'story'
            THEN ARRAY(SELECT t FROM tasks_internal.all_tasks() t WHERE parent_id = head.id) END;
        reason := CASE
            WHEN head.created_by <> request.profile THEN format('it is %s''s story', head.created_by)
            WHEN tasks_internal.is_in_repo(head.repo, head.repo_path, keys) IS NOT TRUE
                THEN 'the story is not in this repository'
            ELSE (SELECT min(tasks_internal.reason_to_stay(request.profile, t, keys, new_team)) FROM unnest(family) t) END;
        IF reason IS NULL THEN
            PERFORM tasks_internal.move_to_team(request, family, new_team);
            moved := moved + cardinality(family);
        ELSE
            left_behind := array_append(left_behind, jsonb_build_object('id', head.id, 'reason', reason));
        END IF;
    END LOOP;
    PERFORM tasks_internal.wake_waiters();
    RETURN jsonb_build_object('moved', moved, 'left', left_behind);
END $$;
