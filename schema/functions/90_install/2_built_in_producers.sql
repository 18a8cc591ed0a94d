-- The built-in types that make something.

SELECT tasks_internal.define_built_in($json${
    "name": "freeform",
    "description": "Any work that has no narrower type.",
    "policy": {"resumable": true, "workspace": "shared_mount", "continuable": true},
    "input": {"brief": {"description": "What to do.", "type": "string", "minLength": 1}},
    "optional": {
        "execution": {"type": "object",
            "properties": {"workspace": {"enum": ["none", "shared_mount", "dedicated_worktree"]}}},
        "continueFrom": {"description": "Set by `task-db continue`.", "type": "object", "required": ["taskId"],
            "properties": {"taskId": {"type": "string"}, "attemptN": {"type": "integer", "minimum": 1},
                "mode": {"enum": ["extend", "fork"]}}}},
    "output": {"summary": {"description": "What was done, and what is left.", "type": "string", "minLength": 1}}
}$json$, $prompt$Do the work that this brief asks for.

{{brief}}$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "fulfill_brief",
    "description": "Make a change to a repository, as commits on a branch.",
    "policy": {"resumable": true, "workspace": "dedicated_worktree", "continuable": true},
    "input": {"brief": {"description": "The change to make.", "type": "string", "minLength": 1}},
    "output": {
        "branch": {"type": "string", "minLength": 1},
        "commits": {"type": "array", "items": {"type": "object", "required": ["sha", "message"],
            "properties": {"sha": {"type": "string", "minLength": 1}, "message": {"type": "string"}}}},
        "summary": {"description": "What changed, and how it was checked.", "type": "string", "minLength": 1}}
}$json$, $prompt$Make the change that this brief asks for. Commit it on the branch that is checked out, run the
project's checks, and report the branch and each commit.

{{brief}}$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "curate_pack",
    "description": "Choose and rank the entries of a diary that bear on a piece of work.",
    "input": {
        "diaryId": {"description": "The diary or project to draw from.", "type": "string", "minLength": 1},
        "taskPrompt": {"description": "The work that the pack is for.", "type": "string", "minLength": 1}},
    "output": {
        "packId": {"type": "string", "minLength": 1},
        "packCid": {"type": "string", "minLength": 1},
        "entries": {"type": "array", "items": {"type": "object", "required": ["entryId", "rank", "rationale"],
            "properties": {"entryId": {"type": "string"}, "rank": {"type": "integer"},
                "rationale": {"type": "string"}}}},
        "summary": {"type": "string", "minLength": 1}}
}$json$, $prompt$From the diary {{diaryId}}, choose the entries that an agent would need for the work below. Rank them,
say why each one is there, and store them as a pack.

{{taskPrompt}}$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "render_pack",
    "description": "Turn a curated pack into text that an agent can read.",
    "input": {"packId": {"type": "string", "minLength": 1}},
    "output": {
        "renderedCid": {"type": "string", "minLength": 1},
        "renderMethod": {"type": "string", "minLength": 1},
        "byteSize": {"type": "integer", "minimum": 0},
        "entriesRendered": {"type": "integer", "minimum": 0},
        "summary": {"type": "string", "minLength": 1}}
}$json$, $prompt$Render the pack {{packId}} as one document, adding nothing that its entries don't say. Upload the
document as an artifact, and report its CID and size.$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "run_eval",
    "description": "Run one variant of an evaluation scenario.",
    "policy": {"resumable": true, "session_scope": "custom", "session_key": "variantLabel"},
    "input": {
        "scenario": {"type": "object", "required": ["prompt"],
            "properties": {"prompt": {"type": "string", "minLength": 1}}},
        "variantLabel": {"description": "Tells this run from the others.", "type": "string", "minLength": 1},
        "execution": {"description": "Settings of the run, for the agent.", "type": "object"},
        "context": {}},
    "output": {
        "response": {"type": "string"},
        "totalTokens": {"type": "integer", "minimum": 0},
        "durationMs": {"type": "number", "minimum": 0}}
}$json$, $prompt$Answer this scenario as you would a user. Report the answer, and the tokens and time that it took.

{{scenario.prompt}}$prompt$);
