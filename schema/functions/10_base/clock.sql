-- The store's only clock. Tests move time by replacing this function as the schema's owner;
-- a setting would not do, because any profile can change one.
CREATE OR REPLACE FUNCTION tasks_internal.now() RETURNS timestamptz
LANGUAGE sql AS $$ SELECT clock_timestamp() $$;
