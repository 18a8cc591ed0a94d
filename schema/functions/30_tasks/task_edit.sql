-- An edit by somebody who read the task a while ago, as a person with a form has.

-- Applies `changes` as `task_update` would, unless a field in `was` no longer has the value given there.
CREATE OR REPLACE FUNCTION tasks.task_edit(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{id,changes,was,session,no_notify}');
    task constant uuid := (tasks_internal.find_task(args ->> 'id')).id;
    moved text;
BEGIN
    -- A change of story or status would take its locks in another order.
    PERFORM tasks_internal.check_keys(args -> 'changes', tasks_internal.fields_except('{parent_id}')),
        tasks_internal.check_keys(args -> 'was', tasks_internal.field_keys());
    PERFORM tasks_internal.lock_with_stories(ARRAY[task]);
    SELECT string_agg(key, ', ') INTO moved
    FROM tasks_internal.task_json(tasks_internal.lock_task(task)) stored, jsonb_each(args -> 'was')
    WHERE stored -> key <> value;
    IF moved IS NOT NULL THEN
        PERFORM tasks_internal.refuse('conflict',
            format('somebody has just changed task %s: %s', tasks_internal.short_id(task), moved),
            hint => 'Read it again, and then save.');
    END IF;
    RETURN tasks_internal.update_tasks(request, ARRAY[task], args -> 'changes') -> 0;
END $$;
