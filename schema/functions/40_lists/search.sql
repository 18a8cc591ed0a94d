-- Full-text search over titles, descriptions, acceptance lists, tags and notes, the archive included. Under row
-- security `@@` can't use an index, so the look-up sees past it and applies visibility itself.

CREATE OR REPLACE FUNCTION tasks_internal.search_matches(words text)
RETURNS TABLE (id uuid, rank real, created_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET client_min_messages = warning SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    query constant tsquery := websearch_to_tsquery('english', words);
    names constant text[] := tasks_internal.caller_names();
BEGIN
    RETURN QUERY
        SELECT t.id, max(ts_rank(d.document, query)), t.created_at
        FROM tasks_internal.search_documents d JOIN tasks_internal.all_tasks() t ON t.id = d.task_id
        WHERE d.document @@ query AND tasks_internal.is_visible(t.viewers, names)
        GROUP BY t.id, t.created_at;
    -- Whole words miss part of a path, a stop word, and scripts that are written without spaces.
    IF NOT FOUND THEN
        RETURN QUERY
            SELECT t.id, 0::real, t.created_at FROM tasks_internal.all_tasks() t
            WHERE tasks_internal.is_visible(t.viewers, names)
                AND strpos(lower(concat_ws(' ', t.content, t.description, array_to_string(t.acceptance, ' '))),
                    lower(btrim(words))) > 0;
    END IF;
END $$;

-- Finds tasks by the words in their title, description, acceptance list, tags and notes, best match first. The
-- first page also has the ten newest `facts` that match.
CREATE OR REPLACE FUNCTION tasks.task_search(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{query,limit,after,all}');
    words constant text := tasks_internal.required_text_arg(args, 'query', 1000);
    size constant integer := tasks_internal.page_size(args);
    skipped constant bigint := coalesce(tasks_internal.number_cursor(args), 0);
    ids constant uuid[] :=
        ARRAY(SELECT id FROM tasks_internal.search_matches(words) ORDER BY rank DESC, created_at DESC, id);
BEGIN
    PERFORM tasks_internal.end_due_deferrals();
    RETURN tasks_internal.page(
        (SELECT jsonb_agg((SELECT tasks_internal.task_json(t) FROM tasks_internal.all_tasks() t WHERE t.id = hit.id))
         FROM (SELECT id FROM unnest(ids) id OFFSET skipped LIMIT size) hit),
        cardinality(ids),
        CASE WHEN cardinality(ids) > skipped + size THEN (skipped + size)::text END
    ) || jsonb_build_object('facts', CASE skipped WHEN 0 THEN tasks_internal.facts_matching(words) ELSE '[]' END);
END $$;
