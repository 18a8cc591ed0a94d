"""A task as a format's reader found it, before any repair."""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

LINK_TYPES = ("relates", "discovered-from", "duplicates")
EMPTY: tuple[object, ...] = (None, "", [], {})


@dataclass(slots=True)
class Entry:
    where: str
    # What the file's other tasks call it.
    ref: str = ""
    # A second name that they may use.
    alias: str = field(default="", kw_only=True)
    # What a second run knows it by. None where ids start again in each project, so that the title must count too.
    key: str | None = None
    # By our names, but still in the file's own spelling.
    fields: dict[str, Any] = field(default_factory=dict)
    parent: str = ""
    depends_on: list[str] = field(default_factory=list)
    # Those that never block: each a type and the other task.
    links: list[tuple[str, str]] = field(default_factory=list)
    # Each with `text`, and perhaps `author` and `created_at`.
    notes: list[dict[str, Any]] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    repairs: list[str] = field(default_factory=list)
    # From our own export, whose values are exact.
    is_ours: bool = False
    is_task: bool = True

    def keep(self, name: str, value: object) -> None:
        """As metadata, without overwriting any."""
        while self.metadata.get(name, value) != value:
            name += "_"
        self.metadata[name] = value

    def add_notes(self, value: object) -> None:
        for note in value if isinstance(value, list) else [value]:
            if not isinstance(note, dict):
                self.notes.append({"text": note})
            elif (found := sort_out("", note, _NOTE_FIELDS).fields).get("text"):
                self.notes.append(found)
            elif note:
                self.notes.append({"text": note})


def names(**spellings: str) -> dict[str, str]:
    """Maps each spelling, of those between the spaces, to our name for the field."""
    return {squeezed(word): name for name, words in spellings.items() for word in words.split()}


@lru_cache(maxsize=4096)
def squeezed(word: str) -> str:
    """The same for "Due Date", "due_date" and "dueDate"."""
    return re.sub(r"[\W_]+", "", folded(word))


def folded(text: str) -> str:
    """The same however an editor spaced, cased or composed it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def sort_out(where: str, record: Mapping[str, Any], known: Mapping[str, str]) -> Entry:
    """Known keys become fields, and all others metadata."""
    entry = Entry(where)
    for key, value in record.items():
        if (not value and value in EMPTY) or (name := known.get(squeezed(key))) == "derived":
            continue
        if name is None or name in entry.fields:
            entry.keep(key, value)
        else:
            entry.fields[name] = value
    entry.ref = as_text(entry.fields.pop("id", "")).strip()
    return entry


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def as_list(value: object, separators: str = ",;") -> list[str]:
    if value is None:
        return []
    given = value if isinstance(value, list) else re.split(f"[{separators}\n]", as_text(value))
    items = (item.get("name", item) if isinstance(item, dict) else item for item in given)
    return [text for item in items if (text := as_text(item).strip())]


_NOTE_FIELDS = names(text="text description body", author="author", created_at="created_at created entry")
