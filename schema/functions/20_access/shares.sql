-- Whose a repository's new tasks are. A *share* says that they are a team's. 80_admin/sharing.sql makes and ends one.
--
-- An agent's share covers only the tasks that this agent adds, because nobody may give away another's. The owner, who
-- sees everything anyway, shares for every member of the team.

-- The team that gets the caller's new tasks in `here`, or NULL. The caller's own share goes before the owner's, and one
-- with a path before one with a name alone. If `here` is a name that fits two shared repositories, neither gets them.
CREATE OR REPLACE FUNCTION tasks_internal.shared_team(here text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    me constant text := tasks_internal.name_in_role();
BEGIN
    -- In most stores this is all that adding a task pays.
    IF NOT EXISTS (SELECT FROM tasks_internal.shares WHERE shared_by IN (me, 'owner')) THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT CASE WHEN min(team) = max(team) THEN min(team) END
        FROM tasks_internal.shares, tasks_internal.repo_keys(here) keys, tasks_internal.caller_names() names
        WHERE shared_by IN (me, 'owner') AND tasks_internal.is_in_repo(repo, repo_path, keys) AND '#' || team = ANY (names)
        GROUP BY shared_by = me, (repo_path IS NULL) = (tasks_internal.repo_path(here) IS NULL)
        ORDER BY shared_by = me DESC, (repo_path IS NULL) = (tasks_internal.repo_path(here) IS NULL) DESC LIMIT 1);
END $$;

-- A new task that was given no scope, as the share of `here` makes it. A slice has its story's scope and an order its
-- own terms. A task for an agent outside the team stays personal, or that agent couldn't see it.
CREATE OR REPLACE FUNCTION tasks_internal.as_shared(task tasks.tasks, here text) RETURNS tasks.tasks
LANGUAGE plpgsql STABLE AS $$
DECLARE
    team constant text := CASE WHEN task.parent_id IS NULL AND NOT task.is_order THEN tasks_internal.shared_team(here) END;
BEGIN
    IF team IS NULL THEN
        RETURN task;
    ELSIF tasks_internal.outsider_among(team, task.allowed_profiles || task.assignee) IS NULL THEN
        task.scope := 'team';
        task.team := team;
    END IF;
    RETURN task;
END $$;

-- One of these profiles that would not see the team's tasks, if any. A team of everyone also takes in those to come.
CREATE OR REPLACE FUNCTION tasks_internal.outsider_among(team text, names text[]) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT min(given) FROM unnest(names) given
    WHERE given <> 'owner'
        AND NOT EXISTS (SELECT FROM tasks_internal.team_members m WHERE m.team = outsider_among.team AND profile = given)
        AND NOT EXISTS (SELECT FROM tasks_internal.teams t WHERE t.name = team AND has_everyone
            AND given NOT IN (SELECT name FROM tasks_internal.profiles WHERE removed_at IS NULL))
$$;

-- The teams that `share` made, as viewer names. With `unasked`, only those that the caller has no share with, its own
-- or the owner's: any agent can put it into such a team.
CREATE OR REPLACE FUNCTION tasks_internal.sharing_teams(unasked boolean) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(SELECT '#' || name FROM tasks_internal.teams WHERE made_for IS NOT NULL AND NOT (unasked AND EXISTS (
        SELECT FROM tasks_internal.shares WHERE team = name AND shared_by IN (tasks_internal.name_in_role(), 'owner'))))
$$;
