-- A task's id is a version 4 UUID whose last eight digits are a hash of the rest and its creator.
-- So `restore` can tell, without looking, that an id is the caller's own and therefore not that
-- of a hidden task. It keeps such ids and replaces all others, and reveals nothing either way.

CREATE OR REPLACE FUNCTION tasks_internal.id_for(creator text, seed uuid) RETURNS uuid
LANGUAGE sql STABLE AS $$
    SELECT (left(seed::text, 28)
        || left(encode(sha256(convert_to(creator || ' ' || left(seed::text, 28), 'UTF8')), 'hex'), 8))::uuid
$$;

CREATE OR REPLACE FUNCTION tasks_internal.uuid_or_null(value text) RETURNS uuid
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN value ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN value::uuid END
$$;
