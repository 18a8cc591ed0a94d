"""Fitting one entry's values to the store's fields. What doesn't fit is kept as metadata, and reported."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from taskdb.client.every import with_local_zone
from taskdb.exchange.dates import read_date
from taskdb.exchange.entry import Entry, as_list, as_text, folded, names, squeezed
from taskdb.exchange.intervals import read_every
from taskdb.fields import keys_of

ENDED = ("completed", "cancelled", "failed", "expired")
MAX_TITLE, MAX_TEXT, MAX_TAGS, MAX_NAME = 4000, 100_000, 50, 64
MAX_ACCEPTANCE_ITEMS, MAX_ACCEPTANCE_LENGTH = 50, 1000

_STATUSES = names(
    pending="pending open todo new backlog ready notstarted false no n 0",
    in_progress="inprogress doing started active wip",
    paused="paused onhold",
    completed="completed complete done closed finished resolved fixed released true yes y x 1",
    cancelled="cancelled canceled",
    failed="failed",
    expired="expired",
)
# These say more than our status does, so the word is kept too.
_NEAR_STATUSES = names(
    in_progress="hooked review inreview testing",
    paused="blocked waiting pinned deferred draft recurring someday",
    cancelled="deleted archived wontdo wontfix duplicate",
)
_PRIORITIES = {"0": 0, "none": 0, "no priority": 0, "1": 1, "normal": 1, "medium": 1, "m": 1, "2": 2, "high": 2, "h": 2}
_PRIORITIES |= {"3": 3, "urgent": 3, "critical": 3, "highest": 3, "blocker": 3, "p0": 3, "p1": 2, "p2": 1, "p3": 0}
_NEAR_PRIORITIES = {"low": 1, "l": 1, "lowest": 0, "p4": 0}
_REPO_PATH = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99}){1,9}", re.ASCII)
_TIMES = (*keys_of("time"), "created_at", "updated_at", "started_at", "finished_at", "archived_at")
_NAMED = keys_of("name")
_NAME = re.compile(r"[A-Za-z0-9._-]{1,64}")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_zones = cache(available_timezones)
_BLANK = " \t\r\n\f\v\u00a0\u200b\u3000\ufeff"


@dataclass
class Conventions:
    importer: str
    date_order: str | None
    # For a time with no offset. Programs write UTC, and people their own time.
    in_utc: bool


def take_status(entry: Entry, importer: str) -> str:
    """Apart from the other values, because the links depend on it."""
    status = _status(entry, as_text(entry.fields.pop("status", None)))
    return _disown(entry, status, importer) if entry.is_ours else status


def meaning_of(word: str) -> str | None:
    """Our status for another tool's word."""
    return _STATUSES.get(squeezed(word)) or _NEAR_STATUSES.get(squeezed(word))


def take_not_before(entry: Entry, conventions: Conventions) -> str | None:
    """Apart from the other values, because the tasks below it may need it."""
    if (given := entry.fields.pop("not_before", None)) is None:
        return None
    if (moment := _time(entry, "not_before", given, conventions)) is None:
        entry.hold("it is put off until a time that can't be read")
    return moment


def fit(entry: Entry, conventions: Conventions, *, may_recur: bool) -> dict[str, Any]:
    """The entry as `task_import` takes it, still without its status, key, links and metadata."""
    task = {name: value for name, value in entry.fields.items() if value is not None}
    if "acceptance" in task:
        task["acceptance"] = _acceptance(entry, task["acceptance"])
        task["description"] = entry.fields.get("description")
    _fit_texts(entry, task)
    if "priority" in task:
        task["priority"] = _priority(entry, task["priority"])
    for field in _NAMED:
        if field in task and not (field == "repo" and _REPO_PATH.fullmatch(as_text(task[field]))):
            task[field] = _name(entry, field, as_text(task[field]))
    if "tags" in task:
        task["tags"] = _tags(entry, task["tags"])
    if "every" in task:
        task["every"] = _every(entry, task["every"], may_recur)
    for field in _TIMES:
        if field in task:
            task[field] = _time(entry, field, task[field], conventions)
    if entry.notes:
        task["notes"] = [part for note in entry.notes for part in _note(entry, note, conventions)]
    return task


def _fit_texts(entry: Entry, task: dict[str, Any]) -> None:
    title, description = as_text(task.get("content")), as_text(task.get("description"))
    if not entry.is_ours:
        title, description = title.strip(), description.strip()
    if not title.strip(_BLANK):
        title = description.strip(_BLANK).partition("\n")[0][:200] or "(untitled)"
        entry.repairs.append("It had no title, so it was given one.")
    elif len(title) > MAX_TITLE:
        description = f"{title}\n\n{description}".strip()
        title = title.strip(_BLANK)[: MAX_TITLE - 1] + "…"
        entry.repairs.append(f"Cut its title to {MAX_TITLE:,} characters; the description has all of it.")
    if len(description) > MAX_TEXT:
        entry.keep("description_continued", description[MAX_TEXT:])
        entry.repairs.append(f"Cut its description to {MAX_TEXT:,} characters; the metadata has the rest.")
    task["content"] = title
    task["description"] = description[:MAX_TEXT] or None


