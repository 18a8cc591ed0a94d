-- The statuses, the moves between them, and who may make each move.

-- In the order that listings use.
CREATE OR REPLACE FUNCTION tasks_internal.open_statuses() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT '{in_progress,review,paused,pending}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.end_statuses() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT '{completed,failed,cancelled,expired}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.all_statuses() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT tasks_internal.open_statuses() || tasks_internal.end_statuses() $$;

-- An editor is the creator of a personal task, or an orchestrator for a fleet task. A taker is an
-- editor, the assignee, or anyone if a fleet task has no assignee. The holder is who started it.
CREATE OR REPLACE VIEW tasks_internal.transitions (from_status, to_status, mover, needs_reason) AS VALUES
    ('pending',     'in_progress', 'taker',            NULL),
    ('pending',     'completed',   'editor',           NULL),
    ('pending',     'cancelled',   'editor',           NULL),
    ('in_progress', 'completed',   'holder',           NULL),
    ('in_progress', 'failed',      'holder',           NULL),
    ('in_progress', 'paused',      'holder or editor', NULL),
    ('in_progress', 'pending',     'holder or editor', NULL),
    ('in_progress', 'cancelled',   'editor',           NULL),
    ('paused',      'in_progress', 'taker',            NULL),
    ('paused',      'pending',     'taker',            NULL),
    ('paused',      'completed',   'editor',           NULL),
    ('paused',      'cancelled',   'editor',           NULL),
    ('completed',   'in_progress', 'editor',           'reopen'),
    ('failed',      'in_progress', 'editor',           'reopen'),
    ('cancelled',   'in_progress', 'editor',           'reopen'),
    ('expired',     'in_progress', 'editor',           'reopen');

-- "reopen" and "Reopen: the bug is back" both give the reason "reopen".
CREATE OR REPLACE FUNCTION tasks_internal.gives_reason(given text, needed text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT needed IS NULL OR coalesce(given ~* ('^\s*' || needed || '\M'), false) $$;

CREATE OR REPLACE FUNCTION tasks.transition_allowed(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{from,to,reason}');
    old_status constant text := tasks_internal.parse_status(args ->> 'from');
    new_status constant text := tasks_internal.parse_status(args ->> 'to');
BEGIN
    RETURN to_jsonb(EXISTS (
        SELECT FROM tasks_internal.transitions
        WHERE from_status = old_status AND to_status = new_status
            AND tasks_internal.gives_reason(request.reason, needs_reason)));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_held(task tasks.tasks) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('conflict',
        format('%s is working on task %s', task.holder, tasks_internal.short_id(task.id)),
        hint => format('Pick another task. An editor can take this one back: `task-db update %s --status pending`.',
            tasks_internal.short_id(task.id)))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.check_move(request tasks_internal.request, task tasks.tasks, new_status text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
    is_editor constant boolean := tasks_internal.may_edit(request, task.scope, task.created_by);
    move tasks_internal.transitions;
BEGIN
    SELECT * INTO move FROM tasks_internal.transitions WHERE from_status = task.status AND to_status = new_status;

    IF NOT FOUND OR NOT tasks_internal.gives_reason(request.reason, move.needs_reason) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is %s and can''t become %s', short, task.status, new_status),
            hint => CASE WHEN task.status = ANY (tasks_internal.end_statuses())
                THEN format('To reopen it: `task-db update %s --status in_progress --reason reopen`.', short)
                ELSE (SELECT format('From %s it can become: %s.', task.status, string_agg(to_status, ', '))
                      FROM tasks_internal.transitions WHERE from_status = task.status) END);
    ELSIF move.mover = 'editor' OR task.kind = 'story' THEN
        PERFORM tasks_internal.require_editor(request, task, CASE new_status WHEN 'cancelled' THEN 'cancel'
            WHEN 'completed' THEN 'complete the unstarted' ELSE 'change the status of' END);
    ELSIF move.mover = 'taker' THEN
        IF NOT is_editor AND task.assignee <> request.profile THEN
            PERFORM tasks_internal.refuse('forbidden', format('task %s is assigned to %s', short, task.assignee),
                hint => 'Pick one from `task-db ready`.');
        END IF;
    ELSIF task.holder IS DISTINCT FROM request.profile AND NOT (is_editor AND move.mover = 'holder or editor') THEN
        PERFORM tasks_internal.refuse_held(task);
    END IF;

    IF new_status = 'in_progress' AND task.blocked THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s waits for a task that is not completed', short),
            hint => format('`task-db show %s` lists it. That comes first, unless an editor runs `task-db dep remove`.',
                short));
    END IF;
END $$;
