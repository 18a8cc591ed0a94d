-- New columns of tasks, attempts and idempotency keys.

-- Keys that make a repeated write harmless.
ALTER TABLE tasks_internal.idempotency_keys
    ALTER COLUMN task_id DROP NOT NULL,
    ADD COLUMN outcome jsonb,
    ADD COLUMN expires_at timestamptz;
CREATE INDEX idempotency_keys_by_expiry ON tasks_internal.idempotency_keys (expires_at) WHERE expires_at IS NOT NULL;

-- An attempt that never ran, that was given back by a stopped worker, or that waits for an answer, is no try.
ALTER TABLE tasks.task_attempts
    ADD counts boolean NOT NULL DEFAULT true,
    ADD awaits_answer boolean NOT NULL DEFAULT false;
UPDATE tasks.task_attempts SET awaits_answer = true WHERE waiting_since IS NOT NULL AND ended_at IS NULL;

-- Acceptance lists, deferral, links, judgments and held follow-ups.
ALTER TABLE tasks.tasks ADD acceptance text[], ADD not_before timestamptz, ADD deferred_until timestamptz;
ALTER TABLE tasks.task_archive ADD acceptance text[], ADD not_before timestamptz, ADD deferred_until timestamptz;
CREATE INDEX tasks_by_deferral ON tasks.tasks (deferred_until, urgency) WHERE deferred_until IS NOT NULL;

CREATE TABLE tasks.task_links (
    task_id uuid NOT NULL,
    linked_to uuid NOT NULL CHECK (linked_to <> task_id),
    type text NOT NULL CHECK (type = ANY ('{relates,discovered-from,duplicates}')),
    PRIMARY KEY (task_id, linked_to, type)
);
CREATE INDEX links_by_other_end ON tasks.task_links (linked_to);

ALTER TABLE tasks.tasks ADD judges uuid;
ALTER TABLE tasks.task_archive ADD judges uuid;
ALTER TABLE tasks.task_specs ADD judgment_binds boolean;
CREATE INDEX tasks_by_judged ON tasks.tasks (judges) WHERE judges IS NOT NULL;
CREATE INDEX archive_by_judged ON tasks.task_archive (judges) WHERE judges IS NOT NULL;

-- A stored judge names its target by a prefix of the id. It also watches it, which gives the whole id.
WITH all_tasks AS NOT MATERIALIZED (SELECT * FROM tasks.tasks UNION ALL SELECT * FROM tasks.task_archive),
judging AS (
    SELECT judge.id, target.id AS target,
        judge.created_by IN (target.created_by, 'owner') OR judge.scope = 'fleet' AND target.scope = 'fleet'
            OR coalesce(judge.team = target.team, false) AS binds
    FROM all_tasks judge
    JOIN tasks.task_types definition ON (definition.name, definition.version) = (judge.type, judge.type_version)
    JOIN tasks.task_specs spec ON spec.task_id = judge.id
    JOIN tasks_internal.watches ON watcher = judge.id
    JOIN all_tasks target ON target.id = watched
    WHERE definition.policy -> 'judge' = 'true' AND definition.policy ->> 'target_type' = target.type
        AND starts_with(replace(watched::text, '-', ''), replace(lower(btrim(spec.input ->> 'targetTaskId')), '-', ''))),
live AS (UPDATE tasks.tasks t SET judges = j.target FROM judging j WHERE j.id = t.id),
archived AS (UPDATE tasks.task_archive t SET judges = j.target FROM judging j WHERE j.id = t.id)
UPDATE tasks.task_specs SET judgment_binds = binds FROM judging WHERE id = task_id;

ALTER TABLE tasks.tasks ADD on_hold boolean NOT NULL DEFAULT false, ADD retried_after integer;
ALTER TABLE tasks.task_archive ADD on_hold boolean NOT NULL DEFAULT false, ADD retried_after integer;

-- A slice follows its story's priority and pause, and a story ends with its last slice.
ALTER TABLE tasks.tasks ADD self_ended boolean;
ALTER TABLE tasks.task_archive ADD self_ended boolean;
CREATE INDEX tasks_open_stories ON tasks.tasks (viewers, urgency, created_at)
    WHERE kind = 'story' AND finished_at IS NULL;

WITH stories AS (
    SELECT id, urgency FROM tasks.tasks WHERE kind = 'story' AND priority > 0
    UNION ALL SELECT id, urgency FROM tasks.task_archive WHERE kind = 'story' AND priority > 0),
live AS (UPDATE tasks.tasks t SET urgency = s.urgency FROM stories s WHERE t.parent_id = s.id AND t.priority = 0)
UPDATE tasks.task_archive t SET urgency = s.urgency FROM stories s WHERE t.parent_id = s.id AND t.priority = 0;

UPDATE tasks.tasks slice SET blocked = true FROM tasks.tasks story
WHERE slice.parent_id = story.id AND story.status = 'paused' AND slice.finished_at IS NULL;

-- Tasks that come back.
ALTER TABLE tasks.tasks ADD every text, ADD series uuid, ADD cadence jsonb;
ALTER TABLE tasks.task_archive ADD every text, ADD series uuid, ADD cadence jsonb;
CREATE INDEX tasks_by_series ON tasks.tasks (series, created_at) WHERE series IS NOT NULL;
CREATE INDEX archive_by_series ON tasks.task_archive (series, created_at) WHERE series IS NOT NULL;
CREATE INDEX tasks_by_coming_turn ON tasks.tasks (series) WHERE every IS NOT NULL;
