-- Acceptance lists, deferral, links, judgments and held follow-ups.

ALTER TABLE tasks.tasks ADD acceptance text[], ADD not_before timestamptz, ADD deferred_until timestamptz;
ALTER TABLE tasks.task_archive ADD acceptance text[], ADD not_before timestamptz, ADD deferred_until timestamptz;
CREATE INDEX tasks_by_deferral ON tasks.tasks (deferred_until, urgency) WHERE deferred_until IS NOT NULL;

DROP FUNCTION IF EXISTS
    tasks_internal.index_text(uuid, bigint, text, text, text[]),
    tasks_internal.search_document(text, text, text[]);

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
