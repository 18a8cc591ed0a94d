-- Finding a secret in one value, and replacing it. Places are byte offsets from 0, because finding the nth character
-- of a long text means reading all that is before it.

CREATE OR REPLACE FUNCTION tasks_internal.offsets_of(needle text, haystack text) RETURNS SETOF integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT found FROM (
        SELECT (sum(octet_length(part) + octet_length(needle)) OVER (ORDER BY place))::integer - octet_length(needle)
        FROM string_to_table(haystack, needle) WITH ORDINALITY parts (part, place)) ends (found)
    WHERE found < octet_length(haystack)
$$;

-- The longest start of `form` that begins at `edge` or, with `is_end`, its longest end that stops there.
CREATE OR REPLACE FUNCTION tasks_internal.piece_at(bytes bytea, edge integer, form text, is_end boolean) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    fits integer := 0;
    too_long integer := length(form) + 1;
    middle integer;
    piece bytea;
BEGIN
    WHILE too_long - fits > 1 LOOP
        middle := (fits + too_long) / 2;
        piece := convert_to(CASE WHEN is_end THEN right(form, middle) ELSE left(form, middle) END, 'UTF8');
        IF substr(bytes, edge + 1 - CASE WHEN is_end THEN length(piece) ELSE 0 END, length(piece)) = piece THEN
            fits := middle;
        ELSE
            too_long := middle;
        END IF;
    END LOOP;
    RETURN CASE WHEN is_end THEN right(form, fits) ELSE left(form, fits) END;
END $$;

-- A start or an end of a secret may be innocent: all of a provider's keys start alike. So a piece counts only where
-- something cut it off: an ellipsis, the colon and blank line before the end of a check's output, the edge of a long
-- text, or a space after most of it. `beyond` has the three bytes past the cut, and `nearest` the first of them.
CREATE OR REPLACE FUNCTION tasks_internal.was_clipped(piece text, form text, beyond bytea, nearest bytea, size integer)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT beyond IN ('\xe280a6', '...', '\x3a0a0a') OR (beyond = '' AND size >= 200)
        OR (nearest IN ('', ' ', '\x0a', '\x0d') AND length(piece) >= greatest(16, length(form) * 2 / 3))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.clipped_spans(folded text, form text) RETURNS SETOF int4range
LANGUAGE plpgsql STABLE AS $$
DECLARE
    bytes constant bytea := convert_to(folded, 'UTF8');
    head constant text := left(form, tasks_internal.shortest_secret());
    tail constant text := right(form, tasks_internal.shortest_secret());
    edge integer;
    cut integer;
    piece text;
BEGIN
    FOR edge IN SELECT tasks_internal.offsets_of(head, folded) LOOP
        piece := tasks_internal.piece_at(bytes, edge, form, false);
        cut := edge + octet_length(piece);
        IF tasks_internal.was_clipped(piece, form, substr(bytes, cut + 1, 3), substr(bytes, cut + 1, 1), length(bytes))
        THEN
            RETURN NEXT int4range(edge, cut);
        END IF;
    END LOOP;
    FOR edge IN SELECT tasks_internal.offsets_of(tail, folded) + octet_length(tail) LOOP
        piece := tasks_internal.piece_at(bytes, edge, form, true);
        cut := edge - octet_length(piece);
        IF tasks_internal.was_clipped(piece, form, substr(bytes, cut - 2, 3), substr(bytes, cut, 1), length(bytes)) THEN
            RETURN NEXT int4range(cut, edge);
        END IF;
    END LOOP;
END $$;

-- Where all the lines follow each other, with only line ends, indents and the signs of a diff or a quotation between.
CREATE OR REPLACE FUNCTION tasks_internal.spans_of_lines(folded text, lines text[]) RETURNS SETOF int4range
LANGUAGE plpgsql STABLE AS $$
DECLARE
    bytes constant bytea := convert_to(folded, 'UTF8');
    start integer;
    reached integer;
    line text;
    gap integer;
BEGIN
    <<starts>>
    FOR start IN SELECT tasks_internal.offsets_of(lines[1], folded) LOOP
        reached := start + octet_length(lines[1]);
        FOREACH line IN ARRAY lines[2:] LOOP
            gap := position(convert_to(line, 'UTF8') IN substr(bytes, reached + 1, 200 + octet_length(line))) - 1;
            CONTINUE starts WHEN gap < 0 OR encode(substr(bytes, reached + 1, gap), 'escape') !~ '^([-+>#\s]|\\+[rn])*$';
            reached := reached + gap + octet_length(line);
        END LOOP;
        RETURN NEXT int4range(start, reached);
    END LOOP;
END $$;

