"""Ralph's prd.json: stories that pass or don't yet, done in the order of their priority."""

import math
import re
from collections.abc import Iterator
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_list, as_text, names, sort_out, squeezed
from taskdb.exchange.source import Source

_FIELDS = names(
    id="id",
    content="title",
    description="description",
    acceptance="acceptanceCriteria steps",
    passes="passes",
    rank="priority",
    notes="notes",
    depends_on="dependsOn dependencies blockedBy",
)
_LISTS = ("userstories", "stories", "tasks", "features")


def is_plan(record: dict[str, Any]) -> bool:
    """The whole file, or one story of a bare list."""
    keys = set(map(squeezed, record))
    first = next(iter(_stories(record) or []), record)
    story_keys = set(map(squeezed, first)) if isinstance(first, dict) else set()
    return "userstories" in keys or ("passes" in story_keys and bool(story_keys & {"title", "description"}))


def _stories(document: object) -> list[Any] | None:
    if isinstance(document, dict):
        lists = {squeezed(key): value for key, value in document.items() if isinstance(value, list)}
        return next((lists[key] for key in _LISTS if key in lists), None)
    return document if isinstance(document, list) else None


def read(source: Source) -> Iterator[Entry]:
    document = source.json()
    stories = _stories(document)
    if stories is None or not all(isinstance(story, dict) for story in stories):
        raise Invalid(f'{source.name} has no "userStories" list of objects', "Give Ralph's prd.json.")
    plan = {squeezed(key): value for key, value in document.items()} if isinstance(document, dict) else {}
    name, aim, branch = (as_text(plan.get(key)).strip() for key in ("project", "description", "branchname"))
    for number, story in enumerate(stories, 1):
        entry = sort_out(f"story {number}", story, _FIELDS)
        fields = entry.fields
        if "content" not in fields:
            fields["content"] = fields.pop("description", None)
        # Each feature's plan starts again at US-001.
        entry.key = entry.ref and f"{name} {branch} {entry.ref} {as_text(fields['content'])}"
        entry.metadata |= {key: value for key, value in (("id", entry.ref), ("branchName", branch)) if value}
        passes = squeezed(as_text(fields.pop("passes", None)))
        fields["status"] = "completed" if passes in ("true", "yes", "1") else "pending"
        _rank(entry, fields.pop("rank", None))
        entry.depends_on = as_list(fields.pop("depends_on", None))
        entry.add_notes(fields.pop("notes", []))
        entry.describe("Part of", ": ".join(filter(None, (name, aim)))[:2000])
        yield entry


def _rank(entry: Entry, priority: object) -> None:
    """A number is a place in the order, and says nothing of urgency. Some plans have words instead."""
    if re.fullmatch(r"-?\d+(?:\.\d+)?", number := as_text(priority).strip()):
        entry.rank = float(number)
        entry.keep("priority", priority)
    else:
        entry.fields["priority"], entry.rank = priority, math.inf
