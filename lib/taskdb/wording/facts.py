"""A task's fields as labelled text, the same in `show` and in the console."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from taskdb.brief import PRIORITY_NAMES, local_time
from taskdb.fields import FIELDS, Shape
from taskdb.wording.repos import repo_label

_LINK_WORDS = {
    "relates": ("relates to", "relates to"),
    "discovered-from": ("discovered from", "led to"),
    "duplicates": ("duplicates", "duplicated by"),
}


def field_facts(task: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Empty fields are left out, and so are those that an older store doesn't have."""
    for field in FIELDS:
        if field.label and (value := task.get(field.key)):
            yield field.label, repo_label(task) if field.key == "repo" else _as_text(value, field.shape)
        elif field.key == "priority" and (inherited := task.get("effective_priority")):
            yield "Priority", f"{PRIORITY_NAMES[inherited]}, from its story"


def bullets(items: Iterable[str]) -> str:
    """An item's later lines are indented, so that none can pass for another item."""
    return "\n".join("- " + "\n  ".join(item.splitlines()) for item in items)


def wait_mark(task: Mapping[str, Any]) -> str | None:
    """Why a task isn't ready, in a word or two for a list."""
    if task.get("held"):
        return "held"
    if until := task.get("deferred_until"):
        return f"deferred until {local_time(until)}"
    return "blocked" if task["blocked"] else None


def every_words(every: str) -> str:
    """For a list: "every week" for "1 week in Europe/Berlin"."""
    return "every " + every.partition(" in ")[0].removeprefix("1 ")


def next_turn_words(turn: Mapping[str, Any]) -> str:
    times = (("ready", turn["not_before"]), ("due", turn["due"]))
    return ", ".join([turn["id"][:8], *(f"{label} {local_time(moment)}" for label, moment in times if moment)])


def link_words(link: Mapping[str, Any]) -> str:
    """What this task is to the other."""
    return _LINK_WORDS[link["type"]][1 if link["incoming"] else 0]


def judgment_words(judgment: Mapping[str, Any]) -> str:
    outcome = {True: "passed", False: "did not pass", None: "no verdict"}[judgment["passed"]]
    return f"{outcome}: {judgment['verdict']}" if judgment["verdict"] else outcome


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
