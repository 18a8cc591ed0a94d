"""The short tool list that `task-db setup` registers: the whole daily routine, in under 6,000 bytes.

Each tool is the full one with fewer arguments shown. It still takes the others, so a prompt or a skill that was
written for the full list keeps working.
"""

from typing import Any

from mcp import types

from task_mcp import claims, core, owner, planning
from task_mcp.memory import Remember
from task_mcp.tool import Tool


def _lean(full: type[Tool], summary: str, /, **arguments: str) -> type[Tool]:
    """`arguments` are those to show, each with its description if it needs one."""

    def definition(_cls: type[Tool]) -> types.Tool:
        whole = full.definition()
        properties: dict[str, Any] = {}
        for name, words in arguments.items():
            shape = {
                key: value for key, value in whole.input_schema["properties"][name].items() if key != "description"
            }
            properties[name] = shape | {"description": words} if words else shape
        required = {"required": whole.input_schema["required"]} if "required" in whole.input_schema else {}
        schema = {"type": "object", "properties": properties, **required}
        return whole.model_copy(update={"description": summary, "input_schema": schema})

    return type(full.__name__, (full,), {"__module__": __name__, "definition": classmethod(definition)})


TOOLS = [
    _lean(core.Brief, "Read first: the task in hand, what is known and what is next."),
    _lean(
        core.Add,
        "Add one task.",
        content="Title",
        description="",
        acceptance="What is true when it is done",
        priority="3 is urgent",
        parent="Its story",
        depends_on="",
        not_before="Date, or 2h",
    ),
    _lean(
        planning.Plan,
        "Add a story and its tasks at once.",
        story="Title",
        tasks="Each: key, content, description, acceptance, depends_on (keys or ids)",
    ),
    _lean(core.List, "List tasks. ready: only what you can start now.", status="", ready="", parent="", after=""),
    _lean(planning.Search, "Search all tasks and notes, old ones too.", query=""),
    _lean(core.Show, "One task in full.", task_id="", offset="next_offset", note="Read this note"),
    _lean(
        claims.Claim,
        "Take task_id, or the best ready task, before working on it.",
        task_id="",
        take_over="From a dead session",
    ),
    _lean(core.Note, "Tell the next session what is done and what is next.", task_id="", text=""),
    _lean(
        claims.Submit,
        "End work on a task that you hold. Complete it only once you have checked it.",
        task_id="",
        summary="What you did, or why not",
        outcome="",
        output="If it is typed",
    ),
    _lean(
        core.Update,
        "Edit, pause, cancel or reopen a task.",
        task_id="",
        status="",
        reason="",
        content="",
        description="",
        acceptance="",
        priority="",
        depends_on="",
    ),
    _lean(Remember, "Keep a short fact about this repository for every later brief.", text="", forget="A fact's id"),
    _lean(owner.Ask, "Ask the owner. The task waits for the answer.", task_id="", question="", options=""),
]
