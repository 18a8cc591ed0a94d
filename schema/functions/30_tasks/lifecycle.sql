-- The statuses, the moves between them, and who may make each move.

-- In the order that listings use.
CREATE OR REPLACE FUNCTION tasks_internal.open_statuses() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT '{in_progress,review,paused,pending}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.end_statuses() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT '{completed,failed,cancelled,expired}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.all_statuses() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT tasks_internal.open_statuses() || tasks_internal.end_statuses() $$;

-- The moves that callers make; timeouts.sql has those that time makes. An editor is the creator of a
-- personal task, a member for a team's, or an orchestrator for the fleet's. A taker is an editor, the
-- assignee, or anyone who sees a task that has none. The holder is who started or claimed it. A move by
-- the "queue" is made with claim, submit, fail, release or decline, never by setting the status. An order's
-- editor is its poster.
CREATE OR REPLACE VIEW tasks_internal.transitions (from_status, to_status, mover, needs_reason, lifecycle) AS VALUES
    ('pending',     'in_progress', 'taker',            NULL,     'plain'),
    ('pending',     'paused',      'editor',           NULL,     'plain'),
    ('pending',     'completed',   'editor',           NULL,     'plain'),
    ('pending',     'cancelled',   'editor',           NULL,     'plain'),
    ('in_progress', 'completed',   'holder',           NULL,     'plain'),
    ('in_progress', 'failed',      'holder',           NULL,     'plain'),
    ('in_progress', 'paused',      'holder or editor', NULL,     'plain'),
    ('in_progress', 'pending',     'holder or editor', NULL,     'plain'),
    ('in_progress', 'cancelled',   'editor',           NULL,     'plain'),
    ('paused',      'in_progress', 'taker',            NULL,     'plain'),
    ('paused',      'pending',     'taker',            NULL,     'plain'),
    ('paused',      'completed',   'editor',           NULL,     'plain'),
    ('paused',      'cancelled',   'editor',           NULL,     'plain'),
    ('failed',      'cancelled',   'editor',           NULL,     'plain'),
    ('expired',     'cancelled',   'editor',           NULL,     'plain'),
    ('completed',   'in_progress', 'editor',           'reopen', 'plain'),
    ('failed',      'in_progress', 'editor',           'reopen', 'plain'),
    ('cancelled',   'in_progress', 'editor',           'reopen', 'plain'),
    ('expired',     'in_progress', 'editor',           'reopen', 'plain'),

    ('pending',     'in_progress', 'queue',            NULL,     'typed'),
    ('pending',     'cancelled',   'editor',           NULL,     'typed'),
    ('in_progress', 'completed',   'queue',            NULL,     'typed'),
    ('in_progress', 'failed',      'queue',            NULL,     'typed'),
    ('in_progress', 'pending',     'queue',            NULL,     'typed'),
    ('in_progress', 'cancelled',   'editor',           NULL,     'typed'),
    ('failed',      'cancelled',   'editor',           NULL,     'typed'),
    ('expired',     'cancelled',   'editor',           NULL,     'typed'),

    ('pending',     'in_progress', 'queue',            NULL,     'order'),
    ('pending',     'failed',      'queue',            NULL,     'order'),
    ('pending',     'cancelled',   'editor',           NULL,     'order'),
    ('in_progress', 'review',      'queue',            NULL,     'order'),
    ('in_progress', 'pending',     'queue',            NULL,     'order'),
    ('in_progress', 'failed',      'queue',            NULL,     'order'),
    ('in_progress', 'cancelled',   'editor',           NULL,     'order'),
    ('review',      'completed',   'verdict',          NULL,     'order'),
    ('review',      'failed',      'verdict',          NULL,     'order'),
    ('review',      'pending',     'verdict',          NULL,     'order');

CREATE OR REPLACE FUNCTION tasks_internal.lifecycle_of(task tasks.tasks) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN task.is_order THEN 'order' WHEN task.type IS NULL THEN 'plain' ELSE 'typed' END
$$;

