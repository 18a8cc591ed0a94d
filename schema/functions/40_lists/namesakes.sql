-- Namesakes are repositories with the same short name, such as acme/api and zenith/api.

-- How many tasks that the caller could take, or holds, are left out of `here` because they are a namesake's. It reads
-- only indexes, and stops counting soon after `cap`.
CREATE OR REPLACE FUNCTION tasks_internal.count_namesake_tasks(here text, cap integer DEFAULT 1000) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    keys constant text[] := tasks_internal.repo_keys(here);
    name constant text := tasks_internal.repo_name(here);
    lanes text[];
BEGIN
    IF tasks_internal.repo_path(here) IS NULL THEN
        RETURN 0;
    END IF;
    lanes := ARRAY(SELECT lane FROM unnest(tasks_internal.own_lanes(name)) lane
        WHERE NOT tasks_internal.lane_suits_repo(lane, keys));
    RETURN least(cap + 1,
        tasks_internal.count_in_lanes(lanes, 'pending', '{false,true}', cap)
        + tasks_internal.count_in_lanes(lanes, 'paused', '{false,true}', cap)
        + (SELECT count(*) FROM (
                SELECT repo, repo_path FROM tasks.tasks WHERE holder = tasks_internal.name_in_role()
                ORDER BY started_at DESC LIMIT cap + 1) held
            WHERE lower(repo) = lower(name) AND NOT tasks_internal.is_in_repo(repo, repo_path, keys)));
END $$;
