-- Owners, grants and pinned settings. This runs last and starts from nothing, so it also undoes drift.
--
--   tasks.*, SECURITY DEFINER           public; belongs to the api role, which is under row security
--   tasks_internal.*, SECURITY DEFINER  sees past row security; belongs to the schema's role
--   all others                          helpers that run as whoever called them

DO $$
DECLARE
    prefix constant text := (SELECT role_prefix FROM tasks_internal.store);
    api constant text := quote_ident(prefix || 'api');
    agent constant text := quote_ident(prefix || 'agent');
    everyone constant text := concat_ws(', ', 'PUBLIC', (
        SELECT string_agg(DISTINCT grantee::regrole::text, ', ')
        FROM pg_namespace n, LATERAL (
            SELECT nspacl
            UNION ALL SELECT proacl FROM pg_proc WHERE pronamespace = n.oid
            UNION ALL SELECT relacl FROM pg_class WHERE relnamespace = n.oid
            UNION ALL SELECT attacl FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relnamespace = n.oid
        ) granted (acl), aclexplode(nullif(acl, '{}'))
        WHERE nspname IN ('tasks', 'tasks_internal') AND grantee NOT IN (0, nspowner)));
    routine record;
BEGIN
    EXECUTE 'REVOKE ALL ON SCHEMA tasks, tasks_internal FROM ' || everyone;
    EXECUTE 'REVOKE ALL ON ALL TABLES IN SCHEMA tasks, tasks_internal FROM ' || everyone;
    EXECUTE 'REVOKE ALL ON ALL SEQUENCES IN SCHEMA tasks, tasks_internal FROM ' || everyone;
    EXECUTE 'REVOKE ALL ON ALL FUNCTIONS IN SCHEMA tasks, tasks_internal FROM ' || everyone;

    -- A role can only be given a function in a schema where it may create one.
    EXECUTE 'GRANT CREATE ON SCHEMA tasks TO ' || api;
    FOR routine IN
        SELECT oid::regprocedure AS name, pronamespace = 'tasks'::regnamespace AS is_public FROM pg_proc
        WHERE prosecdef AND pronamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
    LOOP
        -- A scan that was planned on a tiny table would stay cached as the table grows. Discouraging
        -- scans inflates costs, which would in turn set off the JIT compiler.
        EXECUTE format('ALTER FUNCTION %s SET search_path = pg_catalog, pg_temp '
            'SET enable_seqscan = off SET jit = off', routine.name);
        IF routine.is_public THEN
            -- A caller's own settings must not change what a date, a pattern or a NULL means in here.
            EXECUTE format('ALTER FUNCTION %s SET timezone = %L SET standard_conforming_strings = on '
                'SET transform_null_equals = off', routine.name, 'UTC');
            EXECUTE format('ALTER FUNCTION %s OWNER TO %s', routine.name, api);
            EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', routine.name, agent);
        END IF;
    END LOOP;
    EXECUTE 'REVOKE CREATE ON SCHEMA tasks FROM ' || api;

    EXECUTE 'GRANT USAGE ON SCHEMA tasks TO ' || agent;
    EXECUTE 'GRANT SELECT ON ALL TABLES IN SCHEMA tasks TO ' || agent;
    -- Row security runs these in a profile's own queries. Without USAGE on their schema it can't name them.
    EXECUTE 'GRANT EXECUTE ON FUNCTION tasks_internal.caller_names, tasks_internal.is_visible, '
        'tasks_internal.caller_sees, tasks_internal.other_end_in TO ' || agent;

    EXECUTE 'GRANT USAGE ON SCHEMA tasks, tasks_internal TO ' || api;
    EXECUTE 'GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA tasks, tasks_internal TO ' || api;
    EXECUTE 'GRANT SELECT ON ALL TABLES IN SCHEMA tasks TO ' || api;
    EXECUTE 'GRANT SELECT ON tasks_internal.transitions, tasks_internal.private_patterns, '
        'tasks_internal.client_projects TO ' || api;
    EXECUTE 'GRANT INSERT ON tasks.tasks, tasks.task_notes, tasks.task_events TO ' || api;
    EXECUTE 'GRANT INSERT ON tasks.task_types, tasks.task_specs, tasks.task_messages, tasks.task_artifacts TO ' || api;
    EXECUTE 'GRANT INSERT, UPDATE ON tasks.task_attempts, tasks.task_checkpoints TO ' || api;
    EXECUTE 'GRANT INSERT, UPDATE ON tasks.task_orders, tasks.task_reviews TO ' || api;
    EXECUTE 'GRANT INSERT, UPDATE ON tasks.task_questions, tasks.model_runs TO ' || api;
    EXECUTE 'GRANT INSERT, UPDATE ON tasks.task_landings TO ' || api;
    EXECUTE 'GRANT INSERT ON tasks.task_evidence TO ' || api;
    EXECUTE 'GRANT SELECT ON tasks_internal.landing_outcomes TO ' || api;
    EXECUTE 'GRANT INSERT, UPDATE ON tasks.workers TO ' || api;
    EXECUTE 'GRANT INSERT, UPDATE, DELETE ON tasks.facts TO ' || api;
    EXECUTE 'GRANT INSERT ON tasks.worker_alerts TO ' || api;
    EXECUTE 'GRANT SELECT, INSERT, UPDATE ON tasks_internal.digest_readings TO ' || api;
    EXECUTE 'GRANT INSERT, DELETE ON tasks.task_bids, tasks.task_links TO ' || api;
    EXECUTE 'GRANT SELECT, INSERT ON tasks_internal.restored_entries TO ' || api;
    EXECUTE 'GRANT SELECT, INSERT, UPDATE, DELETE ON tasks_internal.idempotency_keys TO ' || api;
    EXECUTE 'GRANT SELECT, INSERT, UPDATE ON tasks_internal.staged_blobs TO ' || api;
    EXECUTE 'GRANT SELECT ON tasks_internal.retention, tasks_internal.removals, tasks_internal.removed_usage TO ' || api;
    EXECUTE 'GRANT SELECT ON tasks_internal.shares TO ' || api;
    EXECUTE 'GRANT USAGE ON SEQUENCE tasks_internal.arrivals TO ' || api;
    EXECUTE 'GRANT UPDATE ON tasks.tasks, tasks.task_archive TO ' || api;
    EXECUTE 'GRANT INSERT, DELETE ON tasks.task_dependencies, tasks_internal.client_projects TO ' || api;
END $$;
