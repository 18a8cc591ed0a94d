"""What makes real PostgreSQL behave as a hosted service is reported to."""

PROJECT = ".abcdefghijklmnopqrst"
# Supabase's pooler knows a role only as ROLE.PROJECTREF, and doesn't pass on the application's name as it is.
SUPABASE_POOLER = (
    f"auth_query = SELECT usename, passwd FROM pg_shadow WHERE usename || '{PROJECT}' = $1\n"
    "application_name_add_host = 1\n"
)

# Neon refuses, at the commit, a transaction that set a hashed password. No trigger sees ALTER ROLE, but a role that has
# the very hash which the store keeps for backups must have been given it: PostgreSQL would have drawn another salt.
NEON = """
CREATE SCHEMA neon;
CREATE TABLE neon.hashes (verifier text);
CREATE FUNCTION neon.refuse() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_authid JOIN tasks_internal.profiles ON role_name = rolname
            WHERE rolpassword = NEW.verifier) THEN
        RAISE internal_error USING MESSAGE =
            'Received HTTP code 400 from control plane: {"error":"Neon only supports being given plaintext passwords"}';
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON neon.hashes INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION neon.refuse();
CREATE FUNCTION neon.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO neon.hashes VALUES (NEW.verifier);
    RETURN NULL;
END $$;
CREATE FUNCTION neon.watch() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF to_regclass('tasks_internal.passwords') IS NOT NULL THEN
        CREATE OR REPLACE TRIGGER note AFTER INSERT OR UPDATE ON tasks_internal.passwords
        FOR EACH ROW EXECUTE FUNCTION neon.note();
    END IF;
END $$;
CREATE EVENT TRIGGER watch ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION neon.watch();
"""
