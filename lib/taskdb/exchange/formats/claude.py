"""A task list of Claude Code: the folder ~/.claude/tasks/LIST, with one N.json for each task."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_list, names, skipped, sort_out, squeezed
from taskdb.exchange.source import Source, open_source

_FIELDS = names(
    id="id",
    content="subject",
    description="description",
    status="status",
    depends_on="blockedBy",
    derived="blocks activeForm",
)


def is_task(record: dict[str, Any]) -> bool:
    keys = set(map(squeezed, record))
    return {"id", "subject", "status"} <= keys and bool(keys & {"blockedby", "blocks", "activeform"})


def task_files(path: str | Path) -> list[Path]:
    files = (file for file in Path(path).glob("*.[jJ][sS][oO][nN]") if file.stem.isdecimal() and file.is_file())
    return sorted(files, key=lambda file: int(file.stem))


def read_folder(path: str, encoding: str | None) -> Iterator[Entry]:
    if not (files := task_files(path)):
        raise Invalid(f"{path} has no tasks of Claude Code", "Name one list's folder, as in ~/.claude/tasks/LIST.")
    for file in files:
        with open_source(str(file), encoding) as source:
            record = source.json()
        if not (isinstance(record, dict) and "subject" in map(squeezed, record)):
            raise Invalid(f'{file} is no task of Claude Code: it has no "subject"', "Move it out of the folder.")
        yield _entry(file.name, record)


def read(source: Source) -> Iterator[Entry]:
    """Without the rest of the folder, there is no telling whether what a task waits for is done."""
    present = {entry.ref for entry in _entries(source.records())}
    for entry in _entries(source.records()):
        if missing := [ref for ref in entry.depends_on if ref not in present]:
            entry.hold(f"it waits for task {missing[0][:40]}, and only the whole folder says whether that is done")
        yield entry


def _entries(records: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Entry]:
    return (_entry(where, record) for where, record in records)


def _entry(where: str, record: dict[str, Any]) -> Entry:
    entry = sort_out(where, record, _FIELDS)
    extra = entry.metadata.get("metadata")
    if isinstance(extra, dict) and extra.get("_internal"):
        return skipped(where, "Claude Code keeps it for its own use", entry.ref)
    entry.metadata["id"] = entry.ref
    entry.depends_on = as_list(entry.fields.pop("depends_on", None))
    return entry
