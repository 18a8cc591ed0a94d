-- Links that never block: a task relates to another, was discovered from it, or duplicates it. They have a table of
-- their own, because readers of `task_dependencies` take every row as blocking.
--
-- A link belongs to the task that it starts from, whose editors make it. Only those who see both tasks see the link and
-- its events, so it never tells of a hidden task.

-- NULL for "blocks", which is a dependency.
CREATE OR REPLACE FUNCTION tasks_internal.link_type_arg(args jsonb) RETURNS text
LANGUAGE sql AS $$
    SELECT nullif(tasks_internal.choice_arg(args, 'type', '{blocks,relates,discovered-from,duplicates}'), 'blocks')
$$;

-- Returns whether the link is new. "relates" reads the same from both ends, so its reverse counts as the same link.
CREATE OR REPLACE FUNCTION tasks_internal.store_link(
    request tasks_internal.request, task uuid, other uuid, link_type text
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tasks.task_links SELECT task, other, link_type
    WHERE link_type <> 'relates'
        OR NOT EXISTS (SELECT FROM tasks.task_links WHERE (task_id, linked_to, type) = (other, task, link_type))
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM tasks.task_log_event(request, task, 'link_added',
        changes => jsonb_build_object(link_type, jsonb_build_object('old', NULL, 'new', other)));
    RETURN true;
END $$;

-- The caller holds the graph's lock, which keeps the other task from being pruned meanwhile.
CREATE OR REPLACE FUNCTION tasks_internal.add_link(
    request tasks_internal.request, task tasks.tasks, other uuid, link_type text
) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.require_editor(request, task, 'add links to');
    IF other = task.id THEN
        PERFORM tasks_internal.refuse('invalid', 'a task can''t be linked to itself', hint => 'Name another task.');
    ELSIF tasks_internal.store_link(request, task.id, other, link_type) THEN
        RETURN tasks_internal.write_result(task, changed => true);
    END IF;
    RETURN tasks_internal.write_result(task, changed => false,
        warnings => '{"Nothing changed: the tasks already have this link."}');
END $$;

-- Removes a task's links of this type, or with NULL of any, to the task whose id starts with `reference`. Returns
-- whether there was one.
CREATE OR REPLACE FUNCTION tasks_internal.remove_links(
    request tasks_internal.request, task uuid, reference text, link_type text
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    bounds constant record := tasks_internal.id_range(reference);
    others bigint;
BEGIN
    WITH removed AS (
        DELETE FROM tasks.task_links
        WHERE type = coalesce(link_type, type) AND (task_id = task AND linked_to BETWEEN bounds.low AND bounds.high
            OR type = 'relates' AND linked_to = task AND task_id BETWEEN bounds.low AND bounds.high)
        RETURNING *, CASE task_id WHEN task THEN linked_to ELSE task_id END AS other)
    SELECT count(DISTINCT other) INTO others
    FROM removed, tasks.task_log_event(request, task_id, 'link_removed',
        changes => jsonb_build_object(type, jsonb_build_object('old', linked_to, 'new', NULL)));
    IF others > 1 THEN
        PERFORM tasks_internal.refuse('conflict',
            format('task %s is linked to several tasks whose ids start with %s', tasks_internal.short_id(task),
                btrim(reference)),
            hint => 'Give more of the id.');
    END IF;
    RETURN others = 1;
END $$;
