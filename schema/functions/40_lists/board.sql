-- The board's columns are derived from the status.

-- The most recently finished tasks in these statuses. It reads every finished task that isn't archived, because an
-- index by finishing time would slow each completion.
CREATE OR REPLACE FUNCTION tasks_internal.latest_finished(args jsonb, statuses text[], size integer) RETURNS jsonb
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    example constant tasks.tasks := tasks_internal.parse_filter(args);
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
BEGIN
    RETURN tasks_internal.page(
        (SELECT jsonb_agg(tasks_internal.task_json(task)) FROM (
            SELECT t FROM tasks_internal.tasks_like(example, NULL, false) t
            WHERE viewers = ANY (groups) AND status = ANY (statuses)
            ORDER BY finished_at DESC LIMIT size) latest (task)),
        tasks_internal.count_listed(example, NULL, false, groups, statuses), NULL);
END $$;

-- Returns the visible tasks in the columns of a board.
CREATE OR REPLACE FUNCTION tasks.task_board(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request :=
        tasks_internal.begin_request(args, tasks_internal.filter_keys() || '{limit,all,recent}');
    size constant integer := tasks_internal.page_size(args, usual => 10);
BEGIN
    PERFORM tasks_internal.end_due_deferrals();
    RETURN jsonb_build_object('columns', ARRAY(
        SELECT jsonb_build_object('name', name) || CASE
            WHEN statuses <@ tasks_internal.end_statuses() AND tasks_internal.flag_arg(args, 'recent')
            THEN tasks_internal.latest_finished(args, statuses, size)
            ELSE tasks_internal.list_tasks(args, statuses, size) END
        FROM unnest('{todo,doing,paused,review,done,dropped}'::text[]) name, LATERAL (
            SELECT ARRAY(SELECT status FROM unnest(tasks_internal.all_statuses()) status
                WHERE tasks_internal.board_column(status) = name)) in_column (statuses)));
END $$;
