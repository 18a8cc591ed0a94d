-- Adding a fact, letting a held one go, and forgetting one.
--
-- Every later agent reads a fact and tends to believe it. So nobody writes one under an outsider's influence, and what
-- an agent adds during a checked run is *held*: it is in no brief or prompt until `retry` lets it go.

-- The task for which a worker started the caller. All NULL if none did.
CREATE OR REPLACE FUNCTION tasks_internal.task_of_run(request tasks_internal.request) RETURNS tasks.tasks
LANGUAGE plpgsql STABLE AS $$
DECLARE
    since constant timestamptz := tasks_internal.now() - interval '1 day';
    among uuid[];
    wanted uuid;
BEGIN
    IF tasks_internal.is_worker_session(request.session) THEN
        among := tasks_internal.tasks_to_read_since(since);
        wanted := coalesce(
            (SELECT id FROM tasks.tasks WHERE holder = request.profile AND session = request.session LIMIT 1),
            -- An agent may go on after it has handed its task in, or lost it.
            (SELECT task_id FROM tasks_internal.endings_since(since, among) e
                WHERE from_status = 'in_progress' AND EXISTS (
                    SELECT FROM tasks.task_attempts
                    WHERE task_id = e.task_id AND profile = request.profile AND session = request.session OFFSET 0)
                ORDER BY created_at DESC LIMIT 1));
    END IF;
    RETURN (SELECT t FROM tasks_internal.all_tasks() t WHERE id = wanted);
END $$;

-- This binds the whole profile, because a caller chooses its own session. A slice's prompt quotes its story.
CREATE OR REPLACE FUNCTION tasks_internal.require_no_untrusted_work(request tasks_internal.request, run tasks.tasks)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    tainted constant uuid := (
        SELECT id FROM (
            SELECT id, source, parent_id FROM tasks.tasks WHERE holder = request.profile
            UNION ALL
            SELECT run.id, run.source, run.parent_id) work
        WHERE tasks_internal.is_untrusted(source) OR tasks_internal.task_reference(parent_id) -> 'untrusted' = 'true'
        LIMIT 1);
BEGIN
    IF tainted IS NOT NULL THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('%s is working on the untrusted task %s, and so can''t change what is remembered',
                request.profile, tasks_internal.short_id(tainted)),
            hint => 'Put it in a note on that task. The owner can remember it from there.');
    END IF;
END $$;

-- One line of visible characters, so that it can't pass for a heading, move a cursor or hide words from its reader.
CREATE OR REPLACE FUNCTION tasks_internal.fact_text_arg(args jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    words constant text := btrim(regexp_replace(tasks_internal.required_text_arg(args, 'text', 100000),
        '[ \t-\r\u0085\u00a0\u200b\u2028\u2029\u3000\ufeff]+', ' ', 'g'));
    unseen constant text :=
        substring(words FROM '[\u0001-\u001f\u007f-\u009f\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]');
BEGIN
    IF unseen IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid',
            format('a fact can''t hold a control character (code %s)', ascii(unseen)),
            hint => 'Write it as plain text, without colours or invisible characters.');
    ELSIF length(words) > 500 THEN
        PERFORM tasks_internal.refuse('too_large', format('this fact has %s characters; the limit is 500', length(words)),
            hint => 'Split it up, or put it in a file of the repository and remember where.');
    END IF;
    RETURN tasks_internal.required_text_arg(jsonb_build_object('text', words), 'text', 500);
END $$;

-- The owner's fact is for every agent, and an agent's for itself or the team that it shares with.
-- What a worker's agent learns from a task is for those
-- who see that task, as a note would be. Strangers meet in an order or a fleet task, so there it stays its own.
CREATE OR REPLACE FUNCTION tasks_internal.viewers_of_fact(request tasks_internal.request, run tasks.tasks, here text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN tasks_internal.is_worker_session(request.session)
            THEN CASE WHEN NOT run.is_order AND run.scope <> 'fleet' THEN run.viewers ELSE request.profile END
        WHEN request.profile = 'owner' THEN '*'
        ELSE coalesce('#' || tasks_internal.shared_team(here), request.profile) END
$$;

-- The limits are each author's own, so that nobody can use up another's, or count hidden facts by them.
CREATE OR REPLACE FUNCTION tasks_internal.require_room_for(fact tasks.facts) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) FROM tasks_internal.facts_about(tasks_internal.repo_spelling(fact.repo, fact.repo_path))
        WHERE author = fact.author) >= 200
    THEN
        PERFORM tasks_internal.refuse('too_large', format('%s has 200 facts here, which is the limit', fact.author),
            hint => 'Find one with `task-db remember --list`, and drop it with `task-db remember --forget ID`.');
    ELSIF (SELECT count(*) FROM tasks_internal.visible_facts() WHERE task_id = fact.task_id AND author = fact.author) >= 10
    THEN
        PERFORM tasks_internal.refuse('too_large',
            format('task %s has added 10 facts, which is the limit', tasks_internal.short_id(fact.task_id)),
            hint => 'Put the rest in your summary.');
    END IF;
END $$;

