-- Which repositories have tasks. It reads every visible task: an index for this would slow each write.

-- It sees past row security, as `count_listed` does.
CREATE OR REPLACE FUNCTION tasks_internal.count_by_repo(groups text[])
RETURNS TABLE (repo text, repo_path text, tasks bigint) LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT repo, repo_path, count(*) FROM tasks_internal.all_tasks() WHERE viewers = ANY (groups) GROUP BY 1, 2
$$;

-- Lists the repositories of the visible tasks, the archive included, each with its number of `tasks` and the `filter`
-- that selects it. Namesakes are listed apart. The entry whose `repo` is null counts the tasks that have none.
CREATE OR REPLACE FUNCTION tasks.repo_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_request(args, '{}');
    SELECT tasks_internal.whole_list(jsonb_agg(
        to_jsonb(known) || jsonb_build_object('filter', tasks_internal.repo_spelling(repo, repo_path))
        ORDER BY lower(repo), repo_path NULLS FIRST))
    FROM (
        -- A veiled path sorts after the plain one that it stands for.
        SELECT min(repo COLLATE "C") AS repo, min(repo_path COLLATE "C") AS repo_path, sum(tasks) AS tasks
        FROM tasks_internal.count_by_repo(tasks_internal.all_visible_viewers())
        GROUP BY tasks_internal.repo_key(repo, repo_path)) known;
$$;
