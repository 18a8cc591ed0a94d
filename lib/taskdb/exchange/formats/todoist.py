"""A Todoist project, exported as CSV."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from taskdb.base.dates import Unclear, parse_date, relative_date
from taskdb.exchange.entry import Entry, names, skipped, sort_out, squeezed
from taskdb.exchange.formats import spreadsheet
from taskdb.exchange.intervals import read_every
from taskdb.exchange.source import Source

COLUMNS = {"type", "content", "priority", "indent"}
_FIELDS = names(
    content="content",
    description="description",
    priority="priority",
    due="deadline",
    date="date",
    zone="timezone",
    derived="type indent date_lang deadline_lang",
)
_PRIORITIES = {"1": 3, "2": 2, "3": 1, "4": 0}
_LABEL = re.compile(r"(?<!\S)@([^\s@]+)")
_RECURS = re.compile(r"(?:every|ev|each|after)\b|(?:hour|dai|week|month|quarter|year)ly\b")
_RECURRENCE = re.compile(
    r"(?:(?:every|ev|each)!? |after )?(.+?)(?: (?:at |@ ?)?(\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d))?"
    r"(?: (?:starting|from)(?: on)? (.+))?"
)
_DAY_OF_MONTH = re.compile(r"(?:month on the )?(\d\d?)(?:st|nd|rd|th)?")


def read(source: Source) -> Iterator[Entry]:
    zones = available_timezones()
    # The last task and those that enclose it, each with its indent. It is complete only when its notes are.
    above: list[tuple[int, Entry]] = []
    section = ""
    for where, record in spreadsheet.records(source, ("type", "content")):
        row = {squeezed(label): cell.strip() for label, cell in record.items()}
        kind, text = squeezed(row.get("type", "")), row.get("content", "")
        if kind == "note" and above:
            above[-1][1].add_notes({"text": text, "author": re.sub(r" ?\(\d+\)$", "", row.get("author", ""))})
        elif kind == "section":
            yield from _finished(above, 0)
            above, section = [], text
        elif kind == "task" and text:
            given = spreadsheet.whole_number(row.get("indent", ""))
            indent = int(given) if given.isdecimal() and len(given) < 5 else 1
            yield from _finished(above, indent)
            while above and above[-1][0] >= indent:
                above.pop()
            entry = _entry(where, {label: cell.strip() for label, cell in record.items()}, section, zones)
            entry.parent = above[-1][1].ref if above else ""
            above.append((indent, entry))
        else:
            what = {"meta": "a setting of the project", "note": "a comment on no task"}.get(kind, "no task")
            yield skipped(where, f"it is {what}: {(text or kind)[:200]!r}")
    yield from _finished(above, 0)


def _finished(above: list[tuple[int, Entry]], next_indent: int) -> Iterator[Entry]:
    for indent, entry in above[-1:]:
        if entry.fields["content"].startswith("* "):
            entry.fields["content"] = entry.fields["content"][2:]
            if next_indent <= indent:
                entry.hold("it can't be completed in Todoist")
        yield entry


def _entry(where: str, record: dict[str, str], section: str, zones: set[str]) -> Entry:
    entry = sort_out(where, record, _FIELDS)
    fields = entry.fields
    text = fields["content"]
    # Rows have no ids, and subtasks of different tasks often share a title.
    entry.ref, entry.formerly = where, ("csv", text, text)
    fields["tags"] = _LABEL.findall(text)
    fields["content"] = " ".join(_LABEL.sub("", text).split()) or text
    if priority := spreadsheet.whole_number(fields.get("priority", "")):
        fields["priority"] = _PRIORITIES.get(squeezed(priority).removeprefix("p"), priority)
    if section:
        entry.keep("section", section)
    name = fields.pop("zone", "")
    zone = ZoneInfo(name) if name in zones else None
    if when := fields.pop("date", ""):
        entry.keep("date", when)
        if _RECURS.match(words := " ".join(when.lower().split())):
            _recur(entry, words, zone)
        else:
            fields.setdefault("due", _in_zone(when, zone))
    return entry


def _in_zone(when: str, zone: ZoneInfo | None) -> str:
    """What can't be read here is left to the import, which knows the order of day and month, and reports it."""
    with suppress(Unclear):
        moment = parse_date(when)
        if zone and isinstance(moment, datetime) and not moment.tzinfo:
            return moment.replace(tzinfo=zone).isoformat()
    return when


def _recur(entry: Entry, words: str, zone: ZoneInfo | None) -> None:
    """The export leaves out which turn is next, so it is the first from today."""
    fields = entry.fields
    fields["every"] = words
    if len(words) > 200 or not (parts := _RECURRENCE.fullmatch(words)):
        return
    step, clock, start = parts.groups()
    now = datetime.now(zone).astimezone(zone)
    try:
        first = parse_date(start) if start else now
        day = first.date() if isinstance(first, datetime) else first
        step, day = _first_turn(step, day)
        due = parse_date(f"{day} {clock}") if clock else day
    except Unclear:
        return
    if not read_every(step):
        return
    fields["every"] = f"{step} in {zone.key}" if zone else step
    fields.setdefault("due", _in_zone(due.isoformat(), zone))
    if start and day > now.date():
        fields["not_before"] = day.isoformat()
    if words.startswith(("every!", "ev!", "after")):
        entry.repairs.append("It recurred from the day it was done, and now keeps to a timetable.")


def _first_turn(step: str, day: date) -> tuple[str, date]:
    name = step.removeprefix("other ")
    if re.fullmatch(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", name) and not name.startswith("mont"):
        eve = datetime.combine(day - timedelta(days=1), time())
        if weekday := relative_date(name.removesuffix("s"), eve):
            return "week" if name == step else "2 weeks", weekday
    if (found := _DAY_OF_MONTH.fullmatch(step)) and 1 <= int(found[1]) <= 31:
        days = (day + timedelta(days=ahead) for ahead in range(63))
        return "month", next(later for later in days if later.day == int(found[1]))
    return step if name == step else f"2 {name}s", day
