-- Task ids. An id is a version 4 UUID whose last eight digits are a hash of the rest and of its creator's name.
--
-- That is for `restore` and `import`, which keep a task's id where they can. If they simply tried the id, "already
-- taken" would tell the caller that a hidden task exists. Instead they recompute the hash: an id that is the caller's
-- own can't belong to another's hidden task, so it is kept, and any other id is replaced without a look.

-- `start` is the id's first 28 characters, dashes included.
CREATE OR REPLACE FUNCTION tasks_internal.id_starting(creator text, start text) RETURNS uuid
LANGUAGE sql STABLE AS $$
    SELECT (start || encode(substr(sha256(convert_to(creator || ' ' || start, 'UTF8')), 1, 4), 'hex'))::uuid
$$;

CREATE OR REPLACE FUNCTION tasks_internal.id_for(creator text, seed uuid) RETURNS uuid
LANGUAGE sql STABLE AS $$ SELECT tasks_internal.id_starting(creator, left(seed::text, 28)) $$;

CREATE OR REPLACE FUNCTION tasks_internal.uuid_or_null(value text) RETURNS uuid
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN value ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN value::uuid END
$$;
