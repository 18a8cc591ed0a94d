"""A task as a format's reader found it, before any repair.

A reader yields one `Entry` for each row, and leaves the checking to the import: a value that doesn't fit is kept as
metadata and reported. What is ready afterwards must be what the other tool calls ready. To say that:

    fields["acceptance"]        a list, or text with an item on each line
    fields["not_before"]        a date in any spelling; the task and its slices wait until then
    fields["every"]             "2 weeks", "daily" or "P1M", for an open task outside any story; all else is metadata
    describe(heading, text)     adds a section to the description, which search and a worker's prompt have
    add_notes(value)            text, or {"text", "author", "created_at"}, or a list of either
    depends_on, parent          the `ref` or `alias` of other entries, at any depth and in any order
    links                       those that never block, as in ("relates", ref); see LINK_TYPES
    hold(reason)                pauses an open task, with the reason in a note and in the report
    rank                        its place in `ready` among the file's tasks of one priority, lowest first
    rules                       where the tool's dependencies and parents differ from ours; see `Rules`
    skipped(where, reason)      an entry for a row that makes no task, so that the report names it
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

LINK_TYPES = ("relates", "discovered-from", "duplicates")
EMPTY: tuple[object, ...] = (None, "", [], {})


@dataclass(frozen=True, slots=True)
class Rules:
    """What a tool means by a dependency and a parent. The defaults suit a plain list."""

    # A prerequisite that is cancelled, or not in the file, still blocks.
    only_done_frees: bool = False
    # Children wait for what their parent waits for.
    children_share_blockers: bool = True
    # Children wait while their parent is put aside.
    children_share_pause: bool = True
    # The tool offers a parent itself, so one whose children have all ended is still to do.
    parents_are_work: bool = False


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
    # The key is unique in the world, as a UUID or an address is, so the repository and project don't count.
    key_is_global: bool = False
    # The format, id and title that release 0.1.0 read here, if it took the file for another format. A task that
    # the store has under those keeps them, and so does one with no `key`.
    formerly: tuple[str, str, str] | None = None
    rank: float | None = None
    held_for: str = ""
    rules: Rules = Rules()

    def hold(self, reason: str) -> None:
        """The reason follows "Paused, because", as in "it is a draft"."""
        self.held_for = self.held_for or reason

    def describe(self, heading: str, value: object) -> None:
        if isinstance(value, list | dict):
            self.keep(heading.lower(), value)
        if text := as_text(value).strip():
            before = as_text(self.fields.get("description")).strip()
            self.fields["description"] = f"{before}\n\n## {heading}\n\n{text}".lstrip()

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


def skipped(where: str, reason: str, ref: str = "") -> Entry:
    """The reason follows "Skipped, because", as in "it is archived"."""
    return Entry(where, ref, is_task=False, repairs=[f"Skipped, because {reason}."])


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
