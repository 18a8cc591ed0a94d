-- Stories that won't move on unless somebody acts. 30_tasks/story_endings.sql says when that is.

-- A story with one of these needs no attention, and most have one. PostgreSQL inlines this, so asking it first is several
-- times as quick as calling `attention_of` for every story. The subquery keeps the planner off the lanes' index.
CREATE OR REPLACE FUNCTION tasks_internal.slices_to_come(story uuid) RETURNS SETOF uuid
LANGUAGE sql STABLE AS $$
    SELECT id FROM tasks.tasks WHERE parent_id = story AND status = (SELECT 'pending') AND NOT on_hold LIMIT 1
$$;

-- Those that the caller sees, best first. With `in_repo`, that repository's and those that have none.
CREATE OR REPLACE FUNCTION tasks_internal.stories_needing_attention(in_repo text) RETURNS SETOF tasks.tasks
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    groups constant text[] := tasks_internal.visible_viewers(archived => false);
    keys constant text[] := tasks_internal.repo_keys(in_repo);
BEGIN
    RETURN QUERY
        SELECT * FROM tasks.tasks story
        WHERE viewers = ANY (groups) AND kind = 'story' AND finished_at IS NULL
            AND coalesce(tasks_internal.is_in_repo(repo, repo_path, keys), true)
            AND CASE WHEN NOT EXISTS (SELECT FROM tasks_internal.slices_to_come(story.id))
                THEN tasks_internal.attention_of(story) END IS NOT NULL
        ORDER BY urgency, created_at, arrival;
END $$;

-- What `ready` adds when it has nothing to offer: the first 20 as `stories`, and `stories_total`. No key if there are none.
CREATE OR REPLACE FUNCTION tasks_internal.stalled_stories_json(in_repo text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    stories constant tasks.tasks[] := ARRAY(SELECT story FROM tasks_internal.stories_needing_attention(in_repo) story);
BEGIN
    RETURN CASE WHEN stories = '{}' THEN '{}' ELSE jsonb_build_object(
        'stories', ARRAY(SELECT tasks_internal.task_json(story) FROM unnest(stories[:20]) story),
        'stories_total', cardinality(stories)) END;
END $$;
