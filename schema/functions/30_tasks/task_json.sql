-- A task, a note and an event as callers see them.

CREATE OR REPLACE FUNCTION tasks_internal.is_untrusted(source text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT source = 'inbox' $$;

CREATE OR REPLACE FUNCTION tasks_internal.due_json(task tasks.tasks) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT CASE WHEN task.due_is_day THEN to_jsonb(task.due::date) ELSE to_jsonb(task.due) END $$;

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
        'project', task.project,
        'repo', task.repo,
        'target', task.target,
        'scope', task.scope,
        'team', task.team,
        'source', task.source,
        'untrusted', tasks_internal.is_untrusted(task.source),
        'kind', task.kind,
        'parent_id', task.parent_id,
        'slices', CASE task.kind WHEN 'story' THEN tasks_internal.count_slices(task.id) END,
        'correlation_id', task.correlation_id,
        'assignee', task.assignee,
        'allowed_profiles', coalesce(task.allowed_profiles, '{}'),
        'tags', task.tags,
        'due', tasks_internal.due_json(task),
        'blocked', task.blocked,
        'stale', task.stale,
        'suspended', tasks_internal.is_suspended(task),
        'terms', CASE WHEN task.is_order THEN tasks_internal.terms_json(task) END,
        'created_by', task.created_by,
        'holder', task.holder,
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
        'archived_at', task.archived_at);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.event_json(event tasks.task_events) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(event) - '{position,no_notify}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.note_json(note tasks.task_notes) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(note) $$;
