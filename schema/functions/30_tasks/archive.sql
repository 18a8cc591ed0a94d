-- Moving finished tasks to the archive, back from it, and out of it for good. The role that runs the public functions
-- may not delete tasks, so these helpers run as the schema's owner. That puts them past row security, which is why
-- each checks the right to edit by itself.

CREATE OR REPLACE FUNCTION tasks_internal.archive_finished(
    request tasks_internal.request, cutoff timestamptz, only_id uuid DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
    moment constant timestamptz := tasks_internal.now();
    archived bigint;
BEGIN
    WITH moved AS (
        DELETE FROM tasks.tasks WHERE id = ANY (ARRAY(
            SELECT id FROM tasks.tasks t
            WHERE viewers = ANY (groups) AND status = ANY (tasks_internal.end_statuses()) AND finished_at <= cutoff
                AND tasks_internal.may_edit(request, t) AND (only_id IS NULL OR id = only_id)
            FOR UPDATE SKIP LOCKED))
        RETURNING jsonb_populate_record(tasks, jsonb_build_object('archived_at', moment)) AS task),
    stored AS (INSERT INTO tasks.task_archive SELECT (task).* FROM moved RETURNING id)
    SELECT count(tasks.task_log_event(request, id, 'archived')) INTO archived FROM stored;
    RETURN archived;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.unarchive(task_id uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    task tasks.tasks;
BEGIN
    DELETE FROM tasks.task_archive WHERE id = task_id RETURNING * INTO STRICT task;
    task.archived_at := NULL;
    INSERT INTO tasks.tasks VALUES (task.*);
END $$;

-- Deletes archived tasks for good. It keeps any that an open task depends on, refers to or links to, and deletes a
-- story and its slices only all together. Notes, events, inputs and attempts stay, visible to the owner alone,
-- until retention removes them.
CREATE OR REPLACE FUNCTION tasks_internal.prune_archive(
    request tasks_internal.request, cutoff timestamptz, dry_run boolean
) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    old_enough uuid[];
    pruned uuid[];
BEGIN
    PERFORM tasks_internal.lock_named('dependencies');
    old_enough := ARRAY(
        SELECT id FROM tasks.task_archive t
        WHERE archived_at <= cutoff AND tasks_internal.may_edit(request, ROW(t.*)::tasks.tasks)
        FOR UPDATE SKIP LOCKED);

    WITH unneeded AS (
        SELECT id, coalesce(parent_id, id) AS family FROM unnest(old_enough) id JOIN tasks.task_archive USING (id)
        WHERE NOT EXISTS (
            SELECT FROM tasks.task_dependencies d JOIN tasks.tasks dependant ON dependant.id = d.task_id
            WHERE d.depends_on = task_archive.id AND dependant.status = ANY (tasks_internal.open_statuses()))
            AND NOT EXISTS (
                SELECT FROM tasks.task_links l JOIN tasks.tasks linking ON linking.id = l.task_id
                WHERE l.linked_to = task_archive.id AND linking.status = ANY (tasks_internal.open_statuses())
                    -- Keeping it for a hidden task would tell the caller of that task.
                    AND tasks_internal.is_visible(linking.viewers, (SELECT tasks_internal.caller_names())))
            AND NOT EXISTS (
                SELECT FROM tasks_internal.watches w JOIN tasks.tasks waiting ON waiting.id = w.watcher
                WHERE w.watched = task_archive.id AND waiting.status = ANY (tasks_internal.open_statuses()))),
    families AS (SELECT family, array_agg(id) AS members FROM unneeded GROUP BY family)
    SELECT ARRAY(
        SELECT unnest(members) FROM families
        WHERE cardinality(members) = 1 + (SELECT count(*) FROM tasks_internal.all_tasks() WHERE parent_id = family))
    INTO pruned;

    IF NOT dry_run THEN
        DELETE FROM tasks.task_archive WHERE id = ANY (pruned);
        DELETE FROM tasks.task_dependencies WHERE task_id = ANY (pruned) OR depends_on = ANY (pruned);
        DELETE FROM tasks.task_links WHERE task_id = ANY (pruned) OR linked_to = ANY (pruned);
        DELETE FROM tasks_internal.search_documents WHERE task_id = ANY (pruned);
        DELETE FROM tasks_internal.watches WHERE watcher = ANY (pruned) OR watched = ANY (pruned);
        DELETE FROM tasks_internal.idempotency_keys WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_metadata WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_messages WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_artifacts WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_evidence WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_landings WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_checkpoints WHERE task_id = ANY (pruned);
        DELETE FROM tasks_internal.question_messages WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_questions WHERE task_id = ANY (pruned);
        DELETE FROM tasks.task_bids WHERE task_id = ANY (pruned);
        DELETE FROM tasks_internal.removals WHERE task_id = ANY (pruned);
        DELETE FROM tasks.model_runs WHERE request.profile IN (agent, 'owner') AND finished_at <= cutoff;
        PERFORM tasks.task_log_event(request, id, 'pruned') FROM unnest(pruned) id;
    END IF;
    RETURN jsonb_build_object(
        'pruned', cardinality(pruned), 'kept', cardinality(old_enough) - cardinality(pruned), 'dry_run', dry_run);
END $$;

-- Moves to the archive the caller's tasks that finished longer ago than `older_than`.
CREATE OR REPLACE FUNCTION tasks.task_archive_old(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{older_than,id,session}');
    only_id constant uuid := CASE WHEN args ->> 'id' IS NOT NULL THEN (tasks_internal.find_task(args ->> 'id')).id END;
    age constant interval := tasks_internal.parse_duration(coalesce(args ->> 'older_than', '0'), 'older_than');
BEGIN
    RETURN jsonb_build_object('archived',
        tasks_internal.archive_finished(request, tasks_internal.now() - age, only_id));
END $$;

-- Deletes for good the caller's tasks that were archived longer ago than `older_than`.
CREATE OR REPLACE FUNCTION tasks.task_prune(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{older_than,dry_run,session}');
    age constant interval := tasks_internal.parse_duration(coalesce(args ->> 'older_than', '90d'), 'older_than');
BEGIN
    RETURN tasks_internal.prune_archive(request, tasks_internal.now() - age, tasks_internal.flag_arg(args, 'dry_run'));
END $$;
