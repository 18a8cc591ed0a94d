-- The task store: roles, schemas, tables and indexes.
--
-- Roles belong to the whole server, so each store draws a prefix of its own:
--   <prefix>schema   owns the tables and the few functions that see past row security
--   <prefix>api      owns the public functions, and is itself under row security
--   <prefix>agent    what every profile may do: read, and call the public functions
--   <prefix>p_<name> one profile's login
DO $$
DECLARE
    -- A restore names the prefix, and its roles may be there already.
    prefix constant text := coalesce(nullif(current_setting('taskdb.role_prefix', true), ''),
        'tdb_' || left(gen_random_uuid()::text, 8) || '_');
    schema_role constant text := prefix || 'schema';
    has_roles constant boolean := to_regrole(schema_role) IS NOT NULL;
BEGIN
    IF NOT has_roles THEN
        EXECUTE format('CREATE ROLE %I CREATEROLE', schema_role);
        EXECUTE format('CREATE ROLE %I', prefix || 'api');
        EXECUTE format('CREATE ROLE %I', prefix || 'agent');
        EXECUTE format('GRANT %I TO %I', prefix || 'api', schema_role);
        EXECUTE format('GRANT %I TO %I WITH ADMIN OPTION', prefix || 'agent', schema_role);
        EXECUTE format('GRANT %I TO CURRENT_USER', schema_role);
    END IF;

    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), prefix || 'agent');
    -- A database that already holds an application's tables keeps its own access rules.
    IF NOT EXISTS (
        SELECT FROM pg_class
        WHERE relkind IN ('r', 'p') AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
    ) THEN
        EXECUTE format('REVOKE CONNECT, TEMPORARY ON DATABASE %I FROM PUBLIC', current_database());
    END IF;

    EXECUTE format('CREATE SCHEMA tasks AUTHORIZATION %I', schema_role);
    EXECUTE format('CREATE SCHEMA tasks_internal AUTHORIZATION %I', schema_role);
    EXECUTE format('SET LOCAL ROLE %I', schema_role);

    CREATE TABLE tasks_internal.store (
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        role_prefix text NOT NULL,
        console_url text NOT NULL DEFAULT 'http://127.0.0.1:8765'
    );
    INSERT INTO tasks_internal.store (role_prefix) VALUES (prefix);

    IF NOT has_roles THEN
        EXECUTE format('CREATE ROLE %I LOGIN IN ROLE %I', prefix || 'p_owner', prefix || 'agent');
    END IF;
    -- The HTTP server logs in once, as the owner or the administrator, and takes each request's role.
    EXECUTE format('GRANT %I TO %I', prefix || 'p_owner', schema_role);
END $$;

