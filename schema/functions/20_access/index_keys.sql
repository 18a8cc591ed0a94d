-- The four columns that exist only for the indexes. A trigger keeps them in step with the rest of the row.
--
--   viewers   who sees the task; see visibility.sql
--   lane      who may take it; see lanes.sql
--   urgency   the priority reversed, 0 for urgent. Every sort key then ascends, and a page can continue from
--             one comparison: (urgency, created_at, arrival) > the last task's. A slice whose priority is 0, "none",
--             has its story's urgency, so that no listing or claim has to look at the story.
--   arrival   a counter that orders tasks of the same age. The id could do that, but then it would be in the listing
--             indexes, and a plan made while the table was tiny would scan one of those whole to find a task by id.

-- Not STABLE, so that it sees a story that the same statement has inserted.
CREATE OR REPLACE FUNCTION tasks_internal.story_urgency(story uuid) RETURNS smallint
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    RETURN (SELECT urgency FROM tasks_internal.all_tasks() WHERE id = story);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.derive_keys() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    NEW.viewers := tasks_internal.viewers_by_scope(NEW);
    NEW.lane := tasks_internal.lane_of(NEW, NEW.viewers);
    IF NEW.is_order THEN
        NEW.viewers := tasks_internal.viewers_of_order(NEW);
        NEW.lane := tasks_internal.lane_of_order(NEW, NEW.lane);
    END IF;
    IF NEW.parent_id IS NULL OR NEW.priority > 0 THEN
        NEW.urgency := 3 - NEW.priority;
    -- An import has the story at hand, and gives its new slices their urgency.
    ELSIF (NEW.parent_id, NEW.priority) IS DISTINCT FROM (OLD.parent_id, OLD.priority)
        AND (NEW.arrival IS NOT NULL OR NEW.urgency IS NULL)
    THEN
        NEW.urgency := tasks_internal.story_urgency(NEW.parent_id);
    END IF;
    NEW.arrival := coalesce(NEW.arrival, nextval('tasks_internal.arrivals'));
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER derive_keys
BEFORE INSERT OR UPDATE OF scope, team, created_by, assignee, allowed_profiles, kind, repo, repo_path, source,
    priority, parent_id, declined, bond, suspended_at, checked
ON tasks.tasks FOR EACH ROW EXECUTE FUNCTION tasks_internal.derive_keys();