def _status(entry: Entry, word: str) -> str:
    spelling = "done" if word.strip(" \ufe0f") in tuple("✓✔☑✅") else squeezed(word)
    if status := _STATUSES.get(spelling if word.strip() else "pending"):
        return status
    entry.keep("status", word)
    if spelling == "tombstone":
        entry.repairs.append("It is the tombstone of a deleted task, so it is cancelled.")
        return "cancelled"
    if _NEAR_STATUSES.get(spelling) == "paused":
        entry.hold(f"its status was {word.strip()[:40]!r}")
    elif spelling not in _NEAR_STATUSES and not entry.held_for:
        entry.repairs.append(f"Its status {word[:40]!r} is unknown, so it is pending.")
    return _NEAR_STATUSES.get(spelling, "pending")


def _priority(entry: Entry, value: object) -> int:
    word = folded(str(value)).rstrip(".")
    if word not in _PRIORITIES and word[:1].isdigit():
        with suppress(ValueError):
            word = as_text(float(word.replace(",", ".")))
    if word in _PRIORITIES:
        return _PRIORITIES[word]
    entry.keep("priority", value)
    if word not in _NEAR_PRIORITIES:
        entry.repairs.append(f"Its priority {word[:40]!r} is unknown, so it has none.")
    return _NEAR_PRIORITIES.get(word, 0)


def _name(entry: Entry, field: str, text: str) -> str | None:
    if _NAME.fullmatch(text := text.strip()):
        return text
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", unaccented).strip("-")[:MAX_NAME]
    if field != "tag":
        entry.keep(field, text)
    outcome = f"became {name!r}" if name else "is only in the metadata"
    entry.repairs.append(f"Its {field} {text[:80]!r} is not a valid name, so it {outcome}.")
    return name or None


def _tags(entry: Entry, value: object) -> list[str]:
    given = list(dict.fromkeys(as_list(value, ",;|")))
    tags = list(dict.fromkeys(filter(None, (_name(entry, "tag", tag) for tag in given))))
    if len(tags) > MAX_TAGS:
        entry.repairs.append(f"It has {len(tags)} tags; those past {MAX_TAGS} are only in the metadata.")
    if tags[:MAX_TAGS] != given:
        entry.keep("tags", given)
    return tags[:MAX_TAGS]


def _acceptance(entry: Entry, value: object) -> list[str]:
    """Text has an item on each line, with or without a bullet."""
    if isinstance(value, list):
        given = [as_text(item) for item in value]
    else:
        given = [_BULLET.sub("", line).strip() for line in as_text(value).splitlines()]
    given = [item for item in given if item.strip(_BLANK)]
    items = [item[:MAX_ACCEPTANCE_LENGTH] for item in given[:MAX_ACCEPTANCE_ITEMS]]
    if items != given:
        entry.describe("Acceptance", "\n".join(f"- {item}" for item in given))
        entry.repairs.append(
            f"Cut its acceptance list to {MAX_ACCEPTANCE_ITEMS} items of {MAX_ACCEPTANCE_LENGTH:,} characters; "
            "the description has all of it."
        )
    return items


def _every(entry: Entry, value: object, may_recur: bool) -> object:
    if may_recur and entry.is_ours:
        return value
    words, _, zone = as_text(value).partition(" in ")
    if may_recur and (every := read_every(words)) and (not zone or zone in _zones()):
        return f"{every} in {zone}" if zone else with_local_zone(every)
    entry.keep("every", value)
    why = "is no fixed interval" if may_recur else "is only for an open task outside any story"
    entry.repairs.append(f"Its recurrence {as_text(value)[:40]!r} {why}, so it is only in the metadata.")
    return None


def _time(entry: Entry, field: str, value: object, conventions: Conventions) -> str | None:
    text = as_text(value)
    moment = read_date(text, entry.where, conventions.date_order, conventions.in_utc)
    if moment is None:
        entry.keep(field, value)
        entry.repairs.append(f"Its {field} {text[:40]!r} is not a date, so it is only in the metadata.")
    return moment


def _note(entry: Entry, note: dict[str, Any], conventions: Conventions) -> list[dict[str, Any]]:
    text, author = as_text(note["text"]), as_text(note.get("author"))
    if not text.strip(_BLANK):
        return []
    # The importer signs every note, so another author is named in its text.
    if author and author != conventions.importer:
        text = f"{author} wrote: {text}"
    if len(text) > MAX_TEXT:
        entry.repairs.append(f"Split a note of over {MAX_TEXT:,} characters.")
    moment = _time(entry, "note date", note["created_at"], conventions) if "created_at" in note else None
    parts = (text[start : start + MAX_TEXT] for start in range(0, len(text), MAX_TEXT))
    return [{"text": part, "created_at": moment} for part in parts if part.strip(_BLANK)]


def _disown(entry: Entry, status: str, importer: str) -> str:
    """Our own export names authors, scopes and holders, which an import can't speak for."""
    task = entry.fields
    if (creator := task.pop("created_by", importer)) != importer:
        entry.keep("created_by", creator)
    # A task that was personal says so, and stays out of a shared repository's team.
    if task.get("scope", "personal") != "personal":
        entry.keep("scope", scope := task.pop("scope"))
        entry.repairs.append(f"It was a {scope} task, and is now a personal one, unless you share its repository.")
    holder = task.pop("holder", importer)
    takers = as_list(task.get("assignee")) or as_list(task.get("allowed_profiles")) or [importer]
    is_held = status == "in_progress" and task.get("kind") != "story"
    if is_held and (holder != importer or importer not in takers):
        entry.keep("holder", holder)
        entry.repairs.append("Another agent was working on it, so it is paused.")
        return "paused"
    return status
