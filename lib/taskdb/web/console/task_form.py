"""The fields of the form that adds or edits a task: a task as their text, and their text as a task's values."""

import re
from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from taskdb.brief import PRIORITY_NAMES
from taskdb.errors import Invalid, TaskDBError
from taskdb.web.console.times import read_day_or_moment, read_moment, time_in
from taskdb.wording.repos import repo_label

LABELS = {
    "content": "Title",
    "description": "Description",
    "acceptance": "Acceptance",
    "repo": "Repository",
    "assignee": "Agent",
    "priority": "Priority",
    "not_before": "Not before",
    "due": "Due",
    "every": "Repeat every",
    "tags": "Tags",
    "project": "Project",
}
# A refusal names its argument, and these two go by a second word.
_ALSO_CALLED = {"tag": "tags", "recur": "every"}


def texts_of(task: Mapping[str, Any], zone: ZoneInfo) -> dict[str, str]:
    texts = {key: task[key] or "" for key in LABELS} | {
        "acceptance": "\n".join(task["acceptance"]),
        "repo": f"/{path}" if (path := task["repo_path"]) and "/" not in path else repo_label(task),
        "priority": PRIORITY_NAMES[task["priority"]],
        "tags": " ".join(task["tags"]),
        **{key: time_in(task[key], zone) for key in ("due", "not_before") if task[key]},
    }
    return {key: _tidy(text) for key, text in texts.items()}


def typed_in(form: Mapping[str, str]) -> dict[str, str]:
    return {key: _tidy(form.get(key, "")) for key in LABELS} | (
        {"repo": other} if (other := _tidy(form.get("other_repo", ""))) else {}
    )


def values_of(texts: Mapping[str, str], zone: ZoneInfo) -> dict[str, Any]:
    values = {}
    for key, text in texts.items():
        try:
            values[key] = _value(key, text, zone) if text else None
        except Invalid as error:
            raise Invalid(f"{key} {error.message}", error.hint) from None
    return values


def field_of(error: TaskDBError) -> str | None:
    """The field that a refusal is about, if it names one."""
    named = re.search(rf"\b({'|'.join(LABELS)}|{'|'.join(_ALSO_CALLED)})", re.sub(r'".*"', "", error.message))
    return _ALSO_CALLED.get(named[1], named[1]) if named else None


def _value(key: str, text: str, zone: ZoneInfo) -> object:
    match key:
        case "acceptance":
            return [re.sub(r"^[-*•] +(\[[ x]\] +)?", "", line.strip()) for line in text.split("\n")]
        case "tags":
            return re.findall(r"[^\s,]+", text)
        case "due":
            return read_day_or_moment(text, zone).isoformat()
        case "not_before":
            return read_moment(text, zone).isoformat()
        case "every":
            return text if re.search(r"(?i)\sin\s", text) else f"{text} in {zone.key}"
        case _:
            return text


def _tidy(text: str) -> str:
    """As a browser sends it back, so that a field that nobody touched compares as the same."""
    return re.sub(r"\r\n?", "\n", text).strip()
