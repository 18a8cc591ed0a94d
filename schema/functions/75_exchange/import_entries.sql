-- One entry of an import: the row that it becomes. import.sql has the steps.

-- The usual spelling skips `parse_time`, whose error handling costs more than the rest of an entry.
CREATE OR REPLACE FUNCTION tasks_internal.time_arg(args jsonb, key text) RETURNS timestamptz
LANGUAGE sql AS $$
    SELECT CASE WHEN args ->> key LIKE '20__-__-__T__:__:__%+00:00' THEN (args ->> key)::timestamptz
        WHEN args ->> key IS NOT NULL THEN tasks_internal.parse_time(args ->> key, key) END
$$;

-- The keys of an entry that many entries have in common, such as status, project and tags. Each distinct set of them
-- is checked only once.
CREATE OR REPLACE FUNCTION tasks_internal.entry_labels(entry jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT entry - '{key,label,lifecycle,content,description,parent,due,acceptance,depends_on,notes,metadata,
        created_at,updated_at,started_at,finished_at,archived_at}'::text[]
$$;

-- A task that has only these labels. No key sets its creator, team or holder, so an import can't forge those. Its
-- scope can only be "personal", which keeps it out of a shared repository's team.
CREATE OR REPLACE FUNCTION tasks_internal.labelled_task(request tasks_internal.request, labels jsonb)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
DECLARE
    task tasks.tasks := tasks_internal.blank_task(request.profile, 'import');
BEGIN
    PERFORM tasks_internal.check_keys(labels, '{status,scope,held,series,self_ended}'::text[] || tasks_internal.imported_fields());
    task.status := tasks_internal.parse_status(coalesce(labels ->> 'status', 'pending'));
    -- The kind comes after the check, because the hierarchy is judged once the story is known.
    task := tasks_internal.with_fields(task, labels - '{kind,scope}'::text[]);
    IF tasks_internal.choice_arg(labels, 'scope', '{personal}') IS NULL THEN
        task := tasks_internal.as_shared(task, CASE WHEN labels ->> 'repo' LIKE '%|%' THEN labels ->> 'repo'
            ELSE tasks_internal.repo_spelling(task.repo, task.repo_path) END);
    END IF;
    PERFORM tasks_internal.check_task(request, NULL, task);
    task.kind := nullif(tasks_internal.choice_arg(labels, 'kind', '{story,slice}'), 'slice');
    task.urgency := 3 - task.priority;
    task.self_ended := nullif(task.kind IS NOT NULL AND task.status IN ('completed', 'cancelled')
        AND tasks_internal.flag_arg(labels, 'self_ended'), false);
    task.series := tasks_internal.uuid_or_null(labels ->> 'series');
    task.on_hold := task.status = ANY (tasks_internal.open_statuses()) AND (tasks_internal.flag_arg(labels, 'held')
        OR tasks_internal.holds_follow_ups(tasks_internal.checked_run_of(request)));

    IF task.every IS NOT NULL THEN
        PERFORM tasks_internal.check_recurrence(request, NULL, task);
    END IF;
    IF task.status = 'review' THEN
        PERFORM tasks_internal.refuse('invalid', 'only an order can be in review', hint => 'Import it as paused.');
    ELSIF task.on_hold THEN
        task.status := 'pending';
    ELSIF task.status = 'in_progress' AND task.kind IS NULL THEN
        IF task.assignee <> request.profile OR request.profile <> ALL (task.allowed_profiles) THEN
            PERFORM tasks_internal.refuse('forbidden', 'it is in progress, but it is for another agent',
                hint => 'Import it as paused.');
        END IF;
        task.holder := request.profile;
        task.attempt := 1;
    END IF;
    RETURN task;
END $$;

