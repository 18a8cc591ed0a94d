-- The brief's lists of what nobody can start now: stories that are stuck or put aside, and tasks that wait for a time.

-- `stories` need attention, and `stories_aside` are paused or deferred. To tell takes a look at each one's slices, so it
-- looks at the repository's best 200 open stories, among the best 2,000 for each set of viewers.
CREATE OR REPLACE FUNCTION tasks_internal.brief_stories(live text[], keys text[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids uuid[];
    is_cut boolean;
    stuck jsonb[];
    aside jsonb[];
BEGIN
    SELECT array_agg(id ORDER BY rank) FILTER (WHERE is_here AND rank <= 200
            AND (is_aside OR NOT EXISTS (SELECT FROM tasks_internal.slices_to_come(ranked.id)))),
        max(place) = 2000 OR count(*) FILTER (WHERE is_here) > 200
    INTO ids, is_cut FROM (
        SELECT near.*, row_number() OVER (ORDER BY NOT is_here, urgency, created_at) AS rank
        FROM unnest(live) seen, LATERAL (
            -- It stops at the 201st that is here. The 2,000th is kept, to show that there may be more.
            SELECT * FROM (
                SELECT id, urgency, created_at, status = 'paused' OR deferred_until IS NOT NULL AS is_aside,
                    tasks_internal.is_in_repo(repo, repo_path, keys) IS NOT FALSE AS is_here,
                    row_number() OVER (ORDER BY urgency, created_at ROWS CURRENT ROW) AS place
                FROM tasks.tasks WHERE viewers = seen AND kind = 'story' AND finished_at IS NULL
                ORDER BY urgency, created_at LIMIT 2000) best
            WHERE is_here OR place = 2000 LIMIT 201) near) ranked;
    IF ids IS NOT NULL THEN
        SELECT array_agg(tasks_internal.brief_item(story, 100) || CASE WHEN tasks_internal.is_untrusted(story.source)
                THEN '{}' ELSE jsonb_build_object('attention', attention) END) FILTER (WHERE attention IS NOT NULL),
            array_agg(tasks_internal.brief_item(story, 100) || CASE WHEN tasks_internal.is_untrusted(story.source)
                THEN '{}' ELSE jsonb_build_object('paused', story.status = 'paused') END)
                FILTER (WHERE story.status = 'paused' OR story.deferred_until IS NOT NULL)
        INTO stuck, aside
        FROM tasks_internal.tasks_in_order(ids) story, tasks_internal.attention_of(story) attention;
    END IF;
    RETURN jsonb_build_object(
        'stories', tasks_internal.brief_sample(stuck[:3], coalesce(cardinality(stuck), 0), is_cut AND stuck IS NOT NULL),
        'stories_aside',
        tasks_internal.brief_sample(aside[:3], coalesce(cardinality(aside), 0), is_cut AND aside IS NOT NULL));
END $$;

-- The caller's pending tasks that wait for a time, soonest first. The brief's `blocked` counts them too.
CREATE OR REPLACE FUNCTION tasks_internal.brief_deferred(lanes text[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids constant uuid[] := ARRAY(
        SELECT id FROM unnest(lanes) mine (lane), LATERAL (
            SELECT id, deferred_until FROM tasks.tasks t
            WHERE t.lane = mine.lane AND deferred_until IS NOT NULL AND (status = 'pending') IS TRUE
            ORDER BY deferred_until LIMIT tasks_internal.brief_count_cap() + 1) soonest
        ORDER BY deferred_until LIMIT tasks_internal.brief_count_cap() + 1);
BEGIN
    RETURN tasks_internal.brief_page(to_jsonb(tasks_internal.brief_items(ids[:3])), cardinality(ids));
END $$;
