"""One module for each format. `detection` tells them apart."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry
from taskdb.exchange.formats import (
    backlog,
    beads,
    checklist,
    claude,
    detection,
    github,
    kiro,
    linear,
    native,
    ralph,
    speckit,
    spreadsheet,
    taskmaster,
    taskwarrior,
    todoist,
    todotxt,
    trello,
)
from taskdb.exchange.source import Source, open_source

READERS: dict[str, Callable[[Source], Iterator[Entry]]] = {
    "beads": beads.read,
    "taskwarrior": taskwarrior.read,
    "taskmaster": taskmaster.read,
    "backlog": backlog.read,
    "github": github.read,
    "claude": claude.read,
    "ralph": ralph.read,
    "speckit": speckit.read,
    "kiro": kiro.read,
    "todoist": todoist.read,
    "linear": linear.read,
    "trello": trello.read,
    "todotxt": todotxt.read,
    "markdown": checklist.read,
    "csv": spreadsheet.read,
    "jsonl": native.read,
}
# A time with no offset is the writer's own in these, and UTC in the others.
IN_LOCAL_TIME = ("csv", "todoist", "linear", "todotxt")
_FOLDER_READERS = {"backlog": backlog.read_folder, "claude": claude.read_folder}
_NAME_IT = f"Name its format with --from: {', '.join(READERS)}."


@contextmanager
def open_entries(
    path: str, name: str | None, encoding: str | None, trust: bool = False
) -> Iterator[tuple[str, Iterator[Entry]]]:
    if name is not None and name not in READERS:
        raise Invalid(f"unknown format {name!r}", _NAME_IT)
    if path != "-" and os.path.isdir(path):
        name = name or detection.of_folder(path)
        if name not in _FOLDER_READERS:
            hint = "Name the file in it. Only Backlog.md and Claude Code's tasks are read from a folder."
            raise Invalid(f"{path} is a folder", hint)
        yield name, _FOLDER_READERS[name](path, encoding)
        return
    with open_source(path, encoding) as source:
        if not source.head():
            raise Invalid(f"{source.name} is empty", "Check the command that wrote it.")
        name = name or detection.of_file(source, _NAME_IT)
        yield name, github.read(source, trust) if name == "github" else READERS[name](source)