-- NULL if the secret isn't there.
CREATE OR REPLACE FUNCTION tasks_internal.secret_spans(value text, secret tasks_internal.secret) RETURNS int4multirange
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    rest text COLLATE "C" := tasks_internal.folded(value);
    form text;
    spans int4range[];
BEGIN
    IF NOT tasks_internal.has_hint(rest, secret.hints) THEN
        RETURN NULL;
    ELSIF cardinality(secret.lines) > 1 THEN
        spans := ARRAY(SELECT tasks_internal.spans_of_lines(rest, secret.lines));
    END IF;
    FOREACH form IN ARRAY secret.forms LOOP
        IF strpos(rest, form) > 0 THEN
            spans := spans || ARRAY(
                SELECT int4range(start, start + octet_length(form)) FROM tasks_internal.offsets_of(form, rest) start);
            -- Blanked out, so that it isn't found again piece by piece.
            rest := replace(rest, form, repeat(chr(1), octet_length(form)));
        END IF;
        IF strpos(rest, left(form, tasks_internal.shortest_secret())) > 0
            OR strpos(rest, right(form, tasks_internal.shortest_secret())) > 0
        THEN
            spans := spans || ARRAY(SELECT tasks_internal.clipped_spans(rest, form));
        END IF;
    END LOOP;
    RETURN (SELECT range_agg(span) FROM unnest(spans) span);
END $$;

-- `bytes` are those of a text from `start` on. A span that began before them has its marker there, and gets none here.
CREATE OR REPLACE FUNCTION tasks_internal.without_spans(bytes bytea, start integer, spans int4multirange, marker text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts bytea[];
    done integer := 0;
    span int4range;
BEGIN
    FOR span IN SELECT unnest(spans * int4multirange(int4range(start - 1, start + length(bytes)))) LOOP
        IF lower(span) >= start THEN
            parts := array_append(parts, substr(bytes, done + 1, lower(span) - start - done) || convert_to(
                CASE WHEN upper(span) - lower(span) < length(marker) AND upper(span) - lower(span)
                    >= tasks_internal.shortest_secret() THEN btrim(marker, '[]') ELSE marker END, 'UTF8'));
        END IF;
        done := upper(span) - start;
    END LOOP;
    RETURN convert_from(
        (SELECT string_agg(part, '') FROM unnest(array_append(parts, substr(bytes, done + 1))) part), 'UTF8');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.text_without(value text, secret tasks_internal.secret, marker text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    spans constant int4multirange := tasks_internal.secret_spans(value, secret);
BEGIN
    RETURN CASE WHEN spans IS NULL THEN value
        ELSE tasks_internal.without_spans(convert_to(value, 'UTF8'), 0, spans, marker) END;
END $$;

-- Strings and keys are rewritten. A number becomes 0, so that whatever reads it still finds a number.
CREATE OR REPLACE FUNCTION tasks_internal.json_without(value jsonb, secret tasks_internal.secret, marker text)
RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    IF NOT tasks_internal.has_hint(value::text, secret.hints) THEN
        RETURN value;
    END IF;
    CASE jsonb_typeof(value)
    WHEN 'object' THEN
        -- Keys that have become alike are numbered, so that no value is lost.
        RETURN (
            SELECT coalesce(jsonb_object_agg(concat(new_key, '-' || nullif(number, 1)),
                tasks_internal.json_without(item, secret, marker)), '{}')
            FROM (SELECT new_key, item, row_number() OVER (PARTITION BY new_key ORDER BY key <> new_key, key) AS number
                FROM jsonb_each(value) member (key, item), tasks_internal.text_without(key, secret, marker) new_key
            ) renamed);
    WHEN 'array' THEN
        RETURN (SELECT coalesce(jsonb_agg(tasks_internal.json_without(item, secret, marker) ORDER BY place), '[]')
            FROM jsonb_array_elements(value) WITH ORDINALITY items (item, place));
    WHEN 'string' THEN
        RETURN to_jsonb(tasks_internal.text_without(value #>> '{}', secret, marker));
    ELSE
        RETURN CASE WHEN tasks_internal.secret_spans(value::text, secret) IS NULL THEN value ELSE '0' END;
    END CASE;
END $$;

-- Items that have become alike are merged if they are names, as tags are. Other lists keep their length, because an
-- answer names an option by its number.
CREATE OR REPLACE FUNCTION tasks_internal.list_without(items text[], secret tasks_internal.secret, marker text)
RETURNS text[] LANGUAGE sql STABLE STRICT AS $$
    SELECT ARRAY(
        SELECT rewritten FROM unnest(items) WITH ORDINALITY given (item, place),
            tasks_internal.text_without(item, secret, marker) rewritten
        GROUP BY rewritten, CASE WHEN marker <> 'redacted' OR strpos(rewritten, marker) = 0 THEN place END
        ORDER BY min(place))
$$;
