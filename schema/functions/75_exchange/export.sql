-- Exporting what the caller sees, in two calls: first all the ids in order, then the tasks for a page of ids at a
-- time. No index has the export's order, so a cursor would have to sort the whole store again for each page.

-- Returns the ids of all visible tasks, in the order of an export. That is by age, so that new tasks land at the end
-- of a file, and then by title, which gives the same order in another store. With `by_story`, slices follow their
-- story.
CREATE OR REPLACE FUNCTION tasks.task_export_ids(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{by_story}');
    by_story constant boolean := tasks_internal.flag_arg(args, 'by_story');
    groups constant text[] :=
        tasks_internal.visible_viewers(archived => false) || tasks_internal.visible_viewers(archived => true);
BEGIN
    RETURN jsonb_build_object('ids', ARRAY(
        SELECT id FROM (
            SELECT id, kind, coalesce(parent_id, id) AS family,
                row_number() OVER (ORDER BY created_at, content COLLATE "C", id) AS place
            FROM tasks_internal.all_tasks() WHERE viewers = ANY (groups)) ranked
        ORDER BY CASE WHEN by_story THEN min(place) OVER (PARTITION BY family) END, by_story AND kind = 'slice' IS TRUE,
            place));
END $$;

-- Returns up to 1,000 tasks by id, with their dependencies, links, notes and metadata.
CREATE OR REPLACE FUNCTION tasks.task_export(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request constant tasks_internal.request := tasks_internal.begin_request(args, '{ids}');
    ids constant uuid[] :=
        ARRAY(SELECT tasks_internal.uuid_or_null(id) FROM unnest(tasks_internal.list_arg(args, 'ids', 1000)) id);
BEGIN
    RETURN jsonb_build_object('items', ARRAY(
        SELECT tasks_internal.task_json(t)
            -- These follow from the rest, or change by themselves and would clutter a diff.
            - '{column,slices,blocked,deferred_until,stale,suspended,checked,attempt,accepted_attempt,
                holder_session,next_turn,effective_priority,attention}'::text[]
            -- Each operator copies its whole object, so the small ones are joined first.
            || (jsonb_build_object(
                'lifecycle', tasks_internal.lifecycle_of(t), 'held', nullif(t.on_hold, false),
                'depends_on', ARRAY(SELECT depends_on FROM tasks.task_dependencies WHERE task_id = t.id ORDER BY 1),
                'links', ARRAY(
                    SELECT jsonb_build_object('type', type, 'id', linked_to)
                    FROM tasks.task_links WHERE task_id = t.id ORDER BY linked_to, type),
                'notes', ARRAY(
                    SELECT jsonb_build_object('author', author, 'text', text, 'created_at', created_at)
                    FROM tasks.task_notes WHERE task_id = t.id ORDER BY id),
                'metadata', (SELECT metadata FROM tasks.task_metadata WHERE task_id = t.id))
            || coalesce((
                SELECT jsonb_build_object('input', input, 'claim_condition', claim_condition,
                    'references', task_references)
                FROM tasks.task_specs WHERE task_id = t.id), '{}'))
        FROM tasks_internal.all_tasks() t WHERE t.id = ANY (ids) ORDER BY array_position(ids, t.id)));
END $$;
