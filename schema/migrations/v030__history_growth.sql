-- No call pays for rows that are hidden from it, or for more of a history than it shows.

CREATE TABLE tasks_internal.feed_stretches (
    first_id bigint NOT NULL,
    last_id bigint PRIMARY KEY,
    first_position bigint NOT NULL UNIQUE
);

-- The events that are not seen by just those who see their task: a run's by its agent, and a link's by its task. No event
-- of a claim or a submit is in this index.
CREATE INDEX events_seen_apart ON tasks.task_events
    ((CASE WHEN kind IN ('run_started', 'run_ended') THEN actor ELSE task_id::text END))
    WHERE kind IN ('run_started', 'run_ended', 'link_added', 'link_removed');

CREATE INDEX artifacts_by_age ON tasks.task_artifacts (task_id, created_at);

CREATE INDEX facts_by_viewers ON tasks.facts (viewers);
CREATE INDEX facts_by_word ON tasks.facts USING gin (to_tsvector('english', text));

DROP FUNCTION IF EXISTS tasks_internal.questions_of(tasks.tasks, integer), tasks_internal.judgments_json(tasks.tasks);
