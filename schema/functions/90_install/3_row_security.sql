-- Row-level security. A table without a policy shows and accepts nothing, and a role that is no
-- profile matches no row. Profiles can only read; the write policies bind the public functions.
-- FORCE ROW LEVEL SECURITY, which would also bind the tables' owner, is not used: it would break pg_dump, and that
-- role can't log in anyway.

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', oid::regclass) FROM pg_class
        WHERE relkind = 'r' AND relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
        UNION ALL
        SELECT format('DROP POLICY %I ON %I.%I', policyname, schemaname, tablename) FROM pg_policies
        WHERE schemaname IN ('tasks', 'tasks_internal')
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Tasks and attempts have one policy for a profile's own queries, and a faster one for the public functions. Those have
-- already refused whoever is no profile, so they can trust `name_in_role`, which needs no look-up. A row that bears the
-- caller's name then passes at once, and only other rows need the full test.
DO $$
DECLARE
    prefix constant text := (SELECT role_prefix FROM tasks_internal.store);
    me constant text := '(SELECT tasks_internal.name_in_role())';
    visible constant text := 'tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names()))';
    follows constant text := 'tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names()))';
BEGIN
    EXECUTE format($sql$
        CREATE POLICY visible ON tasks.tasks FOR SELECT TO %1$I USING (%4$s);
        CREATE POLICY own_or_visible ON tasks.tasks FOR SELECT TO %2$I USING (viewers = %3$s OR %4$s);
        CREATE POLICY changeable ON tasks.tasks FOR UPDATE TO %2$I USING (viewers = %3$s OR %4$s);
        CREATE POLICY follows_task ON tasks.task_attempts FOR SELECT TO %1$I USING (%5$s);
        CREATE POLICY own_or_follows_task ON tasks.task_attempts TO %2$I USING (profile = %3$s OR %5$s);
    $sql$, prefix || 'agent', prefix || 'api', me, visible, follows);
END $$;

CREATE POLICY creatable ON tasks.tasks FOR INSERT
    WITH CHECK (created_by = tasks_internal.name_in_role()
        AND (scope <> 'fleet' OR (tasks_internal.caller()).is_orchestrator));

CREATE POLICY visible ON tasks.task_archive FOR SELECT
    USING (tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names())));
CREATE POLICY lockable ON tasks.task_archive FOR UPDATE
    USING (tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names()))) WITH CHECK (false);

CREATE POLICY follows_task ON tasks.task_dependencies
    USING (tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names())));

CREATE POLICY follows_both_tasks ON tasks.task_links
    USING (tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names()))
        AND tasks_internal.caller_sees(linked_to, (SELECT tasks_internal.caller_names())));

CREATE POLICY follows_task ON tasks.task_notes FOR SELECT
    USING (tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names())));
CREATE POLICY signed ON tasks.task_notes FOR INSERT WITH CHECK (author = tasks_internal.name_in_role());

-- 30_tasks/feed_reading.sql finds events by the same rule.
CREATE POLICY follows_task ON tasks.task_events FOR SELECT
    USING (CASE WHEN kind IN ('run_started', 'run_ended', 'store_redacted')
        THEN ARRAY[actor, 'owner'] && (SELECT tasks_internal.caller_names())
        -- As with the link itself, the reader must also see its other end.
        WHEN kind IN ('link_added', 'link_removed')
            AND NOT tasks_internal.caller_sees(tasks_internal.other_end_in(changes), (SELECT tasks_internal.caller_names()))
        THEN false
        ELSE tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names())) END);
CREATE POLICY signed ON tasks.task_events FOR INSERT WITH CHECK (actor = (SELECT tasks_internal.name_in_role()));

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{task_specs,task_messages,task_artifacts,task_checkpoints,task_orders,task_reviews,
        task_landings,task_evidence,task_questions}'::text[]
    LOOP
        EXECUTE format('CREATE POLICY follows_task ON tasks.%I '
            'USING (tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names())))', name);
    END LOOP;
END $$;

