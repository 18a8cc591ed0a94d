-- Which secrets are accepted, and the ways in which one may have been written down. A prepared secret has:
--
--   plain  the secret itself
--   forms  it, its escaped spellings and, if it has several lines, their long words; in lower case, longest first
--   lines  its lines, in lower case and without their indents
--   hints  LIKE patterns that match every text that may hold a copy, also inside JSON. They only save time

-- Also the shortest clipped piece that is recognised. "redacted" is as long, so no text grows past its limit.
CREATE OR REPLACE FUNCTION tasks_internal.shortest_secret() RETURNS integer LANGUAGE sql IMMUTABLE AS $$ SELECT 8 $$;

-- Folds ASCII letters only, so every byte keeps its place.
CREATE OR REPLACE FUNCTION tasks_internal.folded(value text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT lower(value COLLATE "C") $$;

-- A regular expression of as many choices takes several times as long.
CREATE OR REPLACE FUNCTION tasks_internal.has_hint(value text, hints text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT tasks_internal.folded(value) LIKE ANY (hints) $$;

CREATE OR REPLACE FUNCTION tasks_internal.json_escaped(value text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT left(substr(to_json(value)::text, 2), -1) $$;

-- As Python and Java write JSON: all but ASCII as \uXXXX.
CREATE OR REPLACE FUNCTION tasks_internal.ascii_escaped(value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(CASE WHEN code < 128 THEN letter
        WHEN code < 65536 THEN '\u' || lpad(to_hex(code), 4, '0')
        ELSE '\u' || to_hex(55296 + (code - 65536) / 1024) || '\u' || to_hex(56320 + code % 1024) END, '' ORDER BY place)
    FROM string_to_table(tasks_internal.json_escaped(value), NULL) WITH ORDINALITY spelled (letter, place),
        ascii(letter) code
$$;

CREATE OR REPLACE FUNCTION tasks_internal.percent_encoded(value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(CASE WHEN letter COLLATE "C" ~ '[A-Za-z0-9._~-]' THEN letter
        ELSE regexp_replace(encode(convert_to(letter, 'UTF8'), 'hex'), '..', '%\&', 'g') END, '' ORDER BY place)
    FROM string_to_table(value, NULL) WITH ORDINALITY spelled (letter, place)
$$;

-- No message here may repeat the secret.
CREATE OR REPLACE FUNCTION tasks_internal.check_secret(plain text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    folded constant text := tasks_internal.folded(plain);
BEGIN
    IF coalesce(plain, '') = '' THEN
        PERFORM tasks_internal.refuse('invalid', 'the secret is empty', hint => 'Check the command that wrote it.');
    ELSIF length(regexp_replace(plain, '\s', '', 'g')) < tasks_internal.shortest_secret() THEN
        PERFORM tasks_internal.refuse('invalid',
            format('the secret has fewer than %s characters, so it would match other text too',
                tasks_internal.shortest_secret()),
            hint => 'Give it with the text around it, such as PIN=1234.');
    ELSIF octet_length(plain) > tasks_internal.longest_secret() THEN
        PERFORM tasks_internal.refuse('too_large', 'the secret is over the limit of 16 KiB',
            hint => 'Redact each secret in the file by itself.');
    -- The functions name every status, and every key of the JSON that they read back.
    ELSIF folded ~ '^\d{4}-\d\d-\d\d([t ][\d:.+z-]*)?$' OR EXISTS (
        SELECT FROM pg_proc WHERE pronamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
            AND strpos(tasks_internal.folded(prosrc), folded) > 0
        UNION ALL
        SELECT FROM tasks.task_types t
        WHERE created_by = 'system' AND strpos(tasks_internal.folded(to_jsonb(t)::text), folded) > 0)
    THEN
        PERFORM tasks_internal.refuse_as_secret('a date or a word that the store itself uses');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_as_secret(what text) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('invalid', format('replacing that would break the store: it matches %s', what),
        hint => 'Nothing was changed. If it is a secret all the same, give it with the text around it.')
$$;

CREATE OR REPLACE FUNCTION tasks_internal.prepared_secret(given text) RETURNS tasks_internal.secret
LANGUAGE plpgsql AS $$
DECLARE
    plain constant text := replace(btrim(given, E' \t\r\n\ufeff'), E'\r\n', E'\n');
    shortest constant integer := tasks_internal.shortest_secret();
    lines constant text[] := regexp_split_to_array(tasks_internal.folded(plain), '\s*\n\s*');
    secret tasks_internal.secret;
BEGIN
    PERFORM tasks_internal.check_secret(plain);
    secret.plain := plain;
    secret.lines := lines;
    secret.forms := ARRAY(SELECT form FROM (
        SELECT tasks_internal.folded(form)
        FROM tasks_internal.json_escaped(plain) escaped, tasks_internal.ascii_escaped(plain) ascii,
            tasks_internal.percent_encoded(plain) encoded,
            unnest(ARRAY[plain, translate(plain, E'\n\t', '  '), escaped, tasks_internal.json_escaped(escaped),
                ascii, tasks_internal.json_escaped(ascii), encoded, replace(encoded, '%2f', '/'),
                replace(encoded, '%20', '+')]) form
        UNION
        -- The dashes leave out a key's BEGIN and END lines, which every key has.
        SELECT word FROM unnest(lines) line, regexp_split_to_table(line, '\s+') word
        WHERE cardinality(lines) > 1 AND length(word) >= 16 AND strpos(word, '-----') = 0
    ) spellings (form) ORDER BY length(form) DESC, form);
    secret.hints := ARRAY(
        SELECT DISTINCT '%' || regexp_replace(spelling, '[\\%_]', '\\\&', 'g') || '%'
        FROM (
            SELECT unnest(ARRAY[left(form, shortest), right(form, shortest)]) FROM unnest(secret.forms) form
            UNION (SELECT left(line, shortest) FROM unnest(lines) line ORDER BY length(line) DESC LIMIT 1)
        ) ends (hint), unnest(ARRAY[hint, tasks_internal.json_escaped(hint)]) spelling);
    RETURN secret;
END $$;
