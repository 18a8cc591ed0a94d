"""Reading a plan's file, in JSON or YAML."""

from typing import Any

from taskdb.base.textfile import MAX_VALUE_BYTES, name_of, parse_json, read_text
from taskdb.errors import Invalid

_KEYS = ("story", "tasks", "idempotency_key")
_EXAMPLE = 'Write {"story": "Title", "tasks": [{"key": "a", "content": "Title"}]}, or the same in YAML.'


def read_plan(path: str) -> dict[str, Any]:
    """The arguments of `Client.plan`. A bare list is a plan's tasks."""
    text, name = read_text(path, limit=MAX_VALUE_BYTES), name_of(path)
    is_json = text.lstrip().startswith(("{", "[", "//", "/*")) and not path.lower().endswith((".yaml", ".yml"))
    if is_json:
        plan = parse_json(text, name, "Fix the file there.", unique_keys=True)
    else:
        from taskdb.base.plain_yaml import parse_yaml

        plan = parse_yaml(text, name)
    if isinstance(plan, list):
        plan = {"tasks": plan}
    if not isinstance(plan, dict):
        raise Invalid(f"{name} is {'empty' if plan is None else 'not a plan'}", _EXAMPLE)
    if unknown := plan.keys() - _KEYS:
        raise Invalid(f"{name} has the unknown field {min(unknown)[:60]!r}", f"A plan has: {', '.join(_KEYS)}.")
    tasks = plan.get("tasks")
    if not is_json and isinstance(tasks, list):
        tasks = [_typed(task) for task in tasks]
    return plan | {"tasks": tasks}


def _typed(task: Any) -> Any:
    """The store reads a field's number or flag from its text. Only JSON, such as `input`, needs types."""
    from taskdb.base.plain_yaml import with_json_types

    def field(value: Any) -> Any:
        if isinstance(value, list):
            return [field(item) for item in value]
        return with_json_types(value) if isinstance(value, dict) else value

    if not isinstance(task, dict):
        return task
    return {key: with_json_types(value) if key == "input" else field(value) for key, value in task.items()}
