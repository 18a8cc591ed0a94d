-- Search over ids, titles, descriptions, acceptance lists, tags and notes, the archive included. search_terms.sql says
-- what matches. Ranking every match of a common word would take as long as the store is large, so only the newest 500
-- matching documents are ranked. The others follow them, newest first, and are read when a page reaches them.

CREATE OR REPLACE FUNCTION tasks_internal.is_wanted(
    t tasks.tasks, example tasks.tasks, statuses text[], only_archived boolean
) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (t.status = ANY (statuses) AND (t.archived_at IS NOT NULL OR NOT only_archived)
        AND tasks_internal.is_like(t, example)) IS TRUE
$$;

-- The tasks whose id starts with these words, if they can be an id.
CREATE OR REPLACE FUNCTION tasks_internal.matches_by_id(
    words text, example tasks.tasks, statuses text[], only_archived boolean
) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    reference constant text := ltrim(btrim(words), '#');
    bounds record;
BEGIN
    IF reference !~* '^[0-9a-f]{4}(-?[0-9a-f]){0,28}$' THEN
        RETURN '{}';
    END IF;
    bounds := tasks_internal.id_range(reference);
    RETURN ARRAY(SELECT id FROM tasks_internal.all_tasks() t
        WHERE id BETWEEN bounds.low AND bounds.high AND tasks_internal.is_wanted(t, example, statuses, only_archived)
        ORDER BY id);
END $$;

-- Which `field` matched, and its words around the match. `note` is 0 for the task's own text, and NULL for its id.
CREATE OR REPLACE FUNCTION tasks_internal.match_json(terms tasks_internal.search_term[], task tasks.tasks, note bigint)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF note IS NULL THEN
        RETURN jsonb_build_object('field', 'id', 'before', '', 'text', tasks_internal.short_id(task.id), 'after', '');
    END IF;
    RETURN (
        SELECT jsonb_build_object('field', field) || excerpt FROM (
            SELECT 'note', text FROM tasks.task_notes WHERE task_id = task.id AND id = note
            UNION ALL
            SELECT * FROM (VALUES ('content', task.content), ('description', task.description),
                ('acceptance', array_to_string(task.acceptance, '; ')), ('tags', array_to_string(task.tags, ' '))) own
            WHERE note = 0) fields (field, words), tasks_internal.excerpt(terms, words) excerpt
        WHERE excerpt IS NOT NULL LIMIT 1);
END $$;

-- Finds tasks by the start of their id, or by words and parts of words in their title, description, acceptance list,
-- tags and notes, best match first. Each has its `match`. The first page also has the ten newest `facts` that match.
CREATE OR REPLACE FUNCTION tasks.task_search(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args,
        tasks_internal.filter_keys() || '{query,status,blocked,archived,limit,after,all}');
    words constant text := tasks_internal.required_text_arg(args, 'query', 1000);
    terms constant tasks_internal.search_term[] := tasks_internal.search_terms(words);
    example constant tasks.tasks := tasks_internal.parse_filter(args);
    statuses constant text[] := tasks_internal.statuses_arg(args);
    only_archived constant boolean := tasks_internal.flag_arg(args, 'archived');
    size constant integer := tasks_internal.page_size(args);
    skipped constant integer := least(coalesce(tasks_internal.number_cursor(args), 0), 1000000000);
    ranked constant integer := 500;
    most bigint := greatest(ranked, skipped + size) + 1;
    by_id uuid[];
    hits record;
BEGIN
    PERFORM tasks_internal.end_due_deferrals();
    by_id := tasks_internal.matches_by_id(words, example, statuses, only_archived);
    -- Many of the documents may be the notes of one task.
    LOOP
        SELECT coalesce(array_agg(id ORDER BY rank DESC NULLS LAST, place), '{}') AS ids,
            array_agg(note ORDER BY rank DESC NULLS LAST, place) AS notes, coalesce(max(last) = most, false) AS has_more
        INTO hits FROM (
            SELECT DISTINCT ON (id) *, max(place) OVER () AS last FROM (
                SELECT id, note, CASE WHEN place <= ranked THEN rank END AS rank, place
                FROM tasks_internal.search_matches(terms, example, statuses, only_archived, most)
                    WITH ORDINALITY found (id, note, rank, place)
                UNION ALL
                SELECT id, NULL, 'infinity', -place FROM unnest(by_id) WITH ORDINALITY named (id, place)) documents
            ORDER BY id, rank DESC NULLS LAST, place) best;
        EXIT WHEN NOT hits.has_more OR cardinality(hits.ids) > skipped + size;
        most := most * 4;
    END LOOP;
    RETURN jsonb_build_object(
        'items', ARRAY(
            SELECT (SELECT tasks_internal.listed_json(t) || jsonb_build_object('match', tasks_internal.match_json(terms, t, note))
                FROM tasks_internal.all_tasks() t WHERE t.id = hit.id)
            FROM unnest(hits.ids[skipped + 1:skipped + size], hits.notes[skipped + 1:skipped + size]) hit (id, note)),
        'total', cardinality(hits.ids) - hits.has_more::integer, 'total_capped', hits.has_more,
        'next', CASE WHEN cardinality(hits.ids) > skipped + size THEN (skipped + size)::text END,
        'facts', CASE skipped WHEN 0 THEN tasks_internal.facts_matching(words) ELSE '[]' END);
END $$;
