"""A task's fields as labelled text, the same in `show` and in the console."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from taskdb.brief import PRIORITY_NAMES, local_time
from taskdb.fields import FIELDS, Shape


def field_facts(task: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Empty fields are left out, and so are those that an older store doesn't have."""
    for field in FIELDS:
        if field.label and (value := task.get(field.key)):
            yield field.label, _as_text(value, field.shape)


def bullets(items: Iterable[str]) -> str:
    """An item's later lines are indented, so that none can pass for another item."""
    return "\n".join("- " + "\n  ".join(item.splitlines()) for item in items)


def wait_mark(task: Mapping[str, Any]) -> str | None:
    """Why a task isn't ready, in a word or two for a list."""
    if until := task.get("deferred_until"):
        return f"deferred until {local_time(until)}"
    return "blocked" if task["blocked"] else None


def _as_text(value: Any, shape: Shape) -> str:
    match shape:
        case "priority":
            return str(PRIORITY_NAMES[value])
        case "time":
            return local_time(value)
        case "names":
            return ", ".join(value)
        case _:
            return str(value)
