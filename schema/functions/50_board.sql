-- The board's columns are derived from the status.

CREATE OR REPLACE FUNCTION tasks_internal.board_column(status text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE status
        WHEN 'pending' THEN 'todo'
        WHEN 'in_progress' THEN 'doing'
        WHEN 'paused' THEN 'paused'
        WHEN 'review' THEN 'review'
        WHEN 'completed' THEN 'done'
        ELSE 'dropped'
    END
$$;

CREATE OR REPLACE FUNCTION tasks.task_board(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{limit,all}');
    size constant integer := tasks_internal.page_size(args, usual => 10);
BEGIN
    RETURN jsonb_build_object('columns', ARRAY(
        SELECT jsonb_build_object('name', name) || tasks_internal.list_tasks(args, ARRAY(
            SELECT status FROM unnest(tasks_internal.all_statuses()) status
            WHERE tasks_internal.board_column(status) = name), size)
        FROM unnest('{todo,doing,paused,review,done,dropped}'::text[]) name));
END $$;
