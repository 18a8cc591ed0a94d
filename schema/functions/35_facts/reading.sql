-- A *fact* is one line about a repository that later sessions should know. It goes into briefs and prompts.
--
-- Like a task it stores its viewers, and row security shows it to those alone. writing.sql chooses them. A fact that was
-- added outside any repository has no `repo`, and is given only to those who are outside one too.

-- The values of `viewers` that the caller sees among the facts, as `visible_viewers` finds them among the tasks.
CREATE OR REPLACE FUNCTION tasks_internal.visible_fact_viewers() RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    names constant text[] := tasks_internal.caller_names();
    latest text := '';
    visible text[] := '{}';
BEGIN
    LOOP
        SELECT viewers INTO latest FROM tasks.facts WHERE viewers > latest ORDER BY viewers LIMIT 1;
        EXIT WHEN latest IS NULL;
        IF tasks_internal.is_visible(latest, names) THEN
            visible := visible || latest;
        END IF;
    END LOOP;
    RETURN visible;
END $$;

-- Row security gives the same facts, but reads the hidden ones too.
CREATE OR REPLACE FUNCTION tasks_internal.visible_facts() RETURNS SETOF tasks.facts
LANGUAGE sql STABLE AS $$
    SELECT f.* FROM unnest(tasks_internal.visible_fact_viewers()) grp (viewers),
        LATERAL (SELECT * FROM tasks.facts WHERE viewers = grp.viewers OFFSET 0) f
$$;

CREATE OR REPLACE FUNCTION tasks_internal.facts_about(here text) RETURNS SETOF tasks.facts
LANGUAGE plpgsql STABLE AS $$
DECLARE
    keys constant text[] := tasks_internal.repo_keys(here);
BEGIN
    RETURN QUERY SELECT * FROM tasks_internal.visible_facts()
        WHERE tasks_internal.is_in_repo(repo, repo_path, keys) OR (repo IS NULL AND here IS NULL);
END $$;

