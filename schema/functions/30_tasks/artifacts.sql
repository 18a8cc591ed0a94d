-- Artifacts: files that go into a task or come out of an attempt.

CREATE OR REPLACE FUNCTION tasks_internal.artifact_json(artifact tasks.task_artifacts) RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT to_jsonb(artifact) || jsonb_build_object('attempt', nullif(artifact.attempt, 0)) $$;

CREATE OR REPLACE FUNCTION tasks_internal.content_type_arg(args jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := tasks_internal.text_arg(args, 'content_type', 200);
BEGIN
    IF value !~ '^[a-zA-Z0-9.+_-]+/[a-zA-Z0-9.+_-]+(;[ -~]*)?$' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s is not a content type', tasks_internal.quoted(value)),
            hint => 'Write it as text/plain or application/pdf.');
    END IF;
    RETURN value;
END $$;

-- Attaches stored bytes to a task. `artifact` has their CID and size, and `labels` the caller's title, kind and
-- content type. Where `labels` lacks one, the value in `artifact` is used.
CREATE OR REPLACE FUNCTION tasks_internal.add_artifact(
    request tasks_internal.request, task tasks.tasks, attempt_number integer, artifact tasks.task_artifacts,
        labels jsonb
) RETURNS tasks.task_artifacts LANGUAGE plpgsql AS $$
BEGIN
    artifact.task_id := task.id;
    artifact.attempt := attempt_number;
    artifact.title := coalesce(tasks_internal.text_arg(labels, 'title', 200), artifact.title, artifact.cid);
    artifact.kind := coalesce(tasks_internal.name_arg(labels, 'kind'), artifact.kind);
    artifact.content_type :=
        coalesce(tasks_internal.content_type_arg(labels), artifact.content_type, 'application/octet-stream');
    artifact.created_by := request.profile;
    artifact.created_at := tasks_internal.now();
    IF task.scope = 'fleet' THEN
        PERFORM tasks_internal.check_fleet_text('artifact titles', artifact.title);
    END IF;
    INSERT INTO tasks.task_artifacts VALUES (artifact.*) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        PERFORM tasks.task_log_event(request, task.id, 'artifact_added', attempt => nullif(attempt_number, 0),
            detail => jsonb_build_object('cid', artifact.cid, 'title', artifact.title));
    END IF;
    RETURN artifact;
END $$;

-- What the caller, or a member of one of its teams for that team, has staged. All NULL if nothing.
CREATE OR REPLACE FUNCTION tasks_internal.staged_artifact(wanted text) RETURNS tasks.task_artifacts
LANGUAGE plpgsql AS $$
DECLARE
    artifact tasks.task_artifacts;
BEGIN
    SELECT cid, size, content_type INTO artifact.cid, artifact.size, artifact.content_type
    FROM tasks_internal.staged_blobs
    WHERE cid = wanted AND staged_at > tasks_internal.now() - interval '48 hours' LIMIT 1;
    RETURN artifact;
END $$;

-- Stores a file for 48 hours, so that a task that is added meanwhile can take it as an input.
CREATE OR REPLACE FUNCTION tasks.artifact_stage(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{content_base64,content_type,team}');
    bytes constant bytea := tasks_internal.bytes_arg(args);
    staged tasks_internal.staged_blobs;
BEGIN
    PERFORM tasks_internal.require_read_committed();
    staged := ROW(tasks_internal.store_blob(bytes), request.profile, lower(tasks_internal.name_arg(args, 'team')),
        length(bytes),
        coalesce(tasks_internal.content_type_arg(args), 'application/octet-stream'), tasks_internal.now());
    IF staged.team IS NOT NULL THEN
        PERFORM tasks_internal.require_member(staged.team);
    END IF;
    INSERT INTO tasks_internal.staged_blobs VALUES (staged.*) ON CONFLICT (cid, profile)
    DO UPDATE SET team = excluded.team, content_type = excluded.content_type, staged_at = excluded.staged_at;
    RETURN jsonb_build_object('cid', staged.cid, 'size', staged.size, 'content_type', staged.content_type,
        'expires_at', staged.staged_at + interval '48 hours');
END $$;

-- Attaches a file to the caller's running attempt.
CREATE OR REPLACE FUNCTION tasks.artifact_upload(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, '{id,attempt,content_base64,title,kind,content_type,session}');
    bytes constant bytea := tasks_internal.bytes_arg(args);
    task constant tasks.tasks := tasks_internal.lock_named_task(args);
    attempt constant tasks.task_attempts := tasks_internal.own_attempt(request, task);
    artifact tasks.task_artifacts;
BEGIN
    PERFORM tasks_internal.require_running(task, attempt), tasks_internal.renew_by_writing(request, task);
    artifact.cid := tasks_internal.store_blob(bytes);
    artifact.size := length(bytes);
    artifact.kind := 'output';
    RETURN tasks_internal.artifact_json(tasks_internal.add_artifact(request, task, attempt.number, artifact, args));
END $$;

-- Of a task that the caller sees. It sees past row security, which would look up the task for each artifact that it
-- counts or skips.
CREATE OR REPLACE FUNCTION tasks_internal.artifact_page(task uuid, of_attempt integer, skipped bigint, most bigint)
RETURNS jsonb LANGUAGE plpgsql STABLE SECURITY DEFINER SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    total constant bigint := (
        SELECT count(*) FROM tasks.task_artifacts WHERE task_id = task AND (of_attempt IS NULL OR attempt = of_attempt));
BEGIN
    RETURN tasks_internal.page(
        to_jsonb(ARRAY(
            SELECT tasks_internal.artifact_json(artifact) FROM (
                SELECT a AS artifact FROM tasks.task_artifacts a
                WHERE task_id = task AND (of_attempt IS NULL OR attempt = of_attempt)
                ORDER BY created_at, cid, title OFFSET skipped LIMIT most) listed)),
        total, CASE WHEN total > skipped + most THEN (skipped + most)::text END);
END $$;

-- Lists a task's artifacts, without their bytes.
CREATE OR REPLACE FUNCTION tasks.artifact_list(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,attempt,limit,after,all}');
    task constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    size constant bigint := tasks_internal.page_size(args);
    skipped constant bigint := coalesce(tasks_internal.number_cursor(args), 0);
BEGIN
    RETURN tasks_internal.artifact_page(task.id, request.attempt, skipped, size);
END $$;

-- Returns one of a task's artifacts, with its bytes. Of several with the same bytes, the one with that `title`.
CREATE OR REPLACE FUNCTION tasks.artifact_download(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,cid,attempt,title}');
    task constant tasks.tasks := tasks_internal.find_task(args ->> 'id');
    wanted constant text := tasks_internal.required_text_arg(args, 'cid', 100);
    artifact tasks.task_artifacts;
BEGIN
    SELECT * INTO artifact FROM tasks.task_artifacts
    WHERE task_id = task.id AND cid = wanted AND coalesce(attempt = request.attempt, true)
    ORDER BY title IS DISTINCT FROM args ->> 'title', created_at, title LIMIT 1;
    IF NOT FOUND THEN
        PERFORM tasks_internal.refuse('not_found',
            format('task %s has no artifact with that CID', tasks_internal.short_id(task.id)),
            hint => format('`task-db artifacts list %s` shows those that it has.', tasks_internal.short_id(task.id)));
    END IF;
    RETURN tasks_internal.artifact_json(artifact) || tasks_internal.blob_json(wanted);
END $$;
