-- Drift: changes made to the schema by hand, such as a dropped index or an added grant. The migration runner records
-- the catalogue when it finishes, and the doctor compares that record with the catalogue as it is now.

CREATE OR REPLACE FUNCTION tasks_internal.grants_in(acl aclitem[], owner oid) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat(owner::regrole, ':', string_agg(DISTINCT format('%s=%s', grantee::regrole, privilege_type), ','))
    FROM aclexplode(acl) WHERE grantee <> owner
$$;

-- "structure" comes from migrations, "code" and "access" from the functions folder.
CREATE OR REPLACE FUNCTION tasks_internal.catalogue() RETURNS SETOF tasks_internal.recorded_catalogue
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH schemas AS (SELECT * FROM pg_namespace WHERE nspname IN ('tasks', 'tasks_internal')),
    relations AS (SELECT * FROM pg_class WHERE relnamespace IN (SELECT oid FROM schemas)),
    routines AS (SELECT * FROM pg_proc WHERE pronamespace IN (SELECT oid FROM schemas)),
    columns AS (SELECT * FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped
        AND attrelid IN (SELECT oid FROM relations WHERE relkind = 'r'))

    SELECT 'structure', format('column %s.%s', attrelid::regclass, attname),
        concat(atttypid::regtype, attnotnull, attidentity, atthasdef) FROM columns
    UNION ALL
    SELECT 'structure', format('index %s', indexrelid::regclass), concat(indisvalid, pg_get_indexdef(indexrelid))
    FROM pg_index WHERE indrelid IN (SELECT oid FROM relations)
    UNION ALL
    SELECT 'structure', format('constraint %s on %s', conname, conrelid::regclass), pg_get_constraintdef(oid)
    FROM pg_constraint WHERE contype = 'c' AND conrelid IN (SELECT oid FROM relations)
    UNION ALL
    SELECT 'code', format('function %s', oid::regprocedure),
        encode(sha256(convert_to(pg_get_functiondef(oid), 'UTF8')), 'hex')
    FROM routines WHERE prokind = 'f'
    UNION ALL
    SELECT 'code', format('view %s', oid::regclass), pg_get_viewdef(oid) FROM relations WHERE relkind = 'v'
    UNION ALL
    SELECT 'code', format('trigger %s on %s', tgname, tgrelid::regclass), concat(tgenabled, pg_get_triggerdef(oid))
    FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations) AND NOT tgisinternal
    UNION ALL
    SELECT 'access', format('policy %s on %s', polname, polrelid::regclass), concat(polcmd, polpermissive,
        polroles::regrole[], pg_get_expr(polqual, polrelid), '/', pg_get_expr(polwithcheck, polrelid))
    FROM pg_policy WHERE polrelid IN (SELECT oid FROM relations)
    UNION ALL
    SELECT 'access', format('row security on %s', oid::regclass), relrowsecurity::text FROM relations
    WHERE relkind = 'r'
    UNION ALL
    SELECT 'access', format('grants on %s', oid::regclass), concat(tasks_internal.grants_in(relacl, relowner),
        (SELECT string_agg(attname, ',') FROM columns WHERE attrelid = relations.oid AND cardinality(attacl) > 0))
    FROM relations WHERE relkind IN ('r', 'v', 'S')
    UNION ALL
    SELECT 'access', format('grants on %s', oid::regprocedure),
        tasks_internal.grants_in(coalesce(proacl, acldefault('f', proowner)), proowner) FROM routines
    UNION ALL
    SELECT 'access', format('grants on schema %s', nspname), tasks_internal.grants_in(nspacl, nspowner) FROM schemas
    UNION ALL
    SELECT 'code', 'PostgreSQL major version', (current_setting('server_version_num')::integer / 10000)::text
$$;

-- The runner's last step: records the catalogue for the doctor. A repair at the same version keeps the old record, or
-- damage that it can't mend, such as a dropped index, would come to count as correct. The exception is a new major
-- version of PostgreSQL, which prints definitions differently.
CREATE OR REPLACE FUNCTION tasks_internal.record_catalogue(upgraded boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF upgraded OR NOT EXISTS (
        SELECT FROM tasks_internal.recorded_catalogue NATURAL JOIN tasks_internal.catalogue()
        WHERE object = 'PostgreSQL major version'
    ) THEN
        DELETE FROM tasks_internal.recorded_catalogue;
        INSERT INTO tasks_internal.recorded_catalogue SELECT * FROM tasks_internal.catalogue();
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.drift() RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH agents AS (
        SELECT r.*, (role_prefix || 'agent')::regrole AS agent_group, role_prefix || 'p_owner' AS owner_role
        FROM pg_roles r, tasks_internal.store
        WHERE rolname = role_prefix || 'agent' OR rolname IN (SELECT role_name FROM tasks_internal.profiles))
    SELECT jsonb_build_object(
        'drift', ARRAY(
            SELECT jsonb_build_object('kind', kind, 'object', object, 'how', CASE
                WHEN actual.definition IS NULL THEN 'missing' WHEN recorded.definition IS NULL THEN 'extra'
                    ELSE 'changed' END)
            FROM tasks_internal.recorded_catalogue recorded
                FULL JOIN tasks_internal.catalogue() actual USING (kind, object)
            WHERE recorded.definition IS DISTINCT FROM actual.definition ORDER BY object),
        'forgers', ARRAY(
            SELECT rolname FROM agents
            WHERE has_any_column_privilege(oid, 'tasks.task_events', 'INSERT, UPDATE')
                OR has_table_privilege(oid, 'tasks.task_events', 'DELETE, TRUNCATE')
                OR has_function_privilege(oid, 'tasks.task_log_event'::regproc, 'EXECUTE') ORDER BY 1),
        'events_secured', (SELECT relrowsecurity FROM pg_class WHERE oid = 'tasks.task_events'::regclass),
        'overpowered', ARRAY(
            SELECT rolname FROM agents
            WHERE rolsuper OR rolbypassrls OR rolcreaterole OR rolreplication
                OR EXISTS (SELECT FROM pg_auth_members WHERE member = agents.oid AND roleid <> agent_group
                    AND NOT (agents.rolname = owner_role AND roleid IN (SELECT oid FROM agents)) AND (
                    SELECT rolname ~ '^(pg_|tdb_)' OR rolsuper OR rolbypassrls FROM pg_roles WHERE oid = roleid))
            UNION ALL
            SELECT rolname FROM pg_roles r, tasks_internal.store WHERE rolname = role_prefix || 'api'
                AND (rolsuper OR rolbypassrls OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid))))
$$;
