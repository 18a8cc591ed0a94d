"""The output of `task export`. A recurring task there is a template, and the turns that were made from it."""

import time
from collections.abc import Iterator

from taskdb.exchange.dates import instant_of
from taskdb.exchange.entry import Entry, as_list, as_text, names, skipped, sort_out
from taskdb.exchange.intervals import read_every
from taskdb.exchange.source import Source

_FIELDS = names(
    id="uuid",
    content="description",
    status="status",
    priority="priority",
    project="project",
    tags="tags",
    due="due",
    created_at="entry",
    updated_at="modified",
    started_at="start",
    finished_at="end",
    notes="annotations",
    depends_on="depends",
    wait="wait",
    scheduled="scheduled",
    until="until",
    recur="recur",
    template="parent",
    derived="id urgency",
)
_OPEN = ("", "pending", "waiting")


def read(source: Source) -> Iterator[Entry]:
    last_turns = _last_turns(source)
    for where, record in source.records():
        entry = sort_out(where, record, _FIELDS)
        fields = entry.fields
        if entry.ref:
            entry.key = entry.metadata["uuid"] = entry.ref.lower()
            entry.key_is_global = True
        if entry.key in last_turns:
            yield skipped(where, "it is the template of a recurring task, whose open turn now recurs", entry.ref)
            continue
        if entry.key and last_turns.get(_template(entry)) == entry.key:
            fields["every"] = fields.pop("recur")
        if _status(entry) == "recurring":
            entry.hold("it is the template of a recurring task that has no open turn, no fixed interval, or an end")
        elif _status(entry) in _OPEN:
            _read_times(entry)
        for name in ("wait", "scheduled", "until", "recur", "template"):
            if name in fields:
                entry.keep(name, fields.pop(name))
        entry.depends_on = as_list(fields.pop("depends_on", None))
        entry.add_notes(fields.pop("notes", []))
        yield entry


def _read_times(entry: Entry) -> None:
    fields = entry.fields
    fields["status"] = "in_progress" if "started_at" in fields else "pending"
    if 0 < instant_of(fields.get("until")) < time.time():
        fields["status"] = "cancelled"
        entry.repairs.append("Its until date has passed, so it is cancelled, as Taskwarrior would delete it.")
    elif times := [fields[name] for name in ("wait", "scheduled") if name in fields]:
        fields["not_before"] = max(times, key=instant_of)


def _last_turns(source: Source) -> dict[str, str]:
    """For each template that can go on here, its open turn that is due last."""
    source.file.seek(0)
    if not any(b'"recurring"' in line.lower() for line in source.file):
        return {}
    templates: set[str] = set()
    turns: list[tuple[int, str, str]] = []
    for where, record in source.records():
        entry = sort_out(where, record, _FIELDS)
        if entry.ref and "until" not in entry.fields and read_every(as_text(entry.fields.get("recur"))):
            if _status(entry) == "recurring":
                templates.add(entry.ref.lower())
            elif _status(entry) in _OPEN:
                turns.append((instant_of(entry.fields.get("due")), _template(entry), entry.ref.lower()))
    return {template: turn for _, template, turn in sorted(turns) if template in templates}


def _status(entry: Entry) -> str:
    return as_text(entry.fields.get("status")).strip().lower()


def _template(entry: Entry) -> str:
    return as_text(entry.fields.get("template")).strip().lower()
