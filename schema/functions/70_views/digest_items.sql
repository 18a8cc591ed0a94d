-- The entries of the digest's lists, each with the command that deals with it.

-- `words` are an agent's or a check's.
CREATE OR REPLACE FUNCTION tasks_internal.digest_item(task tasks.tasks, moment timestamptz, words text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN jsonb_build_object('id', task.id, 'content', tasks_internal.clip(task.content, 200), 'status', task.status,
        'untrusted', tasks_internal.is_untrusted(task.source), 'repo', task.repo, 'repo_path', task.repo_path,
        'at', moment,
        'words', tasks_internal.both_ends(words, 2000),
        'usage', tasks_internal.usage_of(task));
END $$;

-- The person at the terminal usually has an agent's name. So a command names the profile that it needs, unless the
-- reader's own will do. The owner is always named, since that was most likely said for this one command.
CREATE OR REPLACE FUNCTION tasks_internal.command_for(reader text, runner text, command text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN runner = 'owner' OR runner <> reader THEN 'AGENT_NAME=' || runner || ' ' ELSE '' END || command
$$;

-- The open tasks that can't start before this one is completed, however indirectly. It counts up to 100, and names 5.
CREATE OR REPLACE FUNCTION tasks_internal.waiting_behind(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    behind constant uuid[] := ARRAY(
        WITH RECURSIVE held_up (id, parent_id, kind) AS (
            SELECT task.id, task.parent_id, task.kind
            UNION
            SELECT next.* FROM held_up, LATERAL (
                SELECT task_id FROM tasks.task_dependencies WHERE depends_on IN (held_up.id, held_up.parent_id)
                OFFSET 0) d, LATERAL (
                SELECT id, parent_id, kind FROM tasks.tasks WHERE id = d.task_id AND finished_at IS NULL
                UNION ALL
                SELECT id, parent_id, kind FROM tasks.tasks WHERE parent_id = d.task_id AND finished_at IS NULL
                OFFSET 0) next)
        SELECT id FROM held_up WHERE id <> task.id AND kind IS DISTINCT FROM 'story' LIMIT 101);
BEGIN
    RETURN jsonb_build_object('behind', behind[:5], 'behind_total', least(cardinality(behind), 100),
        'behind_capped', cardinality(behind) > 100);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.completed_item(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    result constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.accepted_attempt);
    landing constant tasks.task_landings := tasks_internal.landing_of(task.id);
    checks bigint := 0;
    completer text := result.profile;
BEGIN
    IF landing.task_id IS NOT NULL THEN
        checks := (SELECT count(DISTINCT command) FROM tasks.task_evidence WHERE task_id = task.id AND exit_code = 0);
    END IF;
    IF completer IS NULL THEN
        completer := (SELECT actor FROM tasks.task_events
            WHERE task_id = task.id AND to_status = 'completed' ORDER BY id DESC LIMIT 1);
    END IF;
    RETURN tasks_internal.digest_item(task, task.finished_at, result.summary) || jsonb_build_object(
        'checked', task.checked IS NOT NULL, 'landed', tasks_internal.landed_json(landing),
        'branch', coalesce(landing.landed_branch,
            CASE WHEN task.attempt IS NOT NULL THEN tasks_internal.latest_branch(task.id) END),
        'commit', coalesce(landing.landed_commit, CASE WHEN task.checked IS NOT NULL THEN landing.work_commit END),
        'checks', checks, 'accepted', task.is_order, 'by', completer);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.failed_item(request tasks_internal.request, task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    latest constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
    why constant text := (
        SELECT reason FROM tasks.task_events WHERE task_id = task.id AND to_status = task.status ORDER BY id DESC LIMIT 1);
BEGIN
    RETURN tasks_internal.digest_item(task, task.finished_at, coalesce(why, latest.reason))
        || tasks_internal.waiting_behind(task) || jsonb_build_object(
        'revision', tasks_internal.revision_of(task), 'code', latest.error_code,
        'branch', tasks_internal.latest_branch(task.id), 'archived', task.archived_at IS NOT NULL,
        -- An order that has ended is never reopened.
        'command', tasks_internal.command_for(request.profile,
            CASE WHEN task.is_order OR tasks_internal.may_edit(request, task) THEN request.profile ELSE 'owner' END,
            CASE WHEN task.is_order THEN 'task-db order ' ELSE 'task-db retry ' END || tasks_internal.short_id(task.id)));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.waiting_item(request tasks_internal.request, task tasks.tasks, need text)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
    landing constant tasks.task_landings := tasks_internal.landing_of(task.id);
    latest constant tasks.task_attempts := tasks_internal.attempt_of(task.id, task.attempt);
    asked tasks.task_questions;
    runner text := 'owner';
    words text;
    command text;
BEGIN
    CASE need
    WHEN 'answer' THEN
        SELECT * INTO asked FROM tasks.task_questions WHERE task_id = task.id AND answered_at IS NULL;
        need := CASE asked.kind WHEN 'approval' THEN 'approval' ELSE need END;
        words := asked.question;
        command := format('task-db answer %s %s', short,
            CASE asked.options WHEN '{}' THEN '"YOUR ANSWER"' ELSE '--option 1' END);
    WHEN 'verdict' THEN
        runner := CASE WHEN coalesce(task.reviewer, task.created_by) = request.profile THEN request.profile ELSE runner END;
        words := coalesce(latest.summary, latest.reason);
        command := format('task-db verdict %s %s', short,
            CASE latest.status WHEN 'completed' THEN '--accept' ELSE '--reject --retry' END);
    WHEN 'landing' THEN
        runner := latest.profile;
        words := CASE WHEN latest.error_code <> 'needs_approval' THEN latest.reason END;
        -- A fleet task's copy has lost its paths, and would not run.
        command := CASE WHEN task.scope <> 'fleet' THEN landing.command END;
    WHEN 'release' THEN
        runner := CASE WHEN tasks_internal.may_edit(request, task) THEN request.profile ELSE runner END;
        command := 'task-db retry ' || short;
    END CASE;
    RETURN tasks_internal.digest_item(task, coalesce(asked.asked_at, task.updated_at), words)
        || tasks_internal.waiting_behind(task) || jsonb_build_object(
        'revision', tasks_internal.revision_of(task), 'question', asked.id,
        'needs', need, 'options', coalesce(asked.options, '{}'), 'branch', tasks_internal.latest_branch(task.id),
        'approved', coalesce(landing.approved_commit = landing.work_commit, false),
        'command', tasks_internal.command_for(request.profile, runner, command));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.running_item(task tasks.tasks, slots jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN tasks_internal.digest_item(task, task.started_at, (tasks_internal.attempt_of(task.id, task.attempt)).progress_message)
        || jsonb_build_object('by', task.holder, 'stale', task.stale, 'stage', slots ->> concat(task.id, ' ', task.attempt));
END $$;

-- Whoever sees a held fact may let it go.
CREATE OR REPLACE FUNCTION tasks_internal.held_fact_item(reader text, fact tasks.facts) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.fact_json(fact) || jsonb_build_object(
        'command', tasks_internal.command_for(reader, reader, 'task-db retry ' || short),
        'forget_command', tasks_internal.command_for(reader, reader, 'task-db remember --forget ' || short))
    FROM tasks_internal.short_id(fact.id) short
$$;
