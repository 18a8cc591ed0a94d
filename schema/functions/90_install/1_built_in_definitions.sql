-- What the built-in types share. A changed definition becomes the type's next version.

CREATE OR REPLACE FUNCTION tasks_internal.built_in_parts() RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$ SELECT $json${
    "context": {
        "description": "Material for the agent. An entry replaces the worker's default of the same slug.",
        "type": "array", "maxItems": 5,
        "items": {"type": "object", "required": ["slug", "binding", "content"], "additionalProperties": false,
            "properties": {
                "slug": {"type": "string", "pattern": "^[A-Za-z0-9_][A-Za-z0-9._-]{0,63}$"},
                "binding": {"enum": ["skill", "context_inline", "prompt_prefix", "user_inline"]},
                "content": {"type": "string"}}}},
    "successCriteria": {
        "description": "What counts as done, in any form. The weights of a rubric sum to 1.",
        "type": ["object", "array"],
        "properties": {"rubric": {"properties": {"criteria": {"type": "array", "items": {
            "type": "object", "properties": {"weight": {"type": "number", "minimum": 0, "maximum": 1}}}}}}}},
    "verification": {
        "description": "The producer's own check against successCriteria. Required when the input has those.",
        "type": "object", "required": ["inputCid", "passed", "results"],
        "properties": {"inputCid": {"type": "string"}, "passed": {"type": "boolean"}, "results": {"type": "array"}}},
    "judgment": {
        "scores": {"description": "A score for each criterion, with the evidence.", "type": ["array", "object"]},
        "composite": {"description": "The weighted score.", "type": "number", "minimum": 0, "maximum": 1},
        "verdict": {"description": "The judgment, in a sentence or two.", "type": "string", "minLength": 1}}
}$json$::jsonb $$;

CREATE OR REPLACE FUNCTION tasks_internal.object_schema(required jsonb, optional jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_build_object('type', 'object', 'properties', coalesce(optional, '{}') || required,
        'required', ARRAY(SELECT key FROM jsonb_object_keys(required) key ORDER BY key COLLATE "C"))
$$;

-- "input" and "output" list the required properties, and "optional" more of the input's. Every input may
-- have a title, context and success criteria, which a judge requires.
CREATE OR REPLACE FUNCTION tasks_internal.define_built_in(outline jsonb, prompt text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    parts constant jsonb := tasks_internal.built_in_parts();
    is_judge constant boolean := outline #> '{policy,judge}' IS NOT NULL;
BEGIN
    PERFORM tasks_internal.define_type(tasks_internal.request_by('system', NULL), outline || jsonb_build_object(
        'prompt', prompt,
        'input_schema', tasks_internal.object_schema(
            (outline -> 'input') || CASE WHEN is_judge THEN parts - '{context,verification,judgment}'::text[]
                ELSE '{}' END
                || CASE WHEN outline -> 'input' ? 'context' THEN jsonb_build_object('context', parts -> 'context')
                    ELSE '{}' END,
            (parts - '{verification,judgment}'::text[]) || '{"title": {"type": "string"}}'
                || coalesce(outline -> 'optional', '{}')),
        'output_schema', CASE WHEN is_judge
            THEN tasks_internal.object_schema((parts -> 'judgment') || coalesce(outline -> 'output', '{}'), NULL)
            ELSE tasks_internal.object_schema(outline -> 'output',
                jsonb_build_object('verification', parts -> 'verification'))
        END));
END $$;
