-- Typed access to a public function's jsonb argument. An absent key and null both read as NULL.

CREATE OR REPLACE FUNCTION tasks_internal.check_keys(args jsonb, known text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF jsonb_typeof(args) IS DISTINCT FROM 'object' THEN
        PERFORM tasks_internal.refuse('invalid', 'the argument must be a JSON object',
            hint => 'Pass an object, such as ''{}''.');
    ELSIF args - known <> '{}' THEN
        PERFORM tasks_internal.refuse('invalid',
            format('unknown key %s', (SELECT tasks_internal.quoted(min(key)) FROM jsonb_object_keys(args - known) key)),
            hint => format('The keys are: %s.', coalesce(nullif(array_to_string(known, ', '), ''), 'none')));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.text_arg(args jsonb, key text, max_length integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := args ->> key;
BEGIN
    IF value IS NULL THEN
        RETURN NULL;
    ELSIF jsonb_typeof(args -> key) NOT IN ('string', 'number') THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be text', key),
            hint => format('Pass %s as a JSON string.', key));
    ELSIF octet_length(value) > max_length AND length(value) > max_length THEN
        PERFORM tasks_internal.refuse('too_large',
            format('%s has %s characters; the limit is %s', key,
                to_char(length(value), 'FM9,999,999,999'), to_char(max_length, 'FM999,999')),
            hint => CASE key WHEN 'content' THEN 'Shorten it, and put the detail in the description.'
                ELSE 'Shorten it.' END);
    END IF;
    RETURN nullif(value, '');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.is_blank(value text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    -- The first letter usually settles it, and btrim would split the whole text into characters.
    SELECT ascii(value) NOT BETWEEN 33 AND 126 AND btrim(value, E' \t\r\n\f\u000b\u00a0\u200b\u3000\ufeff') = ''
$$;

CREATE OR REPLACE FUNCTION tasks_internal.required_text_arg(args jsonb, key text, max_length integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := tasks_internal.text_arg(args, key, max_length);
BEGIN
    IF value IS NULL OR tasks_internal.is_blank(value) THEN
        PERFORM tasks_internal.refuse('invalid', format('%s is empty', key),
            hint => format('Give %s at least one visible character.', key));
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.checked_name(value text, label text, max_length integer DEFAULT 64)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF length(value) > max_length THEN
        PERFORM tasks_internal.refuse('too_large',
            format('%s has %s characters; the limit is %s', label, length(value), max_length),
            hint => 'Use a shorter name.');
    ELSIF value = '' OR ltrim(lower(value COLLATE "C"), 'abcdefghijklmnopqrstuvwxyz0123456789._-') <> '' THEN
        PERFORM tasks_internal.refuse('invalid',
            format('%s %s is not a valid name', label, tasks_internal.quoted(value)),
            hint => 'Use only letters, digits, dots, underscores and hyphens.');
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.name_arg(args jsonb, key text) RETURNS text
LANGUAGE sql AS $$ SELECT tasks_internal.checked_name(tasks_internal.text_arg(args, key, 64), key) $$;

CREATE OR REPLACE FUNCTION tasks_internal.profile_arg(args jsonb, key text) RETURNS text
LANGUAGE sql AS $$ SELECT lower(tasks_internal.checked_name(tasks_internal.text_arg(args, key, 40), key, 40)) $$;

CREATE OR REPLACE FUNCTION tasks_internal.choice_arg(args jsonb, key text, choices text[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := lower(btrim(tasks_internal.text_arg(args, key, 64)));
BEGIN
    IF value <> ALL (choices) THEN
        PERFORM tasks_internal.refuse('invalid', format('unknown %s %s', key, tasks_internal.quoted(value)),
            hint => format('Use one of: %s.', array_to_string(choices, ', ')));
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.flag_arg(args jsonb, key text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF lower(args ->> key) NOT IN ('true', 'false') THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be true or false', key),
            hint => format('Pass %s as a JSON boolean.', key));
    END IF;
    RETURN coalesce(lower(args ->> key) = 'true', false);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.refuse_long_list(key text, items jsonb, max_items integer) RETURNS void
LANGUAGE sql AS $$
    SELECT tasks_internal.refuse('too_large',
        format('%s has %s items; the limit is %s', key, jsonb_array_length(items), max_items), hint => 'Pass fewer.')
$$;

-- A list of strings; one string alone counts as a list of one.
CREATE OR REPLACE FUNCTION tasks_internal.list_arg(args jsonb, key text, max_items integer) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    value constant jsonb := args -> key;
BEGIN
    IF args ->> key IS NULL THEN
        RETURN '{}';
    ELSIF jsonb_typeof(value) = 'string' THEN
        RETURN ARRAY[args ->> key];
    ELSIF jsonb_typeof(value) <> 'array' OR value @? 'strict $[*] ? (@.type() != "string")' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be a list of strings', key),
            hint => format('Pass %s as a JSON array, such as ["a", "b"].', key));
    ELSIF jsonb_array_length(value) > max_items THEN
        PERFORM tasks_internal.refuse_long_list(key, value, max_items);
    END IF;
    RETURN ARRAY(SELECT jsonb_array_elements_text(value));
END $$;

-- Tags. They are shown as #ux, so they may be given that way too.
CREATE OR REPLACE FUNCTION tasks_internal.names_arg(args jsonb, key text) RETURNS text[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT tasks_internal.checked_name(regexp_replace(name, '^#(?=.)', ''), 'tag')
        FROM unnest(tasks_internal.list_arg(args, key, 50)) name);
END $$;

-- A list of free text, as it was written but without its blank items, or NULL for none.
CREATE OR REPLACE FUNCTION tasks_internal.sentences_arg(args jsonb, key text, max_items integer, max_length integer)
RETURNS text[] LANGUAGE sql AS $$
    SELECT nullif(ARRAY(
        SELECT tasks_internal.text_arg(jsonb_build_object(label, item), label, max_length)
        FROM unnest(tasks_internal.list_arg(args, key, max_items)) WITH ORDINALITY given (item, place),
            format('item %s of %s', place, key) label
        WHERE NOT tasks_internal.is_blank(item) ORDER BY place), '{}')
$$;

-- Sorted and without repeats, or NULL for none.
CREATE OR REPLACE FUNCTION tasks_internal.profiles_arg(args jsonb, key text) RETURNS text[]
LANGUAGE sql AS $$
    SELECT nullif(ARRAY(
        SELECT DISTINCT lower(tasks_internal.checked_name(name, 'agent', 40)) COLLATE "C"
        FROM unnest(tasks_internal.list_arg(args, key, 20)) name WHERE name <> '' ORDER BY 1), '{}')
$$;

-- A small object that is stored as it is.
CREATE OR REPLACE FUNCTION tasks_internal.object_arg(args jsonb, key text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    value constant jsonb := nullif(args -> key, 'null');
BEGIN
    IF jsonb_typeof(value) <> 'object' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be a JSON object', key),
            hint => 'Write it as {"key": …}.');
    ELSIF length(value::text) > 100000 THEN
        PERFORM tasks_internal.refuse('too_large', format('%s is over the limit of 100,000 characters', key),
            hint => 'Store the bulk as an artifact.');
    ELSIF value IS NOT NULL THEN
        PERFORM tasks_internal.check_json_depth(value, key);
    END IF;
    RETURN value;
END $$;

-- A list of objects; one object alone counts as a list of one.
CREATE OR REPLACE FUNCTION tasks_internal.objects_arg(args jsonb, key text, max_items integer) RETURNS jsonb[]
LANGUAGE plpgsql AS $$
DECLARE
    value constant jsonb := '[]' || coalesce(nullif(args -> key, 'null'), '[]');
BEGIN
    IF value @? 'strict $[*] ? (@.type() != "object")' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be a list of JSON objects', key),
            hint => 'Write it as [{…}, {…}].');
    ELSIF jsonb_array_length(value) > max_items THEN
        PERFORM tasks_internal.refuse_long_list(key, value, max_items);
    END IF;
    RETURN ARRAY(SELECT jsonb_array_elements(value));
END $$;
