"""Task Master's tasks.json: one list for each of its tags, or in older files a bare one."""

from collections.abc import Iterator
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_list, names, sort_out
from taskdb.exchange.source import Source

_MAIN = "master"
_FIELDS = names(
    id="id",
    content="title",
    description="description",
    status="status",
    priority="priority",
    tags="tags",
    created_at="createdAt",
    updated_at="updatedAt",
    depends_on="dependencies",
    subtasks="subtasks",
    derived="parentId parentTaskId",
)


def groups(document: object) -> dict[str, list[Any]]:
    if isinstance(document, list):
        return {_MAIN: document}
    if not isinstance(document, dict):
        return {}
    return {
        tag: tasks
        for tag, group in (*document.items(), (_MAIN, document))
        if isinstance(group, dict)
        for key, tasks in group.items()
        if key.lower() == "tasks" and isinstance(tasks, list)
    }


def read(source: Source) -> Iterator[Entry]:
    if not (found := groups(source.json())):
        raise Invalid(f'{source.name} has no "tasks" list', "Give Task Master's .taskmaster/tasks/tasks.json.")
    for tag, records in found.items():
        yield from _level(records, tag, "")


def _level(records: object, tag: str, parent: str) -> Iterator[Entry]:
    # Ids start again under each tag, and under each task.
    prefix = "" if tag == _MAIN else f"{tag}/"
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise Invalid(f"the tasks under {parent or tag} are not a list of objects", "Fix the file there.")
    entries = [sort_out("", record, _FIELDS) for record in records]
    siblings = {entry.ref for entry in entries}
    for number, entry in enumerate(entries, 1):
        own = entry.ref or f"#{number}"
        path = f"{parent}.{own}" if parent and "." not in own else own
        entry.ref = entry.metadata["id"] = prefix + path
        entry.where = f"task {entry.ref}"
        entry.parent = parent and prefix + parent
        # A subtask's bare number names a sibling if there is one, and otherwise a task.
        entry.depends_on = [
            prefix + (f"{parent}.{ref}" if parent and ref in siblings and ref != own and "." not in ref else ref)
            for ref in as_list(entry.fields.pop("depends_on", None))
        ]
        if prefix:
            entry.fields["tags"] = [*as_list(entry.fields.get("tags")), tag]
        subtasks = entry.fields.pop("subtasks", [])
        yield entry
        yield from _level(subtasks, tag, path)
