-- Retrying: the one way back to the queue for a task that has failed or expired, a typed one too. It also lets a held
-- follow-up or fact go, and stops a running task so that it begins again with a note.

CREATE OR REPLACE FUNCTION tasks_internal.check_retry(request tasks_internal.request, task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    PERFORM tasks_internal.require_editor(request, task, 'retry');
    IF task.on_hold THEN
        RETURN;
    ELSIF task.is_order THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is an order, which keeps its own rules', short),
            hint => CASE task.status WHEN 'review'
                THEN format('Send it back: `task-db verdict %s --reject --retry`.', short)
                ELSE 'Add a note to it, or post another.' END);
    ELSIF task.status IN ('completed', 'cancelled') THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is %s', short, task.status),
            hint => CASE WHEN task.type IS NOT NULL THEN 'Add a new task instead.'
                ELSE format('To reopen it: `task-db update %s --status in_progress --reason reopen`.', short) END);
    ELSIF task.kind = 'story' AND task.status = 'in_progress' THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is a story that is under way', short),
            hint => format('Retry its slices; `task-db show %s` lists them.', short));
    END IF;
END $$;

-- Starts a locked task's tries anew, and forgets the work that its worker recorded, so that the agent runs again. What
-- is in its worktree stays, and so do its candidates, one of which may be landing right now.
CREATE OR REPLACE FUNCTION tasks_internal.renew_tries(task tasks.tasks) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tasks.tasks SET retried_after = attempt, updated_at = tasks_internal.now() WHERE id = task.id;
    -- A back-off ends, but a deferral that somebody asked for stands.
    IF (tasks_internal.landing_of(task.id)).backs_off_until = task.not_before THEN
        PERFORM tasks_internal.defer(task.id, NULL);
    END IF;
    UPDATE tasks.task_landings SET runs = '{}', conflicts = 0, back_offs = 0, backs_off_until = NULL,
        work_commit = NULL, approved_commit = NULL, judgment = NULL
    WHERE task_id = task.id;
END $$;

-- Answers the question that the landing itself asked, if one is open. Whatever the words, they approve, complete and
-- cancel nothing: the agent runs again. Returns whether there was one.
CREATE OR REPLACE FUNCTION tasks_internal.answer_by_retry(request tasks_internal.request, task uuid, note text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    answered bigint;
BEGIN
    UPDATE tasks.task_questions SET answer = coalesce(note, 'Try again'), answered_at = tasks_internal.now()
    WHERE task_id = task AND answered_at IS NULL AND kind IS NOT NULL RETURNING id INTO answered;
    IF answered IS NOT NULL THEN
        PERFORM tasks.task_log_event(request, task, 'answered', detail => jsonb_build_object('question', answered));
        PERFORM tasks_internal.recheck_blocked(ARRAY[task]);
    END IF;
    RETURN answered IS NOT NULL;
END $$;

-- Returns whether anything but the notes changed.
CREATE OR REPLACE FUNCTION tasks_internal.retry_task(request tasks_internal.request, id uuid, note text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    task constant tasks.tasks := tasks_internal.after_timeout(tasks_internal.lock_task(id));
    has_tried constant boolean := task.attempt > coalesce(task.retried_after, 0);
    changed boolean := task.on_hold OR task.status <> 'pending' OR has_tried IS TRUE;
    moving tasks_internal.request := request;
BEGIN
    PERFORM tasks_internal.check_retry(request, task);
    IF note IS NOT NULL THEN
        PERFORM tasks_internal.add_note(request, task, note);
    END IF;
    IF task.on_hold THEN
        PERFORM tasks_internal.let_go(request, id);
    END IF;
    changed := tasks_internal.answer_by_retry(request, id, note) OR changed;

    moving.reason := 'retry';
    IF task.holder IS NOT NULL THEN
        -- "cancelled" is what makes a worker stop its agent at once.
        PERFORM tasks_internal.set_statuses(moving, task, ARRAY[id], 'pending',
            tasks_internal.end_attempt(moving, task, 'cancelled', 'retried', may_retry => true, is_a_try => false));
    ELSIF task.status NOT IN ('pending', 'in_progress') THEN
        PERFORM tasks_internal.set_status(moving, task, 'pending');
    END IF;
    IF has_tried THEN
        PERFORM tasks_internal.renew_tries(task);
        PERFORM tasks.task_log_event(request, id, 'retried');
    END IF;
    IF tasks_internal.task_reference(task.parent_id) ->> 'status' = ANY (tasks_internal.end_statuses()) THEN
        PERFORM tasks_internal.start_story(request, task.parent_id);
    END IF;
    RETURN changed;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.retry_result(task tasks.tasks, changed boolean) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT tasks_internal.write_result(task, changed, ARRAY(
        SELECT format('Task %s was already pending, with all of its tries.', short) WHERE NOT changed
        UNION ALL
        SELECT format('Task %s is still blocked: %s', short, (tasks_internal.blocked_by(task))[1]) WHERE task.blocked))
    FROM tasks_internal.short_id(task.id) short
$$;

-- Makes failed, expired or held tasks pending, with fresh tries: all of `ids`, or none. A running task's attempt ends
-- without counting. The `note` is in the next prompt. Unless `tasks_only`, an id may be a held fact's, which is let go.
-- With the `revision` that `task_show` gave, it refuses a task that has changed since.
CREATE OR REPLACE FUNCTION tasks.task_retry(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{ids,note,tasks_only,revision,session,no_notify}');
    words constant text := tasks_internal.text_arg(args, 'note', 4000);
    given constant text[] := tasks_internal.list_arg(args, 'ids', 1000);
    facts constant text[] :=
        CASE WHEN tasks_internal.flag_arg(args, 'tasks_only') THEN '{}' ELSE tasks_internal.fact_references(given) END;
    ids constant uuid[] := tasks_internal.find_tasks(ARRAY(SELECT id FROM unnest(given) id WHERE id <> ALL (facts)));
    place integer;
    changed boolean[] := array_fill(false, ARRAY[cardinality(ids)]);
BEGIN
    IF given = '{}' THEN
        PERFORM tasks_internal.refuse('invalid', 'name the tasks to retry', hint => 'Give one or more ids.');
    ELSIF (tasks_internal.checked_run_of(request)).task_id IS NOT NULL THEN
        PERFORM tasks_internal.refuse('forbidden', 'an agent in a checked run can''t retry a task or let one go',
            hint => 'Say in your summary what should be done. The owner decides.');
    END IF;
    PERFORM tasks_internal.lock_with_stories(ids);
    PERFORM tasks_internal.require_revision(ids, args);
    -- Slices go first: their story would let them go, and their own turn would then find nothing to do.
    FOR place IN
        SELECT n FROM generate_subscripts(ids, 1) n ORDER BY (tasks_internal.lock_task(ids[n])).parent_id IS NULL, n
    LOOP
        changed[place] := tasks_internal.retry_task(request, ids[place],
            CASE WHEN NOT tasks_internal.is_blank(words) THEN words END);
    END LOOP;
    RETURN tasks_internal.whole_list(to_jsonb(ARRAY(
        SELECT tasks_internal.retry_result(tasks_internal.lock_task(ids[n]), changed[n])
        FROM generate_subscripts(ids, 1) n ORDER BY n))
    ) || jsonb_build_object('facts', ARRAY(SELECT tasks_internal.let_fact_go(request, id) FROM unnest(facts) id));
END $$;
