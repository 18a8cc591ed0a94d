-- Reading a search, and testing a text against it. 30_tasks/search_index.sql explains stems and pieces.
--
-- A search is *alternatives* with `or` between them, each of *terms*: a word, a "phrase" or an -excluded word. A text
-- matches an alternative if it has each of its terms, either by stem or as typed, even inside a longer word.

-- A stop word is left out where its alternative has something better, so "the login" finds "a login".
CREATE OR REPLACE FUNCTION tasks_internal.search_terms(words text) RETURNS tasks_internal.search_term[]
LANGUAGE sql STABLE SET client_min_messages = warning AS $$
    WITH split AS (
        SELECT place, part[1] IS NOT NULL AS is_excluded, part[2] LIKE '"%' AS is_quoted,
            btrim(regexp_replace(lower(btrim(part[2], '"')), '\s+', ' ', 'g')) AS typed,
            lower(part[2]) = 'or' AND part[1] IS NULL AND place > 1 AND place < count(*) OVER () AS is_or
        FROM regexp_matches(words, '(-(?=[^\s-]))?("[^"]+"|\S+)', 'g') WITH ORDINALITY matched (part, place)),
    grouped AS (
        SELECT *, count(*) FILTER (WHERE is_or) OVER (ORDER BY place) AS alternative,
            phraseto_tsquery('english', typed) AS stems
        FROM split)
    SELECT ARRAY(
        SELECT (alternative, is_excluded, typed, stems)::tasks_internal.search_term FROM grouped term
        WHERE NOT is_or AND typed <> '' AND (numnode(stems) > 0 OR NOT is_excluded AND (is_quoted OR NOT EXISTS (
            SELECT FROM grouped other
            WHERE other.alternative = term.alternative AND NOT other.is_excluded AND numnode(other.stems) > 0)))
        ORDER BY place)
$$;

-- What a document must hold for its text to have `typed` in it.
CREATE OR REPLACE FUNCTION tasks_internal.pieces_query(typed text) RETURNS tsquery
LANGUAGE sql IMMUTABLE AS $$
    -- Pieces that don't overlap narrow the search nearly as well as all would.
    SELECT string_agg(array_to_tsvector(ARRAY['P' || substr(word, least(place, greatest(length(word) - 2, 1)), 3)])::text
        || CASE WHEN length(word) < 3 THEN ':*' ELSE '' END, ' & ')::tsquery || 'LONG'::tsquery
    FROM string_to_table(typed, ' ') word, generate_series(1, length(word), 3) place
$$;

-- The search as one query: by stems alone, or `with_pieces` for every document that may match.
CREATE OR REPLACE FUNCTION tasks_internal.search_query(terms tasks_internal.search_term[], with_pieces boolean)
RETURNS tsquery LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(query, ' | ')::tsquery FROM (
        SELECT string_agg('(' || CASE WHEN is_excluded THEN !! stems
            WHEN with_pieces THEN stems || tasks_internal.pieces_query(typed)
            WHEN numnode(stems) > 0 THEN stems ELSE 'NOTHING' END::text || ')', ' & ') AS query
        FROM unnest(terms) GROUP BY alternative) alternatives
$$;

-- Letters that a text has if it matches the term, as typed or by stem. A stem's last letter may not be the word's, as
-- in "retri" for "retry".
CREATE OR REPLACE FUNCTION tasks_internal.sure_letters(term tasks_internal.search_term) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN term.is_excluded THEN '' WHEN numnode(term.stems) = 0 THEN split_part(term.typed, ' ', 1)
        ELSE coalesce((
            SELECT start FROM unnest(tsvector_to_array(to_tsvector('english', term.typed))) stem,
                regexp_replace(stem, '[eil]$', '') start
            WHERE strpos(term.typed, start) > 0 ORDER BY length(start) DESC LIMIT 1), '') END
$$;

-- LIKE patterns for the unread texts that may match: they have all of `every_one`, and one of `any_one`.
CREATE OR REPLACE FUNCTION tasks_internal.likely_texts(
    terms tasks_internal.search_term[], OUT every_one text[], OUT any_one text[]
) LANGUAGE sql STABLE AS $$
    WITH patterns AS (
        SELECT alternative, '%' || regexp_replace(tasks_internal.sure_letters(term), '[\\%_]', '\\\&', 'g') || '%' AS pattern
        FROM unnest(terms) term)
    SELECT CASE WHEN count(DISTINCT alternative) = 1 THEN array_agg(pattern) ELSE '{}' END,
        ARRAY(SELECT DISTINCT ON (alternative) pattern FROM patterns ORDER BY alternative, length(pattern) DESC)
    FROM patterns
$$;

-- Where a term stands as typed in a lower-case text, or 0. One or two Latin letters or digits count only as a word of
-- their own, since "ui" is also in "build".
CREATE OR REPLACE FUNCTION tasks_internal.place_of(typed text, lowered text) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN typed ~ '^[a-z0-9]{1,2}$'
        THEN strpos(' ' || regexp_replace(lowered, '[^[:alnum:]]', ' ', 'g') || ' ', ' ' || typed || ' ')
        ELSE strpos(replace(lowered, E'\n', ' '), typed) END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.text_matches(terms tasks_internal.search_term[], document tsvector, lowered text)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM unnest(terms) GROUP BY alternative
        HAVING bool_and(CASE WHEN is_excluded THEN NOT document @@ stems
            ELSE document @@ stems OR tasks_internal.place_of(typed, lowered) > 0 END));
END $$;

-- The first match in a text with the words around it, or NULL. A stem loses a last "i", which stands for the "y" of "retry".
CREATE OR REPLACE FUNCTION tasks_internal.excerpt(terms tasks_internal.search_term[], words text) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT SET client_min_messages = warning AS $$
DECLARE
    lowered constant text := lower(words);
    hit record;
BEGIN
    SELECT place, length(needle) AS size INTO hit FROM (
        SELECT typed, 1 FROM unnest(terms) WHERE NOT is_excluded
        UNION ALL
        SELECT regexp_replace(stem, '(?<=..)i$', ''), 2
        FROM unnest(terms), unnest(tsvector_to_array(to_tsvector('english', typed))) stem WHERE NOT is_excluded
    ) needles (needle, choice), tasks_internal.place_of(needle, lowered) place
    WHERE place > 0 ORDER BY choice, length(needle) DESC LIMIT 1;
    RETURN CASE WHEN FOUND THEN jsonb_build_object(
        'before', CASE WHEN hit.place > 41 THEN '…' ELSE '' END || substr(words, hit.place - 40, 40),
        'text', substr(words, hit.place, hit.size),
        'after', tasks_internal.clip(substr(words, hit.place + hit.size, 81), 80)) END;
END $$;
