-- The filters that `list`, `ready`, `board`, `search` and the counts share.

CREATE OR REPLACE FUNCTION tasks_internal.filter_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT '{project,repo,target,scope,team,source,kind,parent_id,correlation_id,assignee,created_by,priority,tags,
        type,due_before}'::text[]
$$;

-- A task row whose non-null fields are the values to match. Its `repo` is as the caller spelled it, path and all,
-- and its `due` is a time to be before. `deadline` is that time's day in the caller's zone, for tasks that are due
-- on a whole day.
CREATE OR REPLACE FUNCTION tasks_internal.parse_filter(args jsonb) RETURNS tasks.tasks
LANGUAGE plpgsql AS $$
DECLARE
    example tasks.tasks;
BEGIN
    IF jsonb_strip_nulls(args) ?| tasks_internal.filter_keys() THEN
        example := tasks_internal.with_fields(example,
            (SELECT jsonb_object_agg(CASE key WHEN 'due_before' THEN 'due' ELSE key END, value)
             FROM jsonb_each(args) WHERE value NOT IN ('null', '""', '[]')));
        example.repo := tasks_internal.wanted_repo(args);
        example.deadline := CASE WHEN example.due IS NOT NULL THEN left(args ->> 'due_before', 10) || ' 00:00Z' END;
        example.created_by := tasks_internal.profile_arg(args, 'created_by');
        example.type := CASE WHEN args ->> 'type' <> '' THEN (tasks_internal.find_type(args ->> 'type', NULL)).name END;
    END IF;
    IF args ->> 'blocked' IS NOT NULL THEN
        example.blocked := tasks_internal.flag_arg(args, 'blocked');
    END IF;
    RETURN example;
END $$;

-- The statuses that `status` names, in the order of a listing. All of them if it names none.
CREATE OR REPLACE FUNCTION tasks_internal.statuses_arg(args jsonb) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    statuses text[] := tasks_internal.all_statuses();
BEGIN
    IF args ->> 'status' <> '[]' THEN
        statuses := ARRAY(
            SELECT status FROM unnest(statuses) status
            WHERE status IN (
                SELECT unnest(CASE lower(word) WHEN 'open' THEN tasks_internal.open_statuses() WHEN 'all' THEN statuses
                    ELSE ARRAY[tasks_internal.parse_status(word)] END)
                FROM unnest(tasks_internal.list_arg(args, 'status', 20)) word)
            ORDER BY array_position(statuses, status));
    END IF;
    RETURN statuses;
END $$;

-- The ids of the live tasks that have these tags, or NULL where a plain scan is quicker: if there are over 500, which
-- soon fill a page, or if the caller has few tasks. It sees past row security, under which `@>` can't use the index.
-- The caller's own query then drops the hidden ones.
CREATE OR REPLACE FUNCTION tasks_internal.rarely_tagged(wanted text[]) RETURNS uuid[]
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET enable_bitmapscan = on AS $$
BEGIN
    IF cardinality(tasks_internal.some_tasks_of(tasks_internal.visible_viewers(archived => false), 100)) < 100 THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT CASE WHEN count(*) <= 500 THEN coalesce(array_agg(id), '{}') END
        FROM (SELECT id FROM tasks.tasks WHERE tags @> wanted AND tags <> '{}' LIMIT 501) tagged);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.is_like(t tasks.tasks, example tasks.tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (example.project IS NULL OR t.project = example.project)
        AND (example.repo IS NULL OR tasks_internal.is_in_repo(t.repo, t.repo_path, tasks_internal.repo_keys(example.repo)))
        AND (example.target IS NULL OR t.target = example.target)
        AND (example.scope IS NULL OR t.scope = example.scope)
        AND (example.team IS NULL OR t.team = example.team)
        AND (example.source IS NULL OR t.source = example.source)
        AND (example.kind IS NULL OR t.kind = example.kind)
        AND (example.type IS NULL OR t.type = example.type)
        AND (example.parent_id IS NULL OR t.parent_id = example.parent_id)
        AND (example.correlation_id IS NULL OR t.correlation_id = example.correlation_id)
        AND (example.assignee IS NULL OR t.assignee = example.assignee)
        AND (example.created_by IS NULL OR t.created_by = example.created_by)
        AND (example.priority IS NULL OR t.priority = example.priority)
        AND (example.due IS NULL OR t.due < CASE WHEN t.due_is_day THEN example.deadline ELSE example.due END)
        AND (example.blocked IS NULL OR t.blocked = example.blocked)
        AND (example.tags IS NULL OR t.tags @> example.tags)
$$;

-- The tasks that match `example`, and are `among` these ids if any are given. Call it from a function that is planned
-- anew each time: PostgreSQL then inlines it, and drops the test for each filter that was not given.
CREATE OR REPLACE FUNCTION tasks_internal.tasks_like(example tasks.tasks, among uuid[], archived boolean)
RETURNS SETOF tasks.tasks LANGUAGE sql STABLE AS $$
    SELECT * FROM tasks_internal.all_tasks() t
    WHERE CASE WHEN archived THEN t.archived_at IS NOT NULL ELSE t.archived_at IS NULL END
        AND (among IS NULL OR t.id = ANY (among)) AND tasks_internal.is_like(t, example)
$$;
