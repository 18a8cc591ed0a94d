"""The JSON Lines of `bd export`. An issue is ready there if it is open, is work, and neither it nor a parent waits."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from taskdb.exchange.dates import instant_of
from taskdb.exchange.entry import Entry, Rules, as_text, names, sort_out, squeezed
from taskdb.exchange.source import Source
from taskdb.exchange.values import meaning_of

_RULES = Rules(children_share_pause=False, parents_are_work=True)
_FIELDS = names(
    id="id",
    content="title",
    description="description body",
    design="design",
    acceptance="acceptance_criteria",
    status="status state",
    priority="priority",
    tags="labels",
    due="due_at",
    not_before="defer_until",
    created_at="created_at",
    updated_at="updated_at",
    started_at="started_at",
    finished_at="closed_at deleted_at",
    notes="notes",
    comments="comments",
    links="dependencies",
    derived="_type dependency_count dependent_count comment_count content_hash",
)
_LINK_TYPES = names(relates="related relates-to") | {"discoveredfrom": "discovered-from", "duplicates": "duplicates"}
_NOT_WORK = {"mergerequest", "gate", "molecule", "message", "agent", "role", "rig"}
_MARKS = {
    "pinned": "it is pinned",
    "ephemeral": "it is a wisp",
    "wisp": "it is a wisp",
    "istemplate": "it is a template",
}
_MARKS_AND_TYPE = {*_MARKS, "issuetype"}


class _Others:
    """What some links need to know of other issues. Most files have none of those, and are spared the second pass."""

    def __init__(self, source: Source) -> None:
        self.statuses: dict[str, str] = {}
        self.children: dict[str, list[str]] = defaultdict(list)
        source.file.seek(0)
        if not any(b'"pinned"' in line or b'"waits' in line for line in map(bytes.lower, source.file)):
            return
        for where, record in source.records():
            entry = sort_out(where, record, _FIELDS)
            self.statuses[entry.ref] = squeezed(as_text(entry.fields.get("status")))
            for kind, other, _ in _links(entry):
                if squeezed(kind) == "parentchild":
                    self.children[other].append(entry.ref)


def read(source: Source) -> Iterator[Entry]:
    others = _Others(source)
    for where, record in source.records():
        if squeezed(kind := as_text(record.get("_type") or "issue")) != "issue":
            what = as_text(record.get("value"))[:200]
            yield Entry(where, is_task=False, repairs=[f"Skipped a {kind[:40]}, which is not a task: {what!r}."])
            continue
        entry = sort_out(where, record, _FIELDS)
        fields = entry.fields
        entry.rules = _RULES
        _read_type_and_marks(entry)
        entry.metadata["id"] = entry.ref
        # Two projects may each have a bd-1.
        entry.key = entry.ref and f"{entry.ref} {instant_of(fields.get('created_at'))}"
        # Its 0 is the most urgent, as P0 is.
        if (priority := str(fields.get("priority")).removesuffix(".0")).isdigit():
            fields["priority"] = f"P{priority}"
        if "design" in fields:
            entry.describe("Design", fields.pop("design"))
        for name in ("notes", "comments"):
            if name in fields:
                entry.add_notes(fields.pop(name))
        for link in _links(entry):
            _add_link(entry, *link, others)
        yield entry


def _read_type_and_marks(entry: Entry) -> None:
    for key, value in entry.metadata.items():
        if (name := squeezed(key)) not in _MARKS_AND_TYPE:
            continue
        word = squeezed(as_text(value))
        if name in _MARKS and word in ("true", "1"):
            entry.hold(_MARKS[name])
        elif word == "epic":
            entry.fields["kind"] = "story"
        elif word in _NOT_WORK:
            entry.hold(f"its type is {value}, which beads never offers as work")
    status = as_text(entry.fields.get("status")).strip()
    if status.lower() not in ("", "open") and meaning_of(status) in (None, "pending"):
        entry.hold(f"its status was {status[:40]!r}")


def _links(entry: Entry) -> Iterator[tuple[str, str, object]]:
    """Takes them from the entry: each one's type, other issue and settings."""
    links = entry.fields.pop("links", [])
    for link in links if isinstance(links, list) else [links]:
        given = {squeezed(key): value for key, value in link.items()} if isinstance(link, dict) else {"id": link}
        kind = as_text(given.get("type") or given.get("dependencytype") or "blocks")
        yield kind, as_text(given.get("dependsonid") or given.get("id")).strip(), given.get("metadata")


def _add_link(entry: Entry, kind: str, other: str, settings: object, others: _Others) -> None:
    name = squeezed(kind)
    if name == "parentchild" and not entry.parent:
        entry.parent = other
        return
    # A pinned issue neither blocks nor is blocked.
    may_block = "pinned" not in (others.statuses.get(other), others.statuses.get(entry.ref))
    if name in ("blocks", "conditionalblocks") and may_block:
        entry.depends_on.append(other)
    elif name == "waitsfor":
        entry.depends_on += _awaited(entry, other, _decoded(settings), others)
    elif other:
        entry.links.append((_LINK_TYPES.get(name, "relates"), other))
    # Only where the store's own link says less.
    if name not in _LINK_TYPES and not (name == "blocks" and may_block):
        entry.metadata.setdefault("dependencies", []).append({"type": kind, "id": other})


def _awaited(entry: Entry, parent: str, settings: dict[str, Any], others: _Others) -> list[str]:
    children = [child for child in others.children[parent] if others.statuses[child] != "pinned"]
    if settings.get("gate") == "any-children":
        if closed := [child for child in children if others.statuses[child] == "closed"]:
            children = closed
        elif len(children) > 1:
            entry.repairs.append(f"It waited for any one child of {parent[:80]!r}, and now waits for all of them.")
    also_blocks = as_text(settings.get("also_blocks")) == "true" and others.statuses.get(parent) != "pinned"
    return children + [parent] * also_blocks


def _decoded(settings: object) -> dict[str, Any]:
    if isinstance(settings, str):
        with suppress(ValueError, RecursionError):
            settings = json.loads(settings)
    return settings if isinstance(settings, dict) else {}
