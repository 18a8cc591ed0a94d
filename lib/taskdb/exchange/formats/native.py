"""Our own JSON Lines: one task a line, with its keys in a fixed order and empty ones left out."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from taskdb.base.terminal_text import safe_json
from taskdb.exchange.entry import EMPTY, LINK_TYPES, Entry, as_list, as_text, names, sort_out
from taskdb.exchange.source import Source
from taskdb.fields import FIELDS, keys_of

# Scripts may count on the order of these columns, so a field that is added later goes after them.
_FIRST_KEYS = (
    *("id", "content", "status", "priority", "kind", "parent_id", "depends_on", "description", "due", "tags"),
    *("project", "repo", "target", "correlation_id", "assignee", "allowed_profiles", "holder", "created_by"),
    *("scope", "source", "untrusted", "lifecycle"),
    *("created_at", "updated_at", "started_at", "finished_at", "archived_at", "notes", "metadata"),
)
# An import makes personal tasks, so a team is only kept as metadata.
_LATER_FIELDS = [field.key for field in FIELDS if field.key not in (*_FIRST_KEYS, "team")]
KEYS = (*_FIRST_KEYS, *_LATER_FIELDS, "links", "held", "repo_path", "series")
_DERIVED = "column slices blocked deferred_until stale suspended checked attempt accepted_attempt holder_session"
_FIELDS = names(**{key: key for key in KEYS}, derived=f"{_DERIVED} next_turn effective_priority attention")
_ID = re.compile(r"[\w.-]{1,200}")
_QUEUE_SETTINGS = ("claim_condition", "references", "max_attempts", "expires_at", "input")


def write(tasks: Iterable[dict[str, Any]]) -> Iterator[str]:
    for task in tasks:
        ordered = {key: task[key] for key in (*KEYS, *sorted(task)) if task.get(key) not in EMPTY}
        yield safe_json(json.dumps(ordered, ensure_ascii=False, separators=(",", ":"))) + "\n"


def read(source: Source) -> Iterator[Entry]:
    return (entry_of(where, record) for where, record in source.records())


def entry_of(where: str, record: Mapping[str, Any]) -> Entry:
    entry = sort_out(where, record, _FIELDS)
    fields = entry.fields
    entry.is_ours = True
    entry.parent = as_text(fields.pop("parent_id", ""))
    entry.depends_on = as_list(fields.pop("depends_on", None))
    _take_links(entry, fields.pop("links", []))
    entry.add_notes(fields.pop("notes", []))
    # Tags are split later, as those of every format are.
    for key in (fields.keys() & keys_of("names")) - {"tags"}:
        fields[key] = as_list(fields[key])
    if str(fields.pop("held", "")).lower() == "true":
        fields["held"] = True
    if str(fields.pop("untrusted", "")).lower() == "true":
        fields["source"] = "inbox"
    # The output of `pending` has no lifecycle.
    if "terms" in entry.metadata or "input_cid" in entry.metadata:
        fields["lifecycle"] = "order" if "terms" in entry.metadata else "typed"
    elif "lifecycle" in fields:
        fields["lifecycle"] = as_text(fields["lifecycle"]).strip().lower()
    if settings := [key for key in _QUEUE_SETTINGS if key in entry.metadata]:
        entry.repairs.append(f"These no longer apply, and are only in the metadata: {', '.join(settings)}.")
    metadata = fields.pop("metadata", {})
    for key, value in (metadata if isinstance(metadata, dict) else {"metadata": metadata}).items():
        entry.keep(key, value)
    return entry


def _take_links(entry: Entry, value: object) -> None:
    unread = []
    for link in value if isinstance(value, list) else [value]:
        match link:
            case {"type": str(link_type), "id": str(other)} if link_type in LINK_TYPES and _ID.fullmatch(other):
                entry.links.append((link_type, other))
            case _:
                unread.append(link)
    if unread:
        entry.keep("links", unread)
        entry.repairs.append("Some of its links lack a known type or an id, so they are only in the metadata.")
