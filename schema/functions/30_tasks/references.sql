-- References pin what a new task builds on: another task's accepted output, one of its artifacts,
-- or staged bytes. An artifact is bound to the new task as an input, in the same transaction.

CREATE OR REPLACE FUNCTION tasks_internal.bind_artifact(
    request tasks_internal.request, task tasks.tasks, given jsonb, source uuid, source_attempt integer
) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
    artifact tasks.task_artifacts;
BEGIN
    PERFORM tasks_internal.check_keys(given, '{cid,kind,title,contentType,content_type,size}');
    wanted := tasks_internal.required_text_arg(given, 'cid', 100);
    IF source IS NULL THEN
        artifact := tasks_internal.staged_artifact(wanted);
    ELSE
        SELECT * INTO artifact FROM tasks.task_artifacts
        WHERE task_id = source AND cid = wanted AND coalesce(attempt = source_attempt, true)
        ORDER BY title IS DISTINCT FROM given ->> 'title', created_at, title LIMIT 1;
    END IF;
    IF artifact.cid IS NULL THEN
        PERFORM tasks_internal.refuse('not_found',
            format('%s no artifact with the CID %s',
                coalesce('task ' || tasks_internal.short_id(source) || ' has', 'you have staged'),
                    tasks_internal.quoted(wanted)),
            hint => 'Stage the file with `task-db artifacts stage FILE`. Staged bytes are kept for 48 hours.');
    END IF;
    artifact.kind := 'input';
    artifact := tasks_internal.add_artifact(request, task, 0, artifact,
        jsonb_strip_nulls(jsonb_build_object('content_type', given -> 'contentType') || given));
    RETURN jsonb_build_object(
        'cid', artifact.cid, 'kind', artifact.kind, 'title', artifact.title, 'contentType', artifact.content_type);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.bind_reference(request tasks_internal.request, task tasks.tasks, given jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    named constant text := coalesce(given ->> 'taskId', given ->> 'task_id');
    pinned constant text := coalesce(given ->> 'outputCid', given ->> 'output_cid');
    number constant integer := coalesce(
        tasks_internal.integer_arg(given, 'attemptN', 1, 1000000),
            tasks_internal.integer_arg(given, 'attempt', 1, 1000000));
    source tasks.tasks;
    accepted tasks.task_attempts;
    bound jsonb;
BEGIN
    PERFORM tasks_internal.check_keys(given, '{taskId,task_id,role,outputCid,output_cid,attemptN,attempt,artifact}');
    IF named IS NULL AND (given ->> 'artifact' IS NULL OR pinned IS NOT NULL OR number IS NOT NULL) THEN
        PERFORM tasks_internal.refuse('invalid', 'a reference names a task, or else only a staged artifact',
            hint => 'Write {"taskId": ID} or {"artifact": {"cid": CID}}.');
    ELSIF named IS NOT NULL THEN
        source := tasks_internal.find_task(named);
    END IF;
    bound := jsonb_build_object('taskId', source.id, 'role',
        coalesce(tasks_internal.name_arg(given, 'role'), 'context'));

    IF given ->> 'artifact' IS NULL OR pinned IS NOT NULL THEN
        accepted := tasks_internal.attempt_of(source.id, source.accepted_attempt);
        IF accepted.number IS NULL THEN
            PERFORM tasks_internal.refuse('conflict',
                format('task %s has no accepted attempt to refer to', tasks_internal.short_id(source.id)),
                hint => 'Wait until it is completed, or use --depends-on instead.');
        ELSIF number <> accepted.number OR pinned <> coalesce(accepted.output_cid, '') THEN
            PERFORM tasks_internal.refuse('conflict',
                format('that is not the accepted output of task %s', tasks_internal.short_id(source.id)),
                hint => 'Leave out outputCid and attemptN, and the accepted ones are filled in.');
        END IF;
        bound := bound || jsonb_build_object('attemptN', accepted.number, 'outputCid', accepted.output_cid);
    END IF;
    IF given ->> 'artifact' IS NOT NULL THEN
        bound := bound || jsonb_build_object('artifact',
            tasks_internal.bind_artifact(request, task, given -> 'artifact', source.id, number));
    END IF;
    RETURN bound;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.bind_references(request tasks_internal.request, task tasks.tasks, given jsonb)
RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce(jsonb_agg(tasks_internal.bind_reference(request, task, reference)), '[]')
    FROM unnest(tasks_internal.objects_arg(jsonb_build_object('references', given), 'references', 100)) reference
$$;