-- Adds an entry's own text and dates to its labels. `moment` stands in for a missing date.
CREATE OR REPLACE FUNCTION tasks_internal.imported_task(task tasks.tasks, entry jsonb, id uuid, moment timestamptz)
RETURNS tasks.tasks LANGUAGE plpgsql AS $$
BEGIN
    task.id := id;
    task.content := tasks_internal.required_text_arg(entry, 'content', 4000);
    task.description := tasks_internal.text_arg(entry, 'description', 100000);
    IF entry ? 'acceptance' THEN
        task := tasks_internal.with_fields(task, jsonb_build_object('acceptance', entry -> 'acceptance'));
    END IF;
    IF entry ? 'due' THEN
        task := tasks_internal.with_fields(task, jsonb_build_object('due', entry -> 'due'));
    END IF;
    task.updated_at := tasks_internal.time_arg(entry, 'updated_at');
    task.started_at := tasks_internal.time_arg(entry, 'started_at');
    task.finished_at := tasks_internal.time_arg(entry, 'finished_at');
    task.archived_at := tasks_internal.time_arg(entry, 'archived_at');
    task.created_at := coalesce(tasks_internal.time_arg(entry, 'created_at'),
        least(moment, task.updated_at, task.started_at, task.finished_at));
    task.updated_at := coalesce(task.updated_at, greatest(task.created_at, task.started_at, task.finished_at));

    IF task.status = ANY (tasks_internal.end_statuses()) THEN
        task.finished_at := coalesce(task.finished_at, task.updated_at);
    ELSIF coalesce(task.finished_at, task.archived_at) IS NOT NULL THEN
        PERFORM tasks_internal.refuse('invalid', format('a task that is %s is not finished or archived', task.status),
            hint => 'Leave out finished_at and archived_at.');
    ELSIF task.status = 'in_progress' THEN
        task.started_at := coalesce(task.started_at, task.updated_at);
    END IF;
    RETURN task;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.imported_notes(task tasks.tasks, entry jsonb) RETURNS tasks.task_notes[]
LANGUAGE plpgsql AS $$
DECLARE
    given jsonb;
    note tasks.task_notes;
    notes tasks.task_notes[] := '{}';
BEGIN
    FOREACH given IN ARRAY tasks_internal.objects_arg(entry, 'notes', 100000) LOOP
        PERFORM tasks_internal.check_keys(given, '{text,created_at}');
        note.task_id := task.id;
        note.author := task.created_by;
        note.text := tasks_internal.required_text_arg(given, 'text', 100000);
        note.created_at := coalesce(tasks_internal.time_arg(given, 'created_at'), task.updated_at);
        notes := array_append(notes, note);
    END LOOP;
    RETURN notes;
END $$;

-- Whether an entry differs from its stored task in a way worth reporting: another title or due date, a later change,
-- or an end that the store lacks. A task that has merely moved on since the export doesn't count.
CREATE OR REPLACE FUNCTION tasks_internal.says_more(entry jsonb, stored tasks.tasks) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (entry ->> 'content' <> stored.content
            AND normalize(entry ->> 'content', NFKC) <> normalize(stored.content, NFKC))
        OR (entry ->> 'status' = ANY (tasks_internal.end_statuses()) AND stored.finished_at IS NULL)
        OR tasks_internal.time_arg(entry, 'updated_at') > stored.updated_at
        OR (entry ->> 'due' IS NOT NULL
            AND (tasks_internal.with_fields(stored, jsonb_build_object('due', entry -> 'due'))).due
                IS DISTINCT FROM stored.due);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.imported_metadata(task tasks.tasks, metadata jsonb)
RETURNS tasks.task_metadata LANGUAGE plpgsql AS $$
DECLARE
    size constant integer := octet_length(metadata::text);
BEGIN
    IF jsonb_typeof(metadata) <> 'object' THEN
        PERFORM tasks_internal.refuse('invalid', 'metadata must be a JSON object', hint => 'Write it as {"key": …}.');
    ELSIF size > 16 * 1024 * 1024 THEN
        PERFORM tasks_internal.refuse('too_large', 'its metadata is over the limit of 16 MiB', hint => 'Shorten it.');
    ELSIF metadata @? 'strict $.**{64}' THEN
        PERFORM tasks_internal.refuse('too_large', 'its metadata nests deeper than 64 levels', hint => 'Flatten it.');
    END IF;
    RETURN ROW(task.id, task.created_by, metadata);
END $$;
