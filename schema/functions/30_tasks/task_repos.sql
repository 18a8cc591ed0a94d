-- Which repository a task is in. 10_base/repositories.sql says how one is spelled and matched.

-- The path in `repo`, or the `repo_path` that an export or a saved list has beside it. A task keeps its path when it is
-- given its own short name again. A path that doesn't end in the given name is dropped, as the name was edited since.
CREATE OR REPLACE FUNCTION tasks_internal.given_path(task tasks.tasks, args jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    given constant text := tasks_internal.repo_arg(args, 'repo');
    saved text;
BEGIN
    IF NOT args ? 'repo_path' THEN
        RETURN CASE WHEN given = task.repo THEN task.repo_path ELSE tasks_internal.repo_path(given) END;
    ELSIF args ->> 'repo_path' <> '' AND tasks_internal.repo_path(given) IS NULL THEN
        saved := tasks_internal.repo_arg(
            jsonb_build_object('repo_path', '/' || ltrim(args ->> 'repo_path', '/')), 'repo_path');
        IF lower(given) = lower(tasks_internal.repo_name(saved)) THEN
            RETURN tasks_internal.repo_path(saved);
        END IF;
    END IF;
    RETURN tasks_internal.repo_path(given);
END $$;
