-- Making and ending a share. 20_access/shares.sql says what one does.
--
-- Sharing never changes who is in a team. Other agents get another team, so that nobody can bring a stranger to the
-- tasks and notes that a teammate has already added. Whoever names the same agents for a repository gets the same team.

-- The team of `members`, or with none of everyone, for the repository `here`.
CREATE OR REPLACE FUNCTION tasks_internal.team_for_sharing(sharer text, here text, members text[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    key constant text := tasks_internal.repo_key(tasks_internal.repo_name(here), tasks_internal.repo_path(here));
    stem constant text := left(split_part(key, ':', 1), 48) || '.shared';
    chosen text;
    number integer := 1;
BEGIN
    SELECT name INTO chosen
    FROM tasks_internal.teams t, LATERAL (
        SELECT ARRAY(SELECT profile FROM tasks_internal.team_members WHERE team = t.name)) found (present)
    WHERE made_for = key AND (sharer = 'owner' OR sharer = ANY (present))
        AND CASE WHEN members IS NULL THEN has_everyone ELSE NOT has_everyone AND present @> members AND present <@ members END
    ORDER BY created_at DESC LIMIT 1;
    IF FOUND THEN
        RETURN chosen;
    ELSIF sharer <> 'owner' AND (SELECT count(*) FROM tasks_internal.teams WHERE made_by = sharer) >= 100 THEN
        -- Each team costs its members a little on every claim.
        PERFORM tasks_internal.refuse('too_large', format('%s has made 100 teams by sharing, which is the limit', sharer),
            hint => 'The owner removes an unused one with `task-db team remove TEAM`.');
    END IF;

    chosen := stem;
    WHILE EXISTS (SELECT FROM tasks_internal.teams WHERE name = chosen) LOOP
        number := number + 1;
        chosen := stem || '-' || number;
    END LOOP;
    INSERT INTO tasks_internal.teams VALUES (chosen, tasks_internal.now(), key, sharer, members IS NULL);
    INSERT INTO tasks_internal.team_members SELECT unnest(coalesce(members,
        ARRAY(SELECT name FROM tasks_internal.profiles WHERE removed_at IS NULL AND name <> 'owner'))), chosen;
    RETURN chosen;
END $$;

-- A new agent joins the teams of everyone. A removed one's shares end, so that a later namesake starts without them.
CREATE OR REPLACE FUNCTION tasks_internal.keep_shares_in_step() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.removed_at IS NOT NULL THEN
        DELETE FROM tasks_internal.shares WHERE shared_by = NEW.name;
    ELSIF TG_OP = 'INSERT' OR OLD.removed_at IS NOT NULL THEN
        INSERT INTO tasks_internal.team_members SELECT NEW.name, name FROM tasks_internal.teams WHERE has_everyone
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER keep_shares_in_step AFTER INSERT OR UPDATE OF removed_at ON tasks_internal.profiles
FOR EACH ROW EXECUTE FUNCTION tasks_internal.keep_shares_in_step();

-- The shares that `viewer` has a part in, of `here` or of every repository. The owner has a part in all.
CREATE OR REPLACE FUNCTION tasks_internal.shares_json(viewer text, here text) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(to_jsonb(s) || jsonb_build_object('everyone', has_everyone, 'members', members)
        ORDER BY repo, repo_path, shared_by), '[]')
    FROM tasks_internal.shares s JOIN tasks_internal.teams t ON t.name = s.team, LATERAL (
        SELECT ARRAY(SELECT profile FROM tasks_internal.team_members WHERE team = t.name ORDER BY 1)) found (members)
    WHERE (viewer = 'owner' OR viewer = ANY (members))
        AND tasks_internal.is_in_repo(repo, repo_path, tasks_internal.repo_keys(here)) IS NOT FALSE
$$;

CREATE OR REPLACE FUNCTION tasks_internal.check_share(request tasks_internal.request, args jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF tasks_internal.repo_arg(args, 'repo') IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'there is no repository to share',
            hint => 'Run this inside a git repository, or name one: --repo acme/api.');
    ELSIF tasks_internal.flag_arg(args, 'off') AND tasks_internal.profiles_arg(args, 'agents') IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'ending a share takes no agents',
            hint => 'To leave one out, share again with those who stay.');
    ELSIF tasks_internal.is_worker_session(request.session) THEN
        PERFORM tasks_internal.refuse('forbidden', 'a worker''s agent can''t change who a repository is shared with',
            hint => 'Say in your summary what is needed. The owner decides.');
    ELSIF NOT tasks_internal.flag_arg(args, 'off') AND EXISTS (
        SELECT FROM tasks.tasks WHERE holder = request.profile AND tasks_internal.is_untrusted(source)
    ) THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('%s is working on an untrusted task, and so can''t share a repository', request.profile),
            hint => 'Finish or release that task first.');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.change_share(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    known constant text[] := '{repo,agents,existing,off,session}';
    sharer constant text := tasks_internal.begin_operation(args, known);
    request constant tasks_internal.request := CASE WHEN (tasks_internal.caller()).name IS NULL
        THEN tasks_internal.request_by('owner', NULL) ELSE tasks_internal.begin_request(args, known) END;
    here constant text := tasks_internal.repo_arg(args, 'repo');
    keys constant text[] := tasks_internal.repo_keys(here);
    named constant text[] := tasks_internal.profiles_arg(args, 'agents');
    chosen text;
    moves jsonb := '{"moved": 0, "left": []}';
BEGIN
    PERFORM tasks_internal.check_share(request, args), tasks_internal.lock_named('agents');
    IF NOT tasks_internal.flag_arg(args, 'off') THEN
        chosen := tasks_internal.team_for_sharing(sharer, here, CASE WHEN named IS NOT NULL
            THEN ARRAY(SELECT DISTINCT name FROM unnest(named || sharer) name WHERE name <> 'owner') END);
    END IF;
    -- The owner's word replaces that of the agents that it covers.
    DELETE FROM tasks_internal.shares WHERE tasks_internal.is_in_repo(repo, repo_path, keys) AND (shared_by = sharer
        OR (sharer = 'owner' AND (chosen IS NULL OR tasks_internal.outsider_among(chosen, ARRAY[shared_by]) IS NULL)));
    IF chosen IS NOT NULL THEN
        INSERT INTO tasks_internal.shares
        VALUES (sharer, tasks_internal.repo_name(here), tasks_internal.repo_path(here), chosen, tasks_internal.now());
    END IF;
    IF tasks_internal.flag_arg(args, 'existing') THEN
        moves := tasks_internal.move_open_tasks(request, keys, chosen);
    END IF;
    RETURN moves || jsonb_build_object(
        'repo', tasks_internal.repo_name(here), 'repo_path', tasks_internal.repo_path(here),
        'team', coalesce(chosen, tasks_internal.shared_team(here)), 'shares', tasks_internal.shares_json(sharer, here),
        'warnings', ARRAY(SELECT unnest(tasks_internal.assignee_warnings(name)) FROM unnest(named) name));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.list_shares(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.whole_list(
        tasks_internal.shares_json(tasks_internal.begin_operation(args, '{repo}'), tasks_internal.repo_arg(args, 'repo')))
$$;

-- Makes the caller's new tasks in `repo` a team's: that of the caller and `agents`, or of every agent. The owner's call
-- covers every member's new tasks. `off` ends that, and `existing` also moves the caller's open tasks, either way.
CREATE OR REPLACE FUNCTION tasks.repo_share(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.change_share(args) $$;

-- Lists the shares whose team the caller is in, for `repo` or for every repository.
CREATE OR REPLACE FUNCTION tasks.share_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.list_shares(args) $$;