-- Metadata is full of addresses and paths that never passed the fleet gate, so it doesn't follow a task there.
-- The public functions read it only for a task that they have found, so there the importer's own needs no second look.
DO $$
DECLARE
    prefix constant text := (SELECT role_prefix FROM tasks_internal.store);
    follows constant text := $sql$tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names()))
        AND (ARRAY[imported_by] && (SELECT tasks_internal.caller_names()) OR 'fleet' <> ALL (
            SELECT scope FROM tasks.tasks WHERE id = task_id
            UNION ALL SELECT scope FROM tasks.task_archive WHERE id = task_id))$sql$;
BEGIN
    EXECUTE format($sql$
        CREATE POLICY follows_task ON tasks.task_metadata FOR SELECT TO %1$I USING (%3$s);
        CREATE POLICY own_or_follows_task ON tasks.task_metadata FOR SELECT TO %2$I
            USING (imported_by = (SELECT tasks_internal.name_in_role()) OR %3$s);
    $sql$, prefix || 'agent', prefix || 'api', follows);
END $$;

CREATE POLICY visible ON tasks.facts USING (tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names())));

CREATE POLICY own ON tasks.model_runs USING (ARRAY[agent] && (SELECT tasks_internal.caller_names()));
CREATE POLICY own ON tasks.workers USING (ARRAY[profile] && (SELECT tasks_internal.caller_names()));
CREATE POLICY own ON tasks.worker_alerts USING (ARRAY[profile] && (SELECT tasks_internal.caller_names()));
CREATE POLICY own ON tasks_internal.digest_readings USING (profile = (SELECT (tasks_internal.caller()).name));
CREATE POLICY sealed ON tasks.task_bids USING (ARRAY[bidder, poster] && (SELECT tasks_internal.caller_names()));
CREATE POLICY own ON tasks.ledger_accounts FOR SELECT USING (ARRAY[name] && (SELECT tasks_internal.caller_names()));
CREATE POLICY own ON tasks.ledger_holds FOR SELECT USING (ARRAY[payer] && (SELECT tasks_internal.caller_names()));
CREATE POLICY own ON tasks.ledger_transfers FOR SELECT
    USING (ARRAY[debit, credit] && (SELECT tasks_internal.caller_names()));
CREATE POLICY visible ON tasks.receipts FOR SELECT
    USING (tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names())));
CREATE POLICY readable ON tasks.receipt_keys FOR SELECT USING (true);

CREATE POLICY readable ON tasks.task_types FOR SELECT USING ((SELECT tasks_internal.caller_names()) <> '{}');
CREATE POLICY signed ON tasks.task_types FOR INSERT WITH CHECK (created_by = (tasks_internal.caller()).name);

CREATE POLICY own ON tasks_internal.idempotency_keys USING (profile = (SELECT (tasks_internal.caller()).name));
CREATE POLICY own_or_teams ON tasks_internal.staged_blobs
    USING (profile = (SELECT (tasks_internal.caller()).name)
        OR ARRAY['#' || team] && (SELECT tasks_internal.caller_names()));

CREATE POLICY own ON tasks_internal.restored_entries USING (profile = (SELECT (tasks_internal.caller()).name));

CREATE POLICY own_or_owners ON tasks_internal.shares USING (shared_by IN (tasks_internal.name_in_role(), 'owner'));

CREATE POLICY readable ON tasks_internal.retention FOR SELECT USING (true);
CREATE POLICY follows_task ON tasks_internal.removals FOR SELECT
    USING (tasks_internal.caller_sees(task_id, (SELECT tasks_internal.caller_names())));
CREATE POLICY visible ON tasks_internal.removed_usage FOR SELECT
    USING (tasks_internal.is_visible(viewers, (SELECT tasks_internal.caller_names())));

CREATE POLICY readable ON tasks.schema_version FOR SELECT USING (true);

CREATE POLICY managed ON tasks_internal.client_projects
    USING ((tasks_internal.caller()).is_orchestrator OR tasks_internal.caller_is_administrator());
