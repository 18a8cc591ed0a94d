-- Claiming a batch, and getting a claim again when its reply was lost.

-- What a claim's idempotency key keeps: the attempts that it opened, or NULL if none.
CREATE OR REPLACE FUNCTION tasks_internal.claim_outcome(held tasks.tasks[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    task tasks.tasks;
    outcome jsonb[];
BEGIN
    FOREACH task IN ARRAY coalesce(held, '{}') LOOP
        outcome := outcome || jsonb_build_object('id', task.id, 'attempt', task.attempt);
    END LOOP;
    RETURN to_jsonb(outcome);
END $$;

-- The same, for a caller that gives each claim a session of its own. It can recover a lost reply with `again`, and
-- spare all its other claims the cost of a key.
CREATE OR REPLACE FUNCTION tasks_internal.claims_of_session(request tasks_internal.request) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT tasks_internal.claim_outcome(ARRAY(
        SELECT t FROM tasks.tasks t WHERE holder = request.profile AND session = request.session
        ORDER BY urgency, created_at, arrival))
$$;

-- The ids of an earlier claim's tasks whose attempts are still live. Their leases begin anew, because the caller counts
-- them from the reply that it gets.
CREATE OR REPLACE FUNCTION tasks_internal.claim_again(outcome jsonb) RETURNS uuid[]
LANGUAGE plpgsql AS $$
DECLARE
    claim jsonb;
    task tasks.tasks;
    held uuid[] := '{}';
BEGIN
    PERFORM FROM tasks.tasks WHERE id = ANY (ARRAY(SELECT id FROM jsonb_to_recordset(outcome) taken (id uuid)))
    ORDER BY id FOR UPDATE;
    FOR claim IN SELECT jsonb_array_elements(outcome) LOOP
        SELECT * INTO task FROM tasks.tasks WHERE id = (claim ->> 'id')::uuid;
        CONTINUE WHEN NOT tasks_internal.is_live(tasks_internal.attempt_of(task.id, (claim ->> 'attempt')::integer));
        UPDATE tasks.task_attempts SET lease_ends_at =
            least(running_ends_at, tasks_internal.renewed_lease(tasks_internal.now(), waiting_since, lease_seconds))
        WHERE task_id = task.id AND number = task.attempt AND status = 'running' AND task.suspended_at IS NULL;
        held := held || task.id;
    END LOOP;
    RETURN held;
END $$;

-- Claims up to `limit` ready tasks, each under a lease. It returns only what a handler needs of each task, because
-- building the whole task object would cost as much again as the claim. With the id of a task as `after`, it takes like
-- ones that follow it in the queue, if there are any.
CREATE OR REPLACE FUNCTION tasks.task_claim_many(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.claim_keys() || '{limit,again,check,after}');
    earlier jsonb;
    held uuid[];
    lease constant integer := CASE WHEN args ->> 'lease' IS NOT NULL THEN tasks_internal.seconds_arg(args, 'lease', 3600) END;
BEGIN
    IF args ?| '{again,idempotency_key}' THEN
        earlier := CASE WHEN tasks_internal.flag_arg(args, 'again') THEN tasks_internal.claims_of_session(request)
            ELSE tasks_internal.earlier_outcome(request.profile, 'claim_many', args) END;
    END IF;
    IF earlier IS NOT NULL THEN
        held := tasks_internal.claim_again(earlier);
    ELSE
        held := tasks_internal.take_ready(request, args, coalesce(tasks_internal.integer_arg(args, 'limit', 1, 1000), 10));
        IF args ->> 'idempotency_key' IS NOT NULL THEN
            PERFORM tasks_internal.keep_outcome(request.profile, args,
                tasks_internal.claim_outcome(ARRAY(SELECT t FROM tasks.tasks t WHERE id = ANY (held))));
        END IF;
    END IF;
    -- Not through `page`, which would copy every item again.
    RETURN (
        SELECT jsonb_build_object('items', coalesce(array_agg(claim), '{}'), 'total', count(*), 'total_capped', false,
            'next', NULL, 'repeated', earlier IS NOT NULL)
        FROM (
            SELECT id, attempt, content, description, priority, tags, project, repo, correlation_id, type,
                coalesce(acceptance, '{}') AS acceptance, 3 - urgency AS effective_priority,
                type_version, max_attempts, tasks_internal.is_untrusted(source) AS untrusted,
                coalesce(lease, tasks_internal.usual_lease(type)) AS lease_seconds,
                CASE WHEN is_order THEN tasks_internal.hook_terms_json(t) END AS terms,
                CASE WHEN type IS NOT NULL THEN (SELECT input FROM tasks.task_specs WHERE task_id = t.id) END AS input
            FROM tasks.tasks t WHERE id = ANY (held) ORDER BY urgency, created_at, arrival) claim);
END $$;
