-- Canonical JSON (RFC 8785) and content ids (CIDv1 over SHA-256). They are made here, not in a
-- client, so that the same content gets the same id by every route.

-- A number as ECMAScript prints it.
CREATE OR REPLACE FUNCTION tasks_internal.canonical_number(value numeric) RETURNS text
LANGUAGE plpgsql STRICT SET extra_float_digits = 1 AS $$
DECLARE
    is_double constant boolean := value = 0 OR abs(value) BETWEEN 5e-324 AND 1.7976931348623157e308;
    nearest constant numeric := CASE WHEN is_double THEN value::float8::text::numeric END;
    digits text := btrim(translate(value::text, '-.', ''), '0');
    nearest_digits constant text := btrim(translate(nearest::text, '-.', ''), '0');
BEGIN
    -- PostgreSQL's shortest form is at times a digit too long, as for 1e23. Then the given one is right.
    IF NOT is_double OR length(digits) >= length(nearest_digits) THEN
        IF NOT is_double OR (value = trunc(value) AND value <> nearest) THEN
            PERFORM tasks_internal.refuse('invalid',
                format('the number %s is beyond what JSON carries exactly', tasks_internal.clip(value::text, 40)),
                hint => 'Send it as a string.');
        END IF;
        value := nearest;
        digits := nearest_digits;
    END IF;
    IF value = 0 OR (abs(value) >= 1e-6 AND abs(value) < 1e21) THEN
        RETURN trim_scale(value)::text;
    END IF;
    RETURN concat(CASE WHEN value < 0 THEN '-' END, left(digits, 1), '.' || nullif(substr(digits, 2), ''),
        CASE WHEN abs(value) > 1 THEN 'e+' || length(trunc(abs(value))::text) - 1
            ELSE 'e-' || strpos(abs(value)::text, digits) - 2 END);
END $$;

-- RFC 8785 sorts keys as UTF-16, where U+E000 to U+FFFF come after the characters above U+FFFF, such as emoji. This
-- puts the highest code point in front of each of them, so that sorting by bytes gives the same order.
CREATE OR REPLACE FUNCTION tasks_internal.utf16_order(key text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN octet_length(key) = length(key) THEN key ELSE regexp_replace(
        replace(key, U&'\+10FFFF', U&'\+10FFFF\0001'), U&'([\E000-\FFFF])', U&'\+10FFFF' || '\1', 'g') END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.canonical_json(value jsonb) RETURNS text
LANGUAGE plpgsql STRICT AS $$
BEGIN
    CASE jsonb_typeof(value)
    WHEN 'object' THEN
        RETURN (SELECT concat('{', string_agg(to_jsonb(key)::text || ':' || tasks_internal.canonical_json(item), ','
            ORDER BY tasks_internal.utf16_order(key) COLLATE "C"), '}') FROM jsonb_each(value) member (key, item));
    WHEN 'array' THEN
        RETURN (SELECT concat('[', string_agg(tasks_internal.canonical_json(item), ','), ']')
            FROM jsonb_array_elements(value) item);
    WHEN 'number' THEN
        RETURN CASE WHEN scale(value::numeric) = 0 AND abs(value::numeric) < 1e15 THEN value::text
            ELSE tasks_internal.canonical_number(value::numeric) END;
    ELSE
        RETURN value::text;
    END CASE;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.content_id(prefix bytea, content bytea) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    bits constant varbit := ('x' || encode(prefix || sha256(content), 'hex'))::varbit;
    cid text := 'b';
BEGIN
    FOR place IN 1..length(bits) BY 5 LOOP
        -- The cast pads the last group with zeros.
        cid := cid || substr('abcdefghijklmnopqrstuvwxyz234567', substring(bits FROM place)::bit(5)::integer + 1, 1);
    END LOOP;
    RETURN cid;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.bytes_cid(content bytea) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT tasks_internal.content_id('\x01551220', content) $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_json_depth(value jsonb, label text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF value @? 'strict $.**{64} ? (@.type() == "array" || @.type() == "object")' THEN
        PERFORM tasks_internal.refuse('too_large', format('%s nests deeper than the limit of 64 levels', label),
            hint => 'Flatten it.');
    END IF;
END $$;

-- The content id of a JSON value. It refuses one that is over 1 MiB or nests too deeply, so callers also use it only
-- for that check.
CREATE OR REPLACE FUNCTION tasks_internal.json_cid(value jsonb, label text) RETURNS text
LANGUAGE plpgsql STRICT AS $$
DECLARE
    spelled text;
    canonical bytea;
BEGIN
    PERFORM tasks_internal.check_json_depth(value, label);
    -- Canonical JSON is slow to make, so rule out first what is sure to be too large. It is shorter than PostgreSQL's
    -- own text only by the spaces after separators, and in fractions and huge numbers.
    spelled := value::text;
    IF octet_length(spelled) > 2^20 AND octet_length(spelled) <= 4 * 2^20 THEN
        spelled := regexp_replace(replace(replace(spelled, ', ', ','), ': ', ':'), '\.\d+|\d{22,}', '', 'g');
    END IF;
    IF octet_length(spelled) <= 2^20 THEN
        canonical := convert_to(tasks_internal.canonical_json(value), 'UTF8');
    END IF;
    IF canonical IS NULL OR length(canonical) > 2^20 THEN
        PERFORM tasks_internal.refuse('too_large', format('%s is over the limit of 1 MiB', label),
            hint => 'Store the bulk as an artifact, and give its CID here.');
    END IF;
    RETURN tasks_internal.content_id('\x0180041220', canonical);
END $$;
