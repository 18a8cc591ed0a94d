-- A task's id is a version 4 UUID whose last eight digits are a hash of the rest and its creator.
-- So `restore` can tell, without looking, that an id is the caller's own and therefore not that
-- of a hidden task. It keeps such ids and maps all others, and reveals nothing either way.

CREATE OR REPLACE FUNCTION tasks_internal.id_for(creator text, seed uuid) RETURNS uuid
LANGUAGE sql STABLE AS $$
    SELECT (left(seed::text, 28)
        || left(encode(sha256(convert_to(creator || ' ' || left(seed::text, 28), 'UTF8')), 'hex'), 8))::uuid
$$;

-- The id that a creator always gets for one key.
CREATE OR REPLACE FUNCTION tasks_internal.id_from_key(creator text, key text) RETURNS uuid
LANGUAGE sql STABLE AS $$
    SELECT tasks_internal.id_for(creator, overlay(overlay(left(digest, 32) PLACING '4' FROM 13) PLACING '8' FROM 17)::uuid)
    FROM encode(sha256(convert_to(creator || ' ' || key, 'UTF8')), 'hex') digest
$$;