-- Two facts with the same key say the same.
CREATE OR REPLACE FUNCTION tasks_internal.fact_key(words text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT lower(rtrim(words, '.')) $$;

CREATE OR REPLACE FUNCTION tasks_internal.fact_json(fact tasks.facts) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(fact) || jsonb_build_object('viewers', string_to_array(fact.viewers, ' '))
$$;

-- Those of the facts that fit in `budget` characters: the owner's first, then the newest. Each costs its
-- text, its author and 16 characters for an id and punctuation. `total` also counts those that were left out.
-- `team` is that of the task in hand: an agent that does a team's work is told that team's facts.
CREATE OR REPLACE FUNCTION tasks_internal.best_facts(facts tasks.facts[], budget integer, team text DEFAULT NULL)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    fact record;
    items jsonb := '[]';
    total integer := 0;
BEGIN
    -- A new connection would spend more on planning the query below than on running it.
    IF facts = '{}' THEN
        RETURN '{"items": [], "total": 0}';
    END IF;
    FOR fact IN
        SELECT id, text, author, length(text) + length(author) + 16 AS cost FROM (
            SELECT DISTINCT ON (tasks_internal.fact_key(text)) * FROM unnest(facts)
            -- Otherwise anybody could steer an agent by sharing a repository with it. An earlier team's facts still
            -- count while their author is in today's.
            WHERE NOT held AND (author = tasks_internal.name_in_role() OR left(viewers, 1) <> '#' OR viewers = '#' || team
                OR viewers NOT IN (SELECT unnest(tasks_internal.sharing_teams(unasked => true)))
                OR '#' || tasks_internal.shared_team(tasks_internal.repo_spelling(repo, repo_path))
                    = ANY (tasks_internal.teams_of_all(ARRAY[author])))
            ORDER BY tasks_internal.fact_key(text), viewers <> '*', created_at DESC) said_once
        ORDER BY viewers <> '*', created_at DESC, id
    LOOP
        total := total + 1;
        IF fact.cost <= budget THEN
            budget := budget - fact.cost;
            items := items || (to_jsonb(fact) - 'cost');
        END IF;
    END LOOP;
    RETURN jsonb_build_object('items', items, 'total', total);
END $$;

-- For a brief. The owner may list an agent's personal facts, but an agent that runs as the owner is not told them:
-- anybody could otherwise steer the one profile that may do everything.
CREATE OR REPLACE FUNCTION tasks_internal.facts_within(repo text, budget integer) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.best_facts(ARRAY(
        SELECT f FROM tasks_internal.facts_about(facts_within.repo) f
        WHERE starts_with(viewers, '#') OR tasks_internal.is_visible(viewers, ARRAY['*', tasks_internal.name_in_role()])
    ), budget)
$$;

-- The teams, as viewer names, that have every one of these viewers in them. The owner counts as in all.
CREATE OR REPLACE FUNCTION tasks_internal.teams_of_all(viewers text[]) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT ARRAY(
        SELECT '#' || t.name FROM tasks_internal.teams t
        WHERE viewers <@ (ARRAY['owner', '#' || t.name]
            || ARRAY(SELECT profile FROM tasks_internal.team_members WHERE team = t.name)))
$$;

-- For the prompt of a task, whose worker is in the repository `here`. Whoever sees the task reads what its agent says,
-- so they must all see the fact too. The exception is what the worker's own profile wrote for itself, outside any run.
CREATE OR REPLACE FUNCTION tasks_internal.facts_for_prompt(task tasks.tasks, here text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    readers constant text[] := string_to_array(task.viewers, ' ');
    -- The worker's clone may know more of the repository than the task does: its path, or its earlier names.
    about constant text := CASE WHEN task.repo IS NULL
            OR (tasks_internal.is_in_repo(task.repo, task.repo_path, tasks_internal.repo_keys(here))
                AND tasks_internal.repo_path(here) IS NOT NULL)
        THEN here ELSE tasks_internal.repo_spelling(task.repo, task.repo_path) END;
    covering constant text[] := tasks_internal.teams_of_all(readers) || '*'::text;
BEGIN
    RETURN tasks_internal.best_facts(ARRAY(
        SELECT f FROM tasks_internal.facts_about(about) f
        WHERE viewers = ANY (covering) OR readers <@ string_to_array(viewers, ' ')
            OR (viewers = tasks_internal.name_in_role() AND task_id IS NULL)
    ), budget => 4000, team => task.team);
END $$;

-- The facts that have these words by their stems. Finding a fact's stems is slow, so a caller with many facts uses the
-- index of words. Row security can't use it, so this may return hidden facts, which the caller's own query drops.
CREATE OR REPLACE FUNCTION tasks_internal.facts_with_stems(stems tsquery) RETURNS SETOF uuid
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    IF EXISTS (SELECT FROM tasks_internal.visible_facts() OFFSET 200) THEN
        RETURN QUERY SELECT id FROM tasks.facts WHERE to_tsvector('english', text) @@ stems;
    ELSE
        RETURN QUERY SELECT id FROM tasks_internal.visible_facts() WHERE to_tsvector('english', text) @@ stems;
    END IF;
END $$;

-- For search, in every repository.
CREATE OR REPLACE FUNCTION tasks_internal.facts_matching(words text) RETURNS jsonb
LANGUAGE sql STABLE SET client_min_messages = warning AS $$
    SELECT to_jsonb(ARRAY(
        SELECT tasks_internal.fact_json(f) FROM (
            SELECT * FROM tasks_internal.visible_facts()
            WHERE NOT held AND (strpos(lower(text), lower(btrim(words))) > 0
                OR id IN (SELECT * FROM tasks_internal.facts_with_stems(websearch_to_tsquery('english', words))))
            ORDER BY created_at DESC, id LIMIT 10) f))
$$;

-- Lists the facts about `repo`, or without it all that the caller sees. Held ones come first, then the newest.
CREATE OR REPLACE FUNCTION tasks.fact_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{repo,limit,after,all}');
    here constant text := tasks_internal.repo_arg(args, 'repo');
    size constant integer := tasks_internal.page_size(args);
    skipped constant integer := least(coalesce(tasks_internal.number_cursor(args), 0), 1000000000);
    found constant tasks.facts[] := ARRAY(
        SELECT f FROM (
            SELECT * FROM tasks_internal.facts_about(here) WHERE here IS NOT NULL
            UNION ALL
            SELECT * FROM tasks_internal.visible_facts() WHERE here IS NULL) f
        ORDER BY NOT held, created_at DESC, id);
BEGIN
    RETURN tasks_internal.page(
        to_jsonb(ARRAY(SELECT tasks_internal.fact_json(f) FROM unnest(found[skipped + 1:skipped + size]) f)),
        cardinality(found), CASE WHEN cardinality(found) > skipped + size THEN (skipped + size)::text END);
END $$;
