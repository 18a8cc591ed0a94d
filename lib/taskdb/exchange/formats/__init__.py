"""One module for each format, and telling them apart by what a file holds."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, squeezed
from taskdb.exchange.formats import backlog, beads, checklist, native, spreadsheet, taskmaster, taskwarrior
from taskdb.exchange.source import Source, open_source

_READERS = {
    "beads": beads.read,
    "taskwarrior": taskwarrior.read,
    "taskmaster": taskmaster.read,
    "backlog": backlog.read,
    "markdown": checklist.read,
    "csv": spreadsheet.read,
    "jsonl": native.read,
}
_NAME_IT = f"Name its format with --from: {', '.join(_READERS)}."


@contextmanager
def open_entries(path: str, name: str | None, encoding: str | None) -> Iterator[tuple[str, Iterator[Entry]]]:
    if name is not None and name not in _READERS:
        raise Invalid(f"unknown format {name!r}", _NAME_IT)
    if path != "-" and os.path.isdir(path):
        if name not in (None, "backlog"):
            raise Invalid(f"{path} is a folder", "Name the file in it. Only Backlog.md is read from a folder.")
        yield "backlog", backlog.read_folder(path, encoding)
        return
    with open_source(path, encoding) as source:
        if not source.head():
            raise Invalid(f"{source.name} is empty", "Check the command that wrote it.")
        name = name or _recognise(source)
        yield name, _READERS[name](source)


def _recognise(source: Source) -> str:
    head = source.head()
    if re.match(r"\{|\[\s*[{\]]", head):
        return _recognise_json(source, head)
    if re.match(r"---[ \t]*\n(?:(?!---).*\n)*?id *:", head, re.IGNORECASE):
        return "backlog"
    # A cell may hold a checklist, and a line of prose may pass for a header. The one that comes first decides.
    header = spreadsheet.find_header(source)
    item = checklist.first_item(source)
    before_json = re.match(r"((?:.*\n){1,5}?)\s*[{\[]\s*[{\"]", head)
    if before_json and item is None and (header is None or header.line >= before_json[1].count("\n")):
        raise Invalid(f"{source.name}, line 1: there is other text before the JSON", "Remove all that is not JSON.")
    if header and (item is None or (header.line < item and (header.known > 1 or source.name.endswith(".csv")))):
        return "csv"
    if item is not None or head.rstrip() == checklist.HEADING:
        return "markdown"
    if source.name.lower().endswith((".csv", ".tsv")):
        return "csv"
    raise Invalid(f"{source.name} has no tasks in a format that can be recognised", _NAME_IT)


def _recognise_json(source: Source, head: str) -> str:
    if re.match(r'\{\s*("[^"]*"\s*:\s*\{\s*)?"tasks"\s*:\s*\[', head, re.IGNORECASE):
        return "taskmaster"
    keys = None
    for _, record in source.records():
        keys = set(map(squeezed, record))
        for name, marks in (("jsonl", {"content"}), ("beads", {"title", "id"}), ("taskwarrior", {"description"})):
            if marks <= keys and not (name == "taskwarrior" and "title" in keys):
                return name
        if taskmaster.groups(record):
            return "taskmaster"
    if keys is None:
        return "taskwarrior"
    raise Invalid(f"{source.name} is JSON, but not in a format that can be recognised", _NAME_IT)
