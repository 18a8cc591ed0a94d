-- The built-in types that judge another's work. A judge fetches that work itself; none is copied
-- into its prompt.

SELECT tasks_internal.define_built_in($json${
    "name": "assess_brief",
    "description": "Judge the accepted result of a fulfill_brief task.",
    "policy": {"judge": true, "workspace": "dedicated_worktree", "target_type": "fulfill_brief"},
    "input": {"targetTaskId": {"type": "string", "minLength": 1}}
}$json$, $prompt$Judge the work of task {{targetTaskId}} against the success criteria. `task-db show` gives its brief,
and `task-db attempts ID --accepted-only` its result. Read the commits and run the checks yourself: its
summary is only a claim. Change nothing.$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "judge_pack",
    "description": "Judge a rendered pack against the pack that it came from.",
    "policy": {"judge": true},
    "input": {
        "renderedPackId": {"type": "string", "minLength": 1},
        "sourcePackId": {"type": "string", "minLength": 1}}
}$json$, $prompt$Compare the rendered pack {{renderedPackId}} with its source {{sourcePackId}}, and score it against the
success criteria. Look for what it leaves out and what it makes up.$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "judge_eval_attempt",
    "description": "Judge the accepted attempt of a run_eval task.",
    "policy": {"judge": true, "target_type": "run_eval"},
    "input": {"targetTaskId": {"type": "string", "minLength": 1}, "targetAttemptN": {"type": "integer", "minimum": 1}},
    "output": {"targetTaskId": {"type": "string", "minLength": 1}, "targetAttemptN": {"type": "integer", "minimum": 1}}
}$json$, $prompt$Score attempt {{targetAttemptN}} of task {{targetTaskId}} against the success criteria. `task-db show`
gives its scenario, and `task-db attempts ID --accepted-only` its response.$prompt$);

SELECT tasks_internal.define_built_in($json${
    "name": "pr_review",
    "description": "Review a proposed change.",
    "policy": {"judge": true, "workspace": "dedicated_worktree"},
    "input": {"subject": {"type": "object", "required": ["title", "summary"],
        "properties": {"title": {"type": "string", "minLength": 1}, "summary": {"type": "string", "minLength": 1}}}}
}$json$, $prompt$Review this change against the success criteria, and give the evidence for each score. Change nothing.

{{subject.title}}

{{subject.summary}}$prompt$);
