-- A task's fields: the one place that names them.
--
-- To add a plain field, give `tasks.tasks` and `tasks.task_archive` its column in a migration, and then add it to the
-- four functions that are numbered here. All else follows: add and update accept it, an "edited" event records its
-- changes, the fleet gate checks its text, a continuation inherits it, and it goes through the archive, export, import
-- and restore. To keep it out of one of those, name it in the exceptions at the end. A NOT NULL column also needs its
-- default in `blank_task`.

-- 1. Its key, which is also the name of its column.
CREATE OR REPLACE FUNCTION tasks_internal.field_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{content,description,priority,project,repo,target,scope,source,kind,parent_id,correlation_id,
        assignee,tags,due,team,allowed_profiles,acceptance,not_before,every}'::text[]
$$;

-- 2. How a caller's value is checked and read. An absent key keeps the value; null or "" clears it, or restores its
-- default.
CREATE OR REPLACE FUNCTION tasks_internal.with_fields(task tasks.tasks, args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
BEGIN
    IF args ? 'content' THEN task.content := tasks_internal.required_text_arg(args, 'content', 4000); END IF;
    IF args ? 'description' THEN task.description := tasks_internal.text_arg(args, 'description', 100000); END IF;
    IF args ? 'priority' THEN task.priority := tasks_internal.parse_priority(nullif(args ->> 'priority', '')); END IF;
    IF args ? 'project' THEN task.project := tasks_internal.name_arg(args, 'project'); END IF;
    IF args ? 'repo' THEN
        task.repo_path := tasks_internal.given_path(task, args);
        task.repo := tasks_internal.repo_name(tasks_internal.repo_arg(args, 'repo'));
    END IF;
    IF args ? 'target' THEN task.target := tasks_internal.name_arg(args, 'target'); END IF;
    IF args ? 'assignee' THEN task.assignee := tasks_internal.profile_arg(args, 'assignee'); END IF;
    IF args ? 'source' THEN task.source := coalesce(lower(tasks_internal.name_arg(args, 'source')), 'manual'); END IF;
    IF args ? 'correlation_id' THEN task.correlation_id := tasks_internal.text_arg(args, 'correlation_id', 200); END IF;
    IF args ? 'allowed_profiles' THEN
        task.allowed_profiles := tasks_internal.profiles_arg(args, 'allowed_profiles');
    END IF;
    IF args ? 'scope' THEN
        task.scope := coalesce(tasks_internal.choice_arg(args, 'scope', '{personal,team,fleet}'), 'personal');
        task.team := CASE task.scope WHEN 'team' THEN task.team END;
    END IF;
    IF args ? 'team' THEN
        task.team := lower(tasks_internal.name_arg(args, 'team'));
        IF NOT args ? 'scope' THEN
            task.scope := CASE WHEN task.team IS NOT NULL THEN 'team' WHEN task.scope = 'team' THEN 'personal'
                ELSE task.scope END;
        END IF;
    END IF;
    IF task.scope = 'fleet' THEN task.repo_path := tasks_internal.veiled_path(task.repo, task.repo_path); END IF;
    IF args ? 'due' THEN
        task.due := tasks_internal.parse_time(tasks_internal.text_arg(args, 'due', 64), 'due');
        task.due_is_day := coalesce(length(args ->> 'due') = length('2027-01-31'), false);
    END IF;
    IF args ? 'not_before' THEN
        task.not_before := tasks_internal.not_before_arg(args);
        task.deferred_until := tasks_internal.if_to_come(task.not_before);
    END IF;
    IF args ? 'every' OR task.every IS NOT NULL THEN task := tasks_internal.with_every(task, args); END IF;
    IF args ? 'acceptance' THEN task.acceptance := tasks_internal.sentences_arg(args, 'acceptance', 50, 1000); END IF;

    IF args ? 'parent_id' THEN
        task.parent_id := CASE WHEN args ->> 'parent_id' <> ''
            THEN (tasks_internal.find_task(args ->> 'parent_id')).id END;
        task.kind := CASE WHEN task.parent_id IS NOT NULL THEN coalesce(task.kind, 'slice')
            ELSE nullif(task.kind, 'slice') END;
    END IF;
    IF args ? 'kind' THEN
        task.kind := coalesce(tasks_internal.choice_arg(args, 'kind', '{story,slice}'),
            CASE WHEN args ->> 'parent_id' <> '' THEN 'slice' END);
    END IF;

    IF args ?| '{tags,add_tags,remove_tags}' THEN
        IF args ? 'tags' THEN task.tags := tasks_internal.names_arg(args, 'tags'); END IF;
        task.tags := ARRAY(
            SELECT tag
            FROM unnest(task.tags || tasks_internal.names_arg(args, 'add_tags')) WITH ORDINALITY given (tag, place)
            WHERE tag <> ALL (tasks_internal.names_arg(args, 'remove_tags'))
            GROUP BY tag ORDER BY min(place));
        IF cardinality(task.tags) > 50 THEN
            PERFORM tasks_internal.refuse('too_large', 'a task has at most 50 tags',
                hint => 'Remove some with --untag.');
        END IF;
    END IF;
    RETURN task;
END $$;

-- 3. Storing an edit. A new task needs no such list, because its row is inserted whole.
CREATE OR REPLACE FUNCTION tasks_internal.store_fields(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tasks.tasks SET
        content = task.content, description = task.description, priority = task.priority, project = task.project,
        repo = task.repo, repo_path = task.repo_path,
        target = task.target, scope = task.scope, source = task.source, kind = task.kind,
        parent_id = task.parent_id, correlation_id = task.correlation_id, assignee = task.assignee,
        tags = task.tags, due = task.due, due_is_day = task.due_is_day, team = task.team,
        allowed_profiles = task.allowed_profiles, acceptance = task.acceptance,
        not_before = task.not_before, deferred_until = task.deferred_until, every = task.every, cadence = task.cadence,
        kept_personal = CASE WHEN scope = task.scope THEN kept_personal WHEN task.scope = 'personal' THEN true END,
        updated_at = tasks_internal.now()
    WHERE id = task.id;
END $$;

-- 4. The task object that callers get. It must give each field in a form that `with_fields` reads back.
-- One call of jsonb_build_object takes at most 50 keys; past that, join a second with ||.
CREATE OR REPLACE FUNCTION tasks_internal.task_json(task tasks.tasks) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN jsonb_build_object(
        'id', task.id,
        'content', task.content,
        'description', task.description,
        'status', task.status,
        'column', tasks_internal.board_column(task.status),
        'priority', task.priority,
        'effective_priority', 3 - task.urgency,
        'project', task.project,
        'repo', task.repo,
        'repo_path', task.repo_path,
        'target', task.target,
        'scope', task.scope,
        'team', task.team,
        'source', task.source,
        'untrusted', tasks_internal.is_untrusted(task.source),
        'kind', task.kind,
        'parent_id', task.parent_id,
        'slices', CASE task.kind WHEN 'story' THEN tasks_internal.count_slices(task.id) END,
        'attention', CASE task.kind WHEN 'story' THEN tasks_internal.attention_of(task) END,
        'correlation_id', task.correlation_id,
        'assignee', task.assignee,
        'allowed_profiles', coalesce(task.allowed_profiles, '{}'),
        'tags', task.tags,
        'due', tasks_internal.due_json(task),
        'acceptance', coalesce(task.acceptance, '{}'),
        'not_before', task.not_before,
        'deferred_until', CASE WHEN task.blocked THEN tasks_internal.waits_until(task) END,
        'held', task.on_hold,
        'blocked', task.blocked,
        'stale', task.stale,
        'checked', task.checked IS NOT NULL,
        'suspended', tasks_internal.is_suspended(task),
        'terms', CASE WHEN task.is_order THEN tasks_internal.hook_terms_json(task) END,
        'created_by', task.created_by,
        'holder', task.holder,
        'holder_session', task.session,
        'type', task.type,
        'type_version', task.type_version,
        'input_cid', task.input_cid,
        'attempt', task.attempt,
        'accepted_attempt', task.accepted_attempt,
        'max_attempts', task.max_attempts,
        'expires_at', task.expires_at,
        'created_at', task.created_at,
        'updated_at', task.updated_at,
        'started_at', task.started_at,
        'finished_at', task.finished_at,
        'archived_at', task.archived_at)
    || jsonb_build_object(
        'every', task.every,
        'series', task.series,
        'next_turn', CASE WHEN task.series IS NOT NULL AND task.every IS NULL THEN tasks_internal.coming_turn(task) END);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.due_json(task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT CASE WHEN task.due_is_day THEN to_jsonb(task.due::date) ELSE to_jsonb(task.due) END $$;

-- A task before any of its caller's values are applied.
CREATE OR REPLACE FUNCTION tasks_internal.blank_task(creator text, source text, OUT task tasks.tasks)
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    task.status := 'pending';
    task.priority := 0;
    task.scope := 'personal';
    task.source := source;
    task.tags := '{}';
    task.due_is_day := false;
    task.blocked := false;
    task.on_hold := false;
    task.stale := false;
    task.is_order := false;
    task.created_by := creator;
END $$;

-- Exceptions: the fields that don't go along with the rest.

CREATE OR REPLACE FUNCTION tasks_internal.fields_except(left_out text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT key FROM unnest(tasks_internal.field_keys()) key WHERE key <> ALL (left_out))
$$;

-- What a continuation takes from the task that it continues.
CREATE OR REPLACE FUNCTION tasks_internal.inherited_fields() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT tasks_internal.fields_except('{content,description,source,kind,parent_id,due,acceptance,not_before,every}')
        || 'repo_path'::text
$$;

-- What an import may set. Its tasks are all personal, and it names a story by the key "parent".
CREATE OR REPLACE FUNCTION tasks_internal.imported_fields() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT tasks_internal.fields_except('{scope,team,parent_id}') || 'repo_path'::text $$;

-- The text that the fleet gate searches for private details under the name "labels". It checks the content and the
-- description under their own names, and the other exceptions hold no free text.
CREATE OR REPLACE FUNCTION tasks_internal.label_text(task tasks.tasks) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    columns constant jsonb := to_jsonb(task);
    labels constant text[] := tasks_internal.fields_except(
        '{content,description,priority,scope,kind,parent_id,due,not_before,every,team,allowed_profiles}');
BEGIN
    RETURN (SELECT string_agg(text #>> '{}', ' ')
        FROM unnest(labels) key, jsonb_path_query(columns -> key, 'strict $.** ? (@.type() == "string")') text);
END $$;
