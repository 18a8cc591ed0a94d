-- The board's columns are derived from the status.

-- A column puts old tasks first, so a new one may be far down. These are the five newest of the last day that its `page`
-- has no room for.
CREATE OR REPLACE FUNCTION tasks_internal.with_newest(page jsonb, args jsonb, statuses text[]) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT page || jsonb_build_object('newest', CASE WHEN page ->> 'next' IS NULL THEN '{}' ELSE ARRAY(
        SELECT tasks_internal.listed_json(t)
        FROM unnest(tasks_internal.newest_tasks(tasks_internal.parse_filter(args), tasks_internal.visible_viewers(false),
            statuses, false, 'infinity', 0, 5)) t
        WHERE created_at > tasks_internal.now() - interval '1 day'
            AND NOT page -> 'items' @> jsonb_build_array(jsonb_build_object('id', id))) END)
$$;

-- Returns the visible tasks in the columns of a board. With `recent`, finished ones come latest first, the archive
-- included, and each other column also has the `newest` tasks that it had no room for.
CREATE OR REPLACE FUNCTION tasks.task_board(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{blocked,limit,all,recent}');
    size constant integer := tasks_internal.page_size(args, usual => 10);
BEGIN
    PERFORM tasks_internal.end_due_deferrals();
    RETURN jsonb_build_object('columns', ARRAY(
        SELECT jsonb_build_object('name', name) || CASE
            WHEN NOT tasks_internal.flag_arg(args, 'recent') THEN tasks_internal.list_tasks(args, statuses, size)
            WHEN statuses <@ tasks_internal.end_statuses()
            THEN tasks_internal.list_newest(args, statuses, size) || '{"next": null}'
            ELSE tasks_internal.with_newest(tasks_internal.list_tasks(args, statuses, size), args, statuses) END
        FROM unnest('{todo,doing,paused,review,done,dropped}'::text[]) name, LATERAL (
            SELECT ARRAY(SELECT status FROM unnest(tasks_internal.all_statuses()) status
                WHERE tasks_internal.board_column(status) = name)) in_column (statuses)));
END $$;
