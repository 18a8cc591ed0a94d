-- An order's acceptance criteria: how they are written, and the machine checks on submitted work.
-- No check takes a pattern or reaches the network.

CREATE OR REPLACE FUNCTION tasks_internal.check_types() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT '{contains,contains_any,min_length,max_length,has_url,json_keys}'::text[] $$;

CREATE OR REPLACE FUNCTION tasks_internal.words_arg(args jsonb, key text) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    words constant text[] := tasks_internal.list_arg(args, key, 50);
BEGIN
    IF words = '{}' THEN
        PERFORM tasks_internal.refuse('invalid', format('%s is empty', key), hint => 'List at least one.');
    END IF;
    PERFORM tasks_internal.required_text_arg(jsonb_build_object(key, word), key, 1000) FROM unnest(words) word;
    RETURN words;
END $$;

-- Each type has one argument. "value" may stand for it.
CREATE OR REPLACE FUNCTION tasks_internal.parse_check(given jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    type constant text := tasks_internal.choice_arg(given, 'type', tasks_internal.check_types());
    key constant text := CASE type WHEN 'contains_any' THEN 'values' WHEN 'json_keys' THEN 'keys'
        WHEN 'has_url' THEN 'domain' ELSE 'value' END;
    args constant jsonb := jsonb_build_object(key, coalesce(given -> key, given -> 'value'));
    value jsonb;
BEGIN
    IF type IS NULL THEN
        PERFORM tasks_internal.refuse('invalid', 'a check needs a type',
            hint => format('Write {"type": …} with one of: %s.',
                array_to_string(tasks_internal.check_types(), ', ')));
    END IF;
    PERFORM tasks_internal.check_keys(given,
        ARRAY['type', CASE WHEN given ? 'value' AND NOT given ? key THEN 'value' ELSE key END]);
    IF type = 'has_url' THEN
        value := to_jsonb(lower(btrim(tasks_internal.text_arg(args, key, 253)) COLLATE "C"));
        IF NOT tasks_internal.is_host_name(value #>> '{}') OR args ->> key = '' THEN
            PERFORM tasks_internal.refuse('invalid', format('%s is not a domain', args -> key),
                hint => 'Write only the name, such as example.com, in ASCII. Its subdomains count too.');
        END IF;
    ELSIF key <> 'value' THEN
        value := to_jsonb(tasks_internal.words_arg(args, key));
    ELSE
        value := to_jsonb(tasks_internal.required_text_arg(args, key, 1000));
        IF type <> 'contains' THEN
            value := to_jsonb(tasks_internal.integer_arg(args, key, 0, 100000));
        END IF;
    END IF;
    RETURN jsonb_strip_nulls(jsonb_build_object('type', type, key, value));
END $$;

-- A criterion is a sentence, {"text", "check"}, or a bare check. Each is stored as {"id", "text", "check"}.
CREATE OR REPLACE FUNCTION tasks_internal.parse_criteria(given jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    items constant jsonb := '[]' || coalesce(nullif(given, 'null'), '[]');
    item jsonb;
    machine_check jsonb;
    criteria jsonb := '[]';
    hint text;
BEGIN
    IF jsonb_array_length(items) > 10 THEN
        PERFORM tasks_internal.refuse('too_large',
            format('criteria has %s items; the limit is 10', jsonb_array_length(items)),
            hint => 'Merge some, or split the order.');
    END IF;
    FOR place IN 1..jsonb_array_length(items) LOOP
        BEGIN
            item := items -> place - 1;
            item := CASE WHEN jsonb_typeof(item) = 'string' THEN jsonb_build_object('text', item)
                WHEN item ? 'type' THEN jsonb_build_object('check', item - 'text', 'text', item -> 'text')
                ELSE item END;
            PERFORM tasks_internal.check_keys(item, '{id,text,check}');
            machine_check := CASE WHEN item ->> 'check' IS NOT NULL
                THEN tasks_internal.parse_check(item -> 'check') END;
            IF item ->> 'text' IS NULL THEN
                item := jsonb_build_object('text', tasks_internal.clip(concat_ws(' ', machine_check ->> 'type',
                    jsonb_path_query_first(machine_check - 'type', '$.*')), 1000));
            END IF;
            criteria := criteria || jsonb_build_object('id', place,
                'text', tasks_internal.required_text_arg(item, 'text', 1000), 'check', machine_check);
        EXCEPTION WHEN SQLSTATE 'TD000' THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            PERFORM tasks_internal.refuse_part('criterion ' || place, SQLSTATE, SQLERRM, hint);
        END;
    END LOOP;
    RETURN criteria;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.is_host_name(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT name COLLATE "C" ~ '^[a-z0-9-]+(\.[a-z0-9-]+)*$' $$;

-- The host of each https link. A link inside another's path, a Markdown link's label, and any address that
-- two parsers could read differently (one with "@" or "\" before its path) give none.
CREATE OR REPLACE FUNCTION tasks_internal.linked_hosts(body text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE AS $$
    SELECT host
    FROM regexp_replace(lower(body COLLATE "C"), '\[[^][]*\]\(', ' ', 'g') unlabelled,
        regexp_replace(unlabelled, '["''`<>|“”‘’«»]+@', '@', 'g') joined,
        regexp_split_to_table(joined, '[ \t\r\n"''`<>|“”‘’«»\u00a0\u2000-\u200a\u202f\u3000]+') word,
        regexp_match(word, '([a-z0-9]{0,6})://([^/?#]*)') link,
        regexp_replace(rtrim(link[2], '.,;:!)]}*_'), ':[0-9]{1,5}$', '') host
    WHERE link[1] = 'https' AND tasks_internal.is_host_name(host)
$$;

CREATE OR REPLACE FUNCTION tasks_internal.passes(machine_check jsonb, summary text, output jsonb) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    domain constant text := machine_check ->> 'domain';
    -- Padding doesn't make a text longer.
    size constant integer := length(btrim(summary, E' \t\r\n'));
BEGIN
    CASE machine_check ->> 'type'
    WHEN 'contains' THEN
        RETURN strpos(summary, machine_check ->> 'value') > 0;
    WHEN 'contains_any' THEN
        RETURN EXISTS (
            SELECT FROM jsonb_array_elements_text(machine_check -> 'values') word WHERE strpos(summary, word) > 0);
    WHEN 'min_length' THEN
        RETURN size >= (machine_check ->> 'value')::integer;
    WHEN 'max_length' THEN
        RETURN size <= (machine_check ->> 'value')::integer;
    WHEN 'has_url' THEN
        RETURN EXISTS (SELECT FROM tasks_internal.linked_hosts(summary) host
            WHERE domain IS NULL OR right('.' || host, length(domain) + 1) = '.' || domain);
    WHEN 'json_keys' THEN
        RETURN (jsonb_typeof(output) = 'object'
            AND output ?& tasks_internal.list_arg(machine_check, 'keys', 50)) IS TRUE;
    END CASE;
END $$;

-- [{"id", "ok"}], for the criteria that have a check.
CREATE OR REPLACE FUNCTION tasks_internal.run_checks(criteria jsonb, attempt tasks.task_attempts) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object('id', criterion -> 'id',
        'ok', tasks_internal.passes(criterion -> 'check', coalesce(attempt.summary, ''), attempt.output))), '[]')
    FROM jsonb_array_elements(criteria) criterion WHERE criterion ->> 'check' IS NOT NULL
$$;