CREATE TABLE tasks.schema_version (
    version integer PRIMARY KEY,
    name text NOT NULL,
    checksum text NOT NULL,
    -- Null for a version that the runner passed on its way to a later one.
    functions_checksum text,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- A removed profile keeps its row, because its tasks and events still name it.
CREATE TABLE tasks_internal.profiles (
    name text PRIMARY KEY CHECK (name ~ '^[a-z0-9._-]{1,40}$'),
    role_name name NOT NULL UNIQUE,
    is_orchestrator boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    removed_at timestamptz
);
INSERT INTO tasks_internal.profiles (name, role_name, is_orchestrator)
SELECT 'owner', role_prefix || 'p_owner', true FROM tasks_internal.store;

-- The SCRAM verifiers that we have set. Only a superuser could read them back from the server, for a backup.
CREATE TABLE tasks_internal.passwords (
    profile text PRIMARY KEY REFERENCES tasks_internal.profiles,
    verifier text NOT NULL
);

CREATE TABLE tasks_internal.client_projects (
    name text PRIMARY KEY CHECK (name = lower(name)),
    marked_at timestamptz NOT NULL DEFAULT now()
);

-- Who is calling a public function, and what their events should say.
CREATE TYPE tasks_internal.request AS (
    profile text,
    is_orchestrator boolean,
    session text,
    reason text,
    no_notify boolean,
    attempt integer
);

-- Statuses are text, not an enum: under row security an enum comparison can't use an index.
CREATE TABLE tasks.tasks (
    id uuid PRIMARY KEY,
    content text NOT NULL,
    description text,
    status text NOT NULL CHECK (status = ANY (
        '{pending,in_progress,paused,review,completed,failed,cancelled,expired}')),
    priority smallint NOT NULL DEFAULT 0 CHECK (priority BETWEEN 0 AND 3),
    project text,
    repo text,
    target text,
    scope text NOT NULL DEFAULT 'personal' CHECK (scope = ANY ('{personal,team,fleet}')),
    team text,
    source text NOT NULL DEFAULT 'manual',
    kind text CHECK (kind = ANY ('{story,slice}')),
    -- No foreign key here or in the history tables: a task may be in either of two tables.
    parent_id uuid,
    correlation_id text,
    assignee text,
    allowed_profiles text[],
    tags text[] NOT NULL DEFAULT '{}',
    due timestamptz,
    -- A due day, kept as its midnight in UTC, is the same day in every time zone.
    due_is_day boolean NOT NULL DEFAULT false,
    created_by text NOT NULL,
    holder text,
    session text,
    blocked boolean NOT NULL DEFAULT false,
    -- In progress for over a day, according to the sweep.
    stale boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    started_at timestamptz,
    finished_at timestamptz,
    archived_at timestamptz,

    type text,
    type_version integer,
    input_cid text,
    -- The number of the latest attempt, and of the one whose result counts.
    attempt integer,
    accepted_attempt integer,
    max_attempts integer,
    dispatch_timeout integer,
    running_timeout integer,
    expires_at timestamptz,

    -- Those of an order's terms that decide who may take it and when, as they stand now.
    is_order boolean NOT NULL DEFAULT false,
    reviewer text,
    declined text[],
    -- The reviewers of the orders that it is a part of.
    reviewers_above text[],
    takes_bids boolean,
    price bigint,
    bond bigint,
    deadline timestamptz,
    suspended_at timestamptz,

    -- Index keys, set by the derive_keys trigger, which explains them.
    viewers text COLLATE "C" NOT NULL,
    lane text COLLATE "C",
    urgency smallint NOT NULL,
    arrival bigint NOT NULL,
    CONSTRAINT slices_have_a_story CHECK ((kind IS NOT DISTINCT FROM 'slice') = (parent_id IS NOT NULL)),
    CONSTRAINT team_tasks_have_a_team CHECK ((scope = 'team') = (team IS NOT NULL))
);

CREATE SEQUENCE tasks_internal.arrivals;

-- The same columns in the same order, so that a row moves between the two as it is.
CREATE TABLE tasks.task_archive (LIKE tasks.tasks INCLUDING ALL);
ALTER TABLE tasks.tasks ADD CONSTRAINT not_archived CHECK (archived_at IS NULL);
ALTER TABLE tasks.task_archive ADD CONSTRAINT archived CHECK (archived_at IS NOT NULL);

CREATE INDEX tasks_by_viewers ON tasks.tasks (viewers, status, urgency, created_at, arrival);
CREATE INDEX tasks_by_lane ON tasks.tasks (lane, status, blocked, urgency, created_at, arrival)
    WHERE status IN ('pending', 'paused');
CREATE INDEX tasks_by_holder ON tasks.tasks (holder, started_at)
    INCLUDE (viewers, repo) WHERE holder IS NOT NULL;
CREATE INDEX tasks_by_story ON tasks.tasks (parent_id, status) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_correlation ON tasks.tasks (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE UNIQUE INDEX tasks_one_per_message ON tasks.tasks (created_by, correlation_id) WHERE source = 'inbox';
CREATE INDEX tasks_by_tag ON tasks.tasks USING gin (tags) WHERE tags <> '{}';
CREATE INDEX tasks_by_expiry ON tasks.tasks (expires_at) WHERE status = 'pending' AND expires_at IS NOT NULL;
CREATE INDEX tasks_by_judge ON tasks.tasks (coalesce(reviewer, created_by), updated_at) WHERE status = 'review';

CREATE INDEX archive_by_viewers ON tasks.task_archive (viewers, status, urgency, created_at, arrival);
CREATE INDEX archive_by_story ON tasks.task_archive (parent_id, status) WHERE parent_id IS NOT NULL;
CREATE INDEX archive_by_correlation ON tasks.task_archive (correlation_id) WHERE correlation_id IS NOT NULL;

CREATE TABLE tasks.task_dependencies (
    task_id uuid NOT NULL,
    depends_on uuid NOT NULL CHECK (depends_on <> task_id),
    PRIMARY KEY (task_id, depends_on)
);
CREATE INDEX dependencies_by_prerequisite ON tasks.task_dependencies (depends_on);

CREATE TABLE tasks.task_notes (
    task_id uuid NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    author text NOT NULL,
    text text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (task_id, id)
);

CREATE TABLE tasks.task_events (
    task_id uuid NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    -- The place in the feed. Ids don't commit in order, so a reader assigns this afterwards.
    position bigint,
    kind text NOT NULL,
    actor text NOT NULL,
    session text,
    from_status text,
    to_status text,
    changes jsonb,
    reason text,
    no_notify boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    attempt integer,
    detail jsonb,
    PRIMARY KEY (task_id, id)
);
CREATE UNIQUE INDEX events_by_position ON tasks.task_events (position) WHERE position IS NOT NULL;
CREATE INDEX events_without_position ON tasks.task_events (id) WHERE position IS NULL;
-- For the console's throughput. Events arrive in time order, so this index costs a writer next to nothing.
CREATE INDEX events_by_time ON tasks.task_events USING brin (created_at);

-- Kept apart from the tasks, so that a status change or a move to the archive leaves this index alone.
CREATE TABLE tasks_internal.search_documents (
    task_id uuid NOT NULL,
    -- Zero for the task's own text.
    note_id bigint NOT NULL,
    document tsvector NOT NULL,
    PRIMARY KEY (task_id, note_id)
);
CREATE INDEX search_by_word ON tasks_internal.search_documents USING gin (document);

-- The task that `restore` matched to, or made from, an entry of a saved list.
CREATE TABLE tasks_internal.restored_entries (
    profile text NOT NULL,
    entry_key uuid NOT NULL,
    task_id uuid NOT NULL,
    PRIMARY KEY (profile, entry_key)
);
