-- Reading a plan. Its *entries* are its tasks, each with the arguments of `add` and a "key". A new story is the first
-- entry, under the empty key, which no task can have.

-- How a message names an entry.
CREATE OR REPLACE FUNCTION tasks_internal.plan_label(key text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT CASE key WHEN '' THEN 'the story' ELSE 'task ' || tasks_internal.quoted(key) END $$;

CREATE OR REPLACE FUNCTION tasks_internal.check_plan_fields(entry jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    known constant text[] := array_remove(
        'key'::text || tasks_internal.write_keys() || tasks_internal.spec_keys() || tasks_internal.term_keys(), 'session');
    unknown constant jsonb := entry - known - 'as_typed';
BEGIN
    IF unknown ? 'idempotency_key' THEN
        PERFORM tasks_internal.refuse('invalid', 'a task in a plan has no idempotency key of its own',
            hint => 'Give the key to the plan, beside "tasks".');
    ELSIF unknown <> '{}' THEN
        PERFORM tasks_internal.refuse('invalid',
            format('unknown field %s', (SELECT tasks_internal.quoted(min(key)) FROM jsonb_object_keys(unknown) key)),
            hint => format('The title is "content". The fields are: %s.', array_to_string(known, ', ')));
    END IF;
END $$;

-- The entry of the story that a plan adds. NULL if it has no story, or names one that exists.
CREATE OR REPLACE FUNCTION tasks_internal.story_entry(story jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF story IS NULL OR story = 'null' THEN
        RETURN NULL;
    ELSIF jsonb_typeof(story) = 'string' THEN
        IF tasks_internal.starts_a_task_id(story #>> '{}') THEN
            PERFORM tasks_internal.refuse('invalid', 'the story''s title is the id of a task',
                hint => format('To add slices to that story, write "story": {"id": %s}.', story));
        END IF;
        story := jsonb_build_object('content', story);
    ELSIF jsonb_typeof(story) <> 'object' OR story ? 'key' OR story ->> 'kind' <> 'story'
        OR (story ? 'id' AND story - 'id' <> '{}')
    THEN
        PERFORM tasks_internal.refuse('invalid', 'the story is a title, the fields of a new story, or an id alone',
            hint => 'Write "Title", {"content": "Title", "priority": 2} or {"id": "3f2a9c1e"}. It has no key.');
    END IF;
    RETURN CASE WHEN NOT story ? 'id' THEN story || '{"key": "", "kind": "story"}' END;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.plan_entries(args jsonb) RETURNS jsonb[]
LANGUAGE plpgsql AS $$
DECLARE
    entries jsonb[] := array_remove(ARRAY[tasks_internal.story_entry(args -> 'story')], NULL);
    entry jsonb;
    number integer := 0;
    repeated text;
    hint text;
BEGIN
    IF jsonb_typeof(args -> 'tasks') IS DISTINCT FROM 'array' OR args -> 'tasks' = '[]' THEN
        PERFORM tasks_internal.refuse('invalid', 'a plan needs "tasks", a list of at least one',
            hint => 'Write {"tasks": [{"key": "table", "content": "Token table"}]}.');
    ELSIF jsonb_array_length(args -> 'tasks') > 5000 THEN
        PERFORM tasks_internal.refuse('too_large',
            format('the plan has %s tasks; the limit is 5,000', to_char(jsonb_array_length(args -> 'tasks'), 'FM9,999,999')),
            hint => 'Split it. A later plan can depend on the ids of an earlier one.');
    END IF;
    BEGIN
        FOR entry IN SELECT jsonb_array_elements(args -> 'tasks') LOOP
            number := number + 1;
            IF jsonb_typeof(entry) <> 'object' OR entry ->> 'key' IS NULL THEN
                PERFORM tasks_internal.refuse('invalid', 'it has no key',
                    hint => 'Write each task as {"key": "table", "content": "Token table"}.');
            END IF;
            entries := array_append(entries,
                entry || jsonb_build_object('key', tasks_internal.required_text_arg(entry, 'key', 100)));
        END LOOP;
    EXCEPTION WHEN SQLSTATE 'TD000' THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM tasks_internal.refuse_part(format('task number %s', number), SQLSTATE, SQLERRM, hint);
    END;
    SELECT item ->> 'key' INTO repeated FROM unnest(entries) item GROUP BY 1 HAVING count(*) > 1 LIMIT 1;
    IF FOUND THEN
        PERFORM tasks_internal.refuse('invalid', format('several tasks have the key %s', tasks_internal.quoted(repeated)),
            hint => 'Give each task a key of its own.');
    END IF;
    RETURN entries;
END $$;

-- A plan names an existing task by eight digits or more, as listings print it. With the usual four, a mistyped key
-- such as "feed" or "1002" could match some task by chance.
CREATE OR REPLACE FUNCTION tasks_internal.looks_like_an_id(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT replace(name, '-', '') ~* '^[0-9a-f]{8,32}$' $$;

CREATE OR REPLACE FUNCTION tasks_internal.starts_a_task_id(name text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    bounds record;
BEGIN
    IF NOT tasks_internal.looks_like_an_id(name) THEN
        RETURN false;
    END IF;
    bounds := tasks_internal.id_range(name);
    RETURN EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id BETWEEN bounds.low AND bounds.high);
END $$;

-- The task that a name in `field` stands for. `ids` has the id of each key.
CREATE OR REPLACE FUNCTION tasks_internal.planned_id(ids jsonb, field text, name text) RETURNS uuid
LANGUAGE plpgsql AS $$
BEGIN
    IF name <> '' AND ids ? name THEN
        IF tasks_internal.starts_a_task_id(name) THEN
            PERFORM tasks_internal.refuse('conflict',
                format('%s names %s, which is both a key and the id of a task', field, tasks_internal.quoted(name)),
                hint => 'Rename the key.');
        END IF;
        RETURN ids ->> name;
    ELSIF tasks_internal.looks_like_an_id(name) IS NOT TRUE THEN
        PERFORM tasks_internal.refuse('invalid', format('%s names the unknown key %s', field, tasks_internal.quoted(name)),
            hint => 'Give a key of this plan, or at least the first eight characters of a task''s id.');
    END IF;
    RETURN (tasks_internal.find_task(name)).id;
END $$;

-- The entry with ids for its names: its story in "parent_id", and its `depends_on` in "prerequisites".
CREATE OR REPLACE FUNCTION tasks_internal.with_planned_ids(entry jsonb, ids jsonb, story uuid) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    names constant jsonb := '[]' || coalesce(nullif(entry -> 'depends_on', 'null'), '[]');
BEGIN
    IF names @? 'strict $[*] ? (@.type() != "string" && @.type() != "number")' THEN
        PERFORM tasks_internal.refuse('invalid', 'depends_on must be a list of keys or ids',
            hint => 'Write it as ["table", "3f2a9c1e"].');
    ELSIF jsonb_array_length(names) > 0 THEN
        entry := entry || jsonb_build_object('prerequisites', ARRAY(
            SELECT tasks_internal.planned_id(ids, 'depends_on', name) FROM jsonb_array_elements_text(names) name));
    END IF;
    IF entry ->> 'parent_id' <> '' THEN
        story := tasks_internal.planned_id(ids, 'parent_id', entry ->> 'parent_id');
    ELSIF entry ->> 'parent_id' = '' OR entry ->> 'key' = '' THEN
        story := NULL;
    END IF;
    RETURN entry - '{depends_on,parent_id}'::text[] || jsonb_strip_nulls(jsonb_build_object('parent_id', story));
END $$;
