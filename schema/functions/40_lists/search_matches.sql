-- Finding the newest documents that match a search. There are three ways to them:
--
--   through the tasks      best for an agent that has few tasks, or a filter that leaves few
--   through the index      best for a rare word
--   from the newest back   best for a common word
--
-- The planner can't tell how common a set of pieces is. So, as in 30_tasks/feed_reading.sql, each way gets a budget of
-- documents, which grows until one of them is done.

CREATE OR REPLACE FUNCTION tasks_internal.may_match(
    d tasks_internal.search_documents, possible tsquery, every_one text[], any_one text[]
) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN d.unread IS NULL THEN d.document @@ possible
        ELSE d.unread LIKE ANY (any_one) AND d.unread LIKE ALL (every_one) END
$$;

-- These tasks, if there are fewer than `budget` of them and of their documents. Otherwise NULL.
CREATE OR REPLACE FUNCTION tasks_internal.if_few_documents(ids uuid[], budget bigint) RETURNS uuid[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF cardinality(ids) >= budget THEN
        RETURN NULL;
    END IF;
    RETURN CASE WHEN NOT EXISTS (
        SELECT FROM unnest(ids) task, LATERAL (SELECT FROM tasks_internal.search_documents WHERE task_id = task OFFSET 0) d
        OFFSET budget - 1) THEN ids END;
END $$;

-- Whether reading back from `before` would soon find matches, to go by a sample.
CREATE OR REPLACE FUNCTION tasks_internal.is_common_before(
    before timestamptz, possible tsquery, every_one text[], any_one text[]
) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT count(*) FILTER (WHERE tasks_internal.may_match(d, possible, every_one, any_one)) >= 20
        FROM (SELECT d FROM tasks_internal.search_documents d WHERE written_at < before
            ORDER BY written_at DESC LIMIT 300) sample);
END $$;

-- The newest `most` documents that match. Under row security `@@` can't use an index, so this sees past it and applies
-- visibility itself.
CREATE OR REPLACE FUNCTION tasks_internal.search_matches(
    terms tasks_internal.search_term[], example tasks.tasks, statuses text[], only_archived boolean, most bigint
) RETURNS TABLE (id uuid, note bigint, rank real)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET client_min_messages = warning SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    by_stem constant tsquery := tasks_internal.search_query(terms, with_pieces => false);
    possible constant tsquery := tasks_internal.search_query(terms, with_pieces => true);
    names constant text[] := tasks_internal.caller_names();
    groups constant text[] := tasks_internal.all_visible_viewers();
    likely constant record := tasks_internal.likely_texts(terms);
    budget bigint := 1000;
    -- The way that this round takes: the documents of the tasks `among`, those found `by_word`, or those back to `cutoff`.
    among uuid[] := tasks_internal.if_few_documents(tasks_internal.some_tasks_of(groups, 300), 300);
    by_word boolean;
    cutoff timestamptz;
    -- Earlier rounds have read the documents from this time on.
    before timestamptz := 'infinity';
    given bigint;
BEGIN
    LOOP
        by_word := false;
        cutoff := NULL;
        IF among IS NULL THEN
            IF tasks_internal.is_common_before(before, possible, likely.every_one, likely.any_one) THEN
                cutoff := coalesce((
                    SELECT written_at FROM tasks_internal.search_documents WHERE written_at < before
                    ORDER BY written_at DESC OFFSET budget LIMIT 1), '-infinity');
            ELSE
                -- Scanning an unread text is much quicker than testing a match.
                by_word := NOT EXISTS (SELECT FROM tasks_internal.search_documents WHERE unread IS NOT NULL OFFSET budget * 25)
                    AND NOT EXISTS (SELECT FROM tasks_internal.search_documents
                        WHERE document @@ possible AND unread IS NULL OFFSET budget * 4);
            END IF;
        END IF;

        RETURN QUERY
            SELECT d.task_id, d.note_id, CASE WHEN d.document @@ by_stem THEN ts_rank(d.document, by_stem) ELSE -1 END
            FROM (
                (SELECT d.* FROM unnest(among) task, LATERAL (
                    SELECT * FROM tasks_internal.search_documents WHERE task_id = task OFFSET 0) d
                 WHERE among IS NOT NULL AND written_at < before
                    AND tasks_internal.may_match(d, possible, likely.every_one, likely.any_one)
                 ORDER BY written_at DESC, task_id, note_id)
                UNION ALL
                (SELECT * FROM (
                    SELECT * FROM tasks_internal.search_documents WHERE by_word AND document @@ possible AND unread IS NULL
                    UNION ALL
                    SELECT * FROM tasks_internal.search_documents d WHERE by_word AND unread IS NOT NULL
                        AND tasks_internal.may_match(d, possible, likely.every_one, likely.any_one)
                    OFFSET 0) rare
                 WHERE written_at < before ORDER BY written_at DESC, task_id, note_id)
                UNION ALL
                (SELECT * FROM tasks_internal.search_documents d
                 WHERE written_at >= cutoff AND written_at < before
                    AND tasks_internal.may_match(d, possible, likely.every_one, likely.any_one)
                 ORDER BY written_at DESC, task_id, note_id)
                OFFSET 0) stored, LATERAL (
                SELECT t.content, t.tags, t.acceptance, t.description FROM tasks_internal.all_tasks() t
                WHERE t.id = stored.task_id AND tasks_internal.is_visible(t.viewers, names)
                    AND tasks_internal.is_wanted(t, example, statuses, only_archived)
                LIMIT 1) t, LATERAL (
                -- It names `t`, so that no document is made for a task that is hidden or not wanted.
                SELECT task_id, note_id, CASE WHEN unread IS NULL THEN document
                    WHEN t.content IS NOT NULL THEN tasks_internal.document_of(task_id, note_id) END
                OFFSET 0) d (task_id, note_id, document)
            WHERE d.document @@ by_stem OR tasks_internal.text_matches(terms, d.document, lower(CASE d.note_id
                WHEN 0 THEN concat_ws(' ', t.content, array_to_string(t.tags || t.acceptance, ' '), t.description)
                ELSE (SELECT n.text FROM tasks.task_notes n WHERE (n.task_id, n.id) = (d.task_id, d.note_id)) END))
            LIMIT most;
        GET DIAGNOSTICS given = ROW_COUNT;
        most := most - given;
        EXIT WHEN most = 0 OR among IS NOT NULL OR by_word OR cutoff = '-infinity';

        before := coalesce(cutoff, before);
        budget := budget * 4;
        among := tasks_internal.if_few_documents(ARRAY(
            SELECT t.id FROM unnest(groups) grp (viewers), LATERAL (
                SELECT t.id FROM tasks_internal.all_tasks() t
                WHERE t.viewers = grp.viewers AND t.status = ANY (statuses) AND tasks_internal.is_like(t, example)
                    AND (t.archived_at IS NOT NULL OR NOT only_archived)
                OFFSET 0) t
            LIMIT budget), budget);
    END LOOP;
END $$;
