-- Which task an imported entry's key stands for.
--
-- Ids and titles start again in each repository, so a key may end in the character 31 and its repository. It is then:
--
--   the task of that key in a repository of that name   unless that is a namesake, as acme/api is of zenith/api
--   else the task of the bare key                       if that is in no other repository; release 0.1.0 gave none
--   else a new task

-- An id follows from the entry's key and the importer, so a second run finds the first one's tasks in the archive
-- too. A key that is itself an id stays one if it is the caller's own, or names a task that the caller sees.
CREATE OR REPLACE FUNCTION tasks_internal.imported_id(profile text, key text) RETURNS uuid
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    given uuid;
    digits text;
BEGIN
    IF octet_length(key) = 36 THEN
        given := tasks_internal.uuid_or_null(key);
        IF given = tasks_internal.id_for(profile, given) THEN
            RETURN given;
        ELSIF given IS NOT NULL THEN
            IF EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id = given) THEN
                RETURN given;
            END IF;
            key := given;
        END IF;
    END IF;
    -- With the version and variant of a random UUID, as every other id has.
    digits := encode(set_byte(set_byte(sha256(convert_to(profile || ' ' || key, 'UTF8')), 6, 64), 8, 128), 'hex');
    digits := concat_ws('-',
        substr(digits, 1, 8), substr(digits, 9, 4), substr(digits, 13, 4), substr(digits, 17, 4), substr(digits, 21, 4));
    RETURN tasks_internal.id_starting(profile, digits);
END $$;

-- Those of the ids that the caller once created. Events outlive their task, and retention notes the id when it
-- removes them, so this finds pruned ones too.
CREATE OR REPLACE FUNCTION tasks_internal.once_created(profile text, ids uuid[]) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT jsonb_object_agg(task_id, true) FROM (
        SELECT task_id FROM tasks.task_events WHERE task_id = ANY (ids) AND kind = 'created' AND actor = profile
        UNION ALL
        SELECT task_id FROM tasks_internal.forgotten_tasks WHERE task_id = ANY (ids) AND created_by = profile) created
$$;

CREATE OR REPLACE FUNCTION tasks_internal.bare_key(key text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT split_part(key, chr(31), 1) $$;

-- The ids of keys that all end in the repository `here`.
CREATE OR REPLACE FUNCTION tasks_internal.imported_ids_in(profile text, keys text[], here text) RETURNS uuid[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    name constant text := lower(tasks_internal.repo_name(here));
    repo_keys constant text[] := tasks_internal.repo_keys(here);
    bare constant text[] := ARRAY(SELECT tasks_internal.bare_key(key) FROM unnest(keys) key);
    ids uuid[] := ARRAY(SELECT tasks_internal.imported_id(profile, key || chr(31) || name) FROM unnest(bare) key);
    bare_ids constant uuid[] := ARRAY(SELECT tasks_internal.imported_id(profile, key) FROM unnest(bare) key);
    created constant jsonb := tasks_internal.once_created(profile, ids || bare_ids);
    -- The tasks in other repositories, and whether each is in a namesake.
    elsewhere constant jsonb := (
        SELECT jsonb_object_agg(id, lower(repo) = name) FROM tasks_internal.all_tasks()
        WHERE id = ANY (ARRAY(SELECT jsonb_object_keys(created)::uuid))
            AND tasks_internal.is_in_repo(repo, repo_path, repo_keys) IS FALSE);
BEGIN
    IF created IS NULL THEN
        RETURN ids;
    END IF;
    FOR n IN 1 .. cardinality(keys) LOOP
        IF (elsewhere -> ids[n]::text)::boolean THEN
            ids[n] := tasks_internal.imported_id(profile, bare[n] || chr(31) || '/' || tasks_internal.repo_path(here));
        ELSIF created ? bare_ids[n]::text AND NOT created ? ids[n]::text AND elsewhere -> bare_ids[n]::text IS NULL THEN
            ids[n] := bare_ids[n];
        END IF;
    END LOOP;
    RETURN ids;
END $$;

-- Each key's id, as an object.
CREATE OR REPLACE FUNCTION tasks_internal.imported_ids(profile text, keys text[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(key, coalesce(id, tasks_internal.imported_id(profile, key))) FROM (
        SELECT array_agg(key) AS alike, split_part(key, chr(31), 2) COLLATE "C" AS here
        FROM unnest(keys) key WHERE key IS NOT NULL GROUP BY 2) repositories,
    unnest(alike, CASE WHEN here <> '' THEN tasks_internal.imported_ids_in(profile, alike, here COLLATE "default") END)
        found (key, id)
$$;