-- "reopen" and "Reopen: the bug is back" both give the reason "reopen".
CREATE OR REPLACE FUNCTION tasks_internal.gives_reason(given text, needed text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT needed IS NULL OR coalesce(given ~* ('^\s*' || needed || '\M'), false) $$;

-- Says whether a task may move from one status to another.
CREATE OR REPLACE FUNCTION tasks.transition_allowed(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{from,to,reason,lifecycle}');
    old_status constant text := tasks_internal.parse_status(args ->> 'from');
    new_status constant text := tasks_internal.parse_status(args ->> 'to');
BEGIN
    RETURN to_jsonb(EXISTS (
        SELECT FROM tasks_internal.transitions
        WHERE from_status = old_status AND to_status = new_status
            AND lifecycle = coalesce(tasks_internal.choice_arg(args, 'lifecycle', '{plain,typed,order}'), 'plain')
            AND tasks_internal.gives_reason(request.reason, needs_reason)));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_held(task tasks.tasks) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('conflict',
        format('%s is working on task %s', task.holder, tasks_internal.short_id(task.id)),
        hint => format('Pick another task. An editor can take this one back: `task-db update %s --status pending`.',
            tasks_internal.short_id(task.id)))
$$;

-- What `start` and `claim` both need.
CREATE OR REPLACE FUNCTION tasks_internal.require_startable(request tasks_internal.request, task tasks.tasks)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    PERFORM tasks_internal.require_impartial(request, task);
    IF request.profile <> ALL (task.allowed_profiles) THEN
        PERFORM tasks_internal.refuse('forbidden',
            format('only %s may take task %s', array_to_string(task.allowed_profiles, ', '), short),
            hint => 'Pick one from `task-db ready`.');
    ELSIF task.on_hold THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is held, because an agent added it during a run', short),
            hint => format('The owner lets it go with `task-db retry %s`.', short));
    ELSIF task.blocked THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is blocked: %s', short,
                tasks_internal.clip((tasks_internal.blocked_by(task))[1], 300)),
            hint => format('`task-db show %s` lists all that it waits for. An editor can %s.', short,
                CASE WHEN tasks_internal.task_reference(task.parent_id) ->> 'status' = 'paused' THEN 'resume its story'
                    WHEN tasks_internal.waits_until(task) IS NULL THEN 'drop a dependency with `task-db dep remove`'
                    ELSE 'end a deferral with `task-db update ID --not-before none`' END));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_move(request tasks_internal.request, task tasks.tasks, new_status text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
    is_editor constant boolean := tasks_internal.may_edit(request, task);
    move tasks_internal.transitions;
BEGIN
    SELECT * INTO move FROM tasks_internal.transitions
    WHERE from_status = task.status AND to_status = new_status AND lifecycle = tasks_internal.lifecycle_of(task);

    IF new_status = 'cancelled' AND task.status = 'completed' AND tasks_internal.coming_turn(task) IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is %s and can''t become cancelled', short, task.status),
            hint => format('To end its series, cancel the turn to come: `task-db cancel %s`.',
                left(tasks_internal.coming_turn(task) ->> 'id', 8)));
    ELSIF tasks_internal.lifecycle_of(task) <> 'plain' AND move.mover IS DISTINCT FROM 'editor' THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is %s and %s, so its status can''t be set to %s',
                short, CASE WHEN task.is_order THEN 'an order' ELSE 'typed' END, task.status, new_status),
            hint => CASE task.status WHEN 'pending' THEN CASE WHEN new_status = 'paused' AND NOT task.is_order
                    THEN format('Put it off instead: `task-db update %s --not-before WHEN`.', short)
                    ELSE format('Take it with `task-db claim %s`, or cancel it.', short) END
                WHEN 'in_progress' THEN 'Its holder ends it with submit, fail or release. An editor may cancel it.'
                WHEN 'review' THEN format('It waits for `task-db verdict %s`.', short)
                ELSE 'Add a new task instead.' END);
    ELSIF NOT FOUND OR NOT tasks_internal.gives_reason(request.reason, move.needs_reason) THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is %s and can''t become %s', short, task.status, new_status),
            hint => CASE WHEN task.status = ANY (tasks_internal.end_statuses())
                THEN format('To reopen it: `task-db update %s --status in_progress --reason reopen`.', short)
                ELSE (SELECT format('From %s it can become: %s.', task.status, string_agg(to_status, ', '))
                      FROM tasks_internal.transitions WHERE from_status = task.status AND lifecycle = 'plain') END);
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

    IF new_status = 'in_progress' THEN
        PERFORM tasks_internal.require_startable(request, task);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.board_column(status text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE status
        WHEN 'pending' THEN 'todo'
        WHEN 'in_progress' THEN 'doing'
        WHEN 'paused' THEN 'paused'
        WHEN 'review' THEN 'review'
        WHEN 'completed' THEN 'done'
        ELSE 'dropped'
    END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.is_suspended(task tasks.tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT task.suspended_at IS NOT NULL AND task.finished_at IS NULL $$;

CREATE OR REPLACE FUNCTION tasks_internal.require_unsuspended(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF tasks_internal.is_suspended(task) THEN
        PERFORM tasks_internal.refuse('conflict', format('order %s is suspended', tasks_internal.short_id(task.id)),
            hint => format('Wait until %s resumes it. Its deadline and lease stand still until then.',
                task.created_by));
    END IF;
END $$;
