-- Claiming one task, the best or a named one, with all that an agent needs to begin.

CREATE OR REPLACE FUNCTION tasks_internal.matches_claim(task tasks.tasks, args jsonb) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RETURN tasks_internal.narrow_lanes(ARRAY[task.lane], args) <> '{}'
        AND tasks_internal.is_in_repo(task.repo, task.repo_path,
            tasks_internal.repo_keys(tasks_internal.wanted_repo(args))) IS NOT FALSE
        AND tasks_internal.is_like(task, tasks_internal.claim_filter(args)) IS TRUE;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_claim(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    short constant text := tasks_internal.short_id(task.id);
BEGIN
    IF task.kind = 'story' THEN
        PERFORM tasks_internal.refuse('invalid', format('task %s is a story, and stories are never claimed', short),
            hint => format('Claim one of its slices: `task-db claim --parent %s`.', short));
    ELSIF task.holder IS NOT NULL THEN
        PERFORM tasks_internal.refuse_claimed(request, task);
    ELSIF task.status NOT IN ('pending', 'paused') THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s is %s', short, task.status),
            hint => 'Claim another.');
    ELSIF task.is_order THEN
        PERFORM tasks_internal.hook_before_claim(request, task);
    ELSIF task.assignee <> request.profile THEN
        PERFORM tasks_internal.refuse('forbidden', format('task %s is assigned to %s', short, task.assignee),
            hint => 'Claim another.');
    END IF;
    IF NOT tasks_internal.matches_claim(task, args) THEN
        PERFORM tasks_internal.refuse('conflict', format('task %s doesn''t match the filters of this claim', short),
            hint => 'Leave them out when you name a task.');
    END IF;
    PERFORM tasks_internal.require_startable(request, task);
END $$;

-- A task that this session has already claimed and that fits the filters, or NULL. Returning it makes a repeated claim
-- harmless.
CREATE OR REPLACE FUNCTION tasks_internal.claim_of_session(request tasks_internal.request, args jsonb)
RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks;
BEGIN
    -- A retry that overtakes the first call must wait for it.
    PERFORM tasks_internal.lock_named(format('session %s %s', request.profile, request.session));
    FOR task IN
        SELECT * FROM tasks.tasks WHERE holder = request.profile AND session = request.session ORDER BY started_at DESC
    LOOP
        CONTINUE WHEN NOT tasks_internal.matches_claim(task, args)
            OR (tasks_internal.attempt_of(task.id, task.attempt)).lease_seconds IS NULL;
        task := tasks_internal.after_timeout(tasks_internal.lock_task(task.id));
        IF task.holder = request.profile AND task.session = request.session THEN
            RETURN task;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.claim_json(task tasks.tasks, changed boolean) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT tasks_internal.write_result(task, changed, ARRAY(
            SELECT format('This session already holds task %s. To hold one more, use --another.',
                tasks_internal.short_id(task.id))
            WHERE NOT changed))
        || tasks_internal.spec_json(task) || tasks_internal.lease_json(tasks_internal.attempt_of(task.id, task.attempt))
        || tasks_internal.latest_notes(task.id, 20)
        || jsonb_build_object(
            'artifacts', ARRAY(SELECT tasks_internal.artifact_json(a) FROM tasks.task_artifacts a
                WHERE task_id = task.id AND attempt = 0 ORDER BY created_at),
            'definition', CASE WHEN task.type IS NOT NULL
                THEN tasks_internal.type_json(tasks_internal.find_type(task.type, task.type_version)) END)
$$;

-- Claims the best ready task, or the task `id`, under a lease. It returns null if there is nothing to claim. With
-- `take_over`, it takes `id` from another session of the caller's profile.
CREATE OR REPLACE FUNCTION tasks.task_claim(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.claim_keys() || '{id,another,take_over,checkout}');
    earlier constant jsonb := tasks_internal.earlier_outcome(request.profile, 'claim', args);
    task tasks.tasks;
    taken uuid[];
BEGIN
    IF earlier IS NOT NULL THEN
        taken := tasks_internal.claim_again(earlier);
        IF taken = '{}' THEN
            PERFORM tasks_internal.refuse('lease_lost',
                format('this key claimed task %s, and that attempt has ended', left(earlier -> 0 ->> 'id', 8)),
                hint => 'Claim again with a new key.');
        END IF;
        RETURN tasks_internal.claim_json(tasks_internal.lock_task(taken[1]), changed => false) || '{"warnings": []}';
    ELSIF args ->> 'id' IS NOT NULL THEN
        task := tasks_internal.after_timeout(tasks_internal.lock_named_task(args));
    ELSIF tasks_internal.flag_arg(args, 'take_over') THEN
        PERFORM tasks_internal.refuse('invalid', 'taking over needs the id of a task',
            hint => '`task-db list --status in_progress` shows what your sessions hold.');
    -- What a worker's session holds is its agent's task, and this call may be from an agent nested in that one.
    ELSIF request.session IS NOT NULL AND NOT tasks_internal.flag_arg(args, 'another')
        AND NOT tasks_internal.is_worker_session(request.session)
    THEN
        task := tasks_internal.claim_of_session(request, args);
    END IF;

    IF task.holder = request.profile AND task.session = request.session THEN
        PERFORM tasks_internal.renew_by_writing(request, task);
        PERFORM tasks_internal.keep_outcome(request.profile, args, tasks_internal.claim_outcome(ARRAY[task]));
        RETURN tasks_internal.claim_json(task, changed => false);
    ELSIF task.holder = request.profile AND tasks_internal.flag_arg(args, 'take_over') THEN
        task := tasks_internal.take_over(request, task, tasks_internal.seconds_arg(args, 'lease', 3600));
        PERFORM tasks_internal.keep_outcome(request.profile, args, tasks_internal.claim_outcome(ARRAY[task]));
        RETURN tasks_internal.claim_json(task, changed => true);
    ELSIF task.id IS NOT NULL THEN
        PERFORM tasks_internal.check_claim(request, task, args);
        taken := tasks_internal.take_tasks(request, ARRAY[task], args);
    ELSE
        taken := tasks_internal.take_ready(request, args, 1);
        IF taken IS NULL THEN
            PERFORM tasks_internal.keep_outcome(request.profile, args, NULL);
            RETURN 'null';
        END IF;
    END IF;
    task := tasks_internal.lock_task(taken[1]);
    PERFORM tasks_internal.record_branch(request, task.id, args);
    PERFORM tasks_internal.keep_outcome(request.profile, args, tasks_internal.claim_outcome(ARRAY[task]));
    RETURN tasks_internal.claim_json(task, changed => true);
END $$;
