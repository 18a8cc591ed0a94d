"""A task's fields as labelled text, the same in `show` and in the console."""

from collections.abc import Iterator, Mapping
from typing import Any

from taskdb.brief import PRIORITY_NAMES, local_time
from taskdb.fields import FIELDS, Shape


def field_facts(task: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Empty fields are left out, and so are those that an older store doesn't have."""
    for field in FIELDS:
        if field.label and (value := task.get(field.key)):
            yield field.label, _as_text(value, field.shape)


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