-- Remembers a short fact about `repo`. The same fact again adds nothing, and returns the first with `existed`.
CREATE OR REPLACE FUNCTION tasks.fact_add(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{text,repo,session}');
    run constant tasks.tasks := tasks_internal.task_of_run(request);
    here constant text :=
        coalesce(tasks_internal.repo_arg(args, 'repo'), tasks_internal.repo_spelling(run.repo, run.repo_path));
    fact tasks.facts;
    earlier tasks.facts;
BEGIN
    PERFORM tasks_internal.require_no_untrusted_work(request, run);
    fact.id := gen_random_uuid();
    fact.text := tasks_internal.fact_text_arg(args);
    fact.repo := tasks_internal.repo_name(here);
    fact.author := request.profile;
    fact.viewers := tasks_internal.viewers_of_fact(request, run, here);
    fact.repo_path := CASE fact.viewers WHEN '*' THEN tasks_internal.veiled_path(fact.repo, tasks_internal.repo_path(here))
        ELSE tasks_internal.repo_path(here) END;
    fact.task_id := run.id;
    -- A run whose task can no longer be found may have been a checked one.
    fact.held := tasks_internal.is_worker_session(request.session)
        AND (run.id IS NULL OR (tasks_internal.landing_of(run.id)).task_id IS NOT NULL);
    fact.created_at := tasks_internal.now();

    PERFORM tasks_internal.lock_named('facts');
    SELECT * INTO earlier FROM tasks_internal.facts_about(here)
    WHERE tasks_internal.fact_key(text) = tasks_internal.fact_key(fact.text) AND viewers IN (fact.viewers, '*')
    ORDER BY held LIMIT 1;
    IF earlier.id IS NULL THEN
        PERFORM tasks_internal.require_room_for(fact);
        INSERT INTO tasks.facts SELECT (fact).*;
    ELSIF earlier.held AND NOT tasks_internal.is_worker_session(request.session) THEN
        -- Whoever says a held fact again vouches for it.
        UPDATE tasks.facts SET held = false WHERE id = earlier.id RETURNING * INTO fact;
    ELSE
        fact := earlier;
    END IF;
    RETURN tasks_internal.fact_json(fact) || jsonb_build_object('existed', earlier.id IS NOT NULL, 'warnings', ARRAY(
        SELECT 'This fact is about no repository, so no brief or prompt inside one has it. Name one with --repo.'
        WHERE fact.repo IS NULL));
END $$;

-- The ids of the facts that start with a prefix.
CREATE OR REPLACE FUNCTION tasks_internal.facts_with_prefix(reference text) RETURNS uuid[]
LANGUAGE plpgsql AS $$
DECLARE
    bounds record;
BEGIN
    IF replace(btrim(reference), '-', '') ~* '^[0-9a-f]{4,32}$' THEN
        bounds := tasks_internal.id_range(reference);
        RETURN ARRAY(SELECT id FROM tasks.facts WHERE id BETWEEN bounds.low AND bounds.high ORDER BY id LIMIT 3);
    END IF;
    RETURN '{}';
END $$;

-- Finds a fact that the caller may forget or let go: any that it sees, except that the owner's are the owner's to
-- change, and a worker's agent can only take back what its own task added.
CREATE OR REPLACE FUNCTION tasks_internal.fact_to_change(request tasks_internal.request, reference text)
RETURNS tasks.facts LANGUAGE plpgsql AS $$
DECLARE
    run constant tasks.tasks := tasks_internal.task_of_run(request);
    ids uuid[];
    fact tasks.facts;
BEGIN
    PERFORM tasks_internal.require_no_untrusted_work(request, run), tasks_internal.lock_named('facts');
    ids := tasks_internal.facts_with_prefix(reference);
    SELECT * INTO fact FROM tasks.facts WHERE id = ids[1];
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('not_found', format('no fact has the id %s', tasks_internal.quoted(reference)),
            hint => '`task-db remember --list` shows the ids. Give at least four characters of one.');
    ELSIF cardinality(ids) > 1 THEN
        PERFORM tasks_internal.refuse('conflict', format('several facts have an id that starts with %s', btrim(reference)),
            hint => format('Give more of the id: %s.', array_to_string(ids, ', ')));
    ELSIF tasks_internal.is_worker_session(request.session) AND (fact.task_id = run.id) IS NOT TRUE THEN
        PERFORM tasks_internal.refuse('forbidden', 'a worker''s agent can only change the facts that its own task added',
            hint => 'Say in your summary what is wrong with it. The owner decides.');
    ELSIF fact.viewers = '*' AND request.profile <> 'owner' THEN
        PERFORM tasks_internal.refuse('forbidden', format('fact %s is the owner''s', tasks_internal.short_id(fact.id)),
            hint => format('The owner drops it with `AGENT_NAME=owner task-db remember --forget %s`.',
                tasks_internal.short_id(fact.id)));
    END IF;
    RETURN fact;
END $$;

-- Those of the ids given to `retry` that name a fact and no task.
CREATE OR REPLACE FUNCTION tasks_internal.fact_references(given text[]) RETURNS text[]
LANGUAGE sql AS $$
    SELECT ARRAY(
        SELECT reference FROM unnest(given) reference
        WHERE CASE WHEN tasks_internal.facts_with_prefix(reference) <> '{}' THEN NOT EXISTS (
            SELECT FROM tasks_internal.id_range(reference) bounds, tasks_internal.all_tasks() t
            WHERE t.id BETWEEN bounds.low AND bounds.high) END)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.let_fact_go(request tasks_internal.request, reference text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    fact tasks.facts := tasks_internal.fact_to_change(request, reference);
BEGIN
    IF tasks_internal.is_worker_session(request.session) THEN
        PERFORM tasks_internal.refuse('forbidden', 'a worker''s agent can''t let a fact go', hint => 'The owner decides.');
    END IF;
    UPDATE tasks.facts SET held = false WHERE id = fact.id RETURNING * INTO fact;
    RETURN tasks_internal.fact_json(fact);
END $$;

-- Deletes a fact, and returns it.
CREATE OR REPLACE FUNCTION tasks.fact_forget(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,session}');
    fact constant tasks.facts := tasks_internal.fact_to_change(request, tasks_internal.required_text_arg(args, 'id', 64));
BEGIN
    DELETE FROM tasks.facts WHERE id = fact.id;
    RETURN tasks_internal.fact_json(fact);
END $$;
