"""Task Master's tasks.json: one list for each of its tags, or in older files a bare one.

It offers a pending task whose dependencies are all done, and the subtasks of one that is in progress.
"""

from collections.abc import Iterator
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, Rules, as_list, as_text, names, sort_out, squeezed
from taskdb.exchange.source import Source
from taskdb.exchange.values import ENDED, meaning_of

_MAIN = "master"
_RULES = Rules(only_done_frees=True, parents_are_work=True)
_RULES_ONCE_STARTED = Rules(only_done_frees=True, parents_are_work=True, children_share_blockers=False)
_FIELDS = names(
    id="id",
    content="title",
    description="description",
    details="details",
    test_strategy="testStrategy",
    acceptance="acceptanceCriteria",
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
        entries = list(_level(records, tag, "", ""))
        _hold_for_misread_numbers(entries)
        yield from entries


def _level(records: object, tag: str, parent: str, parent_status: str) -> Iterator[Entry]:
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
        entry.describe("Details", entry.fields.pop("details", None))
        entry.describe("Test strategy", entry.fields.pop("test_strategy", None))
        if prefix:
            entry.fields["tags"] = [*as_list(entry.fields.get("tags")), tag]
        subtasks = entry.fields.pop("subtasks", [])
        status = _read_status(entry, parent_status, has_subtasks=bool(subtasks))
        yield entry
        yield from _level(subtasks, tag, path, status)


def _read_status(entry: Entry, parent_status: str, *, has_subtasks: bool) -> str:
    """Returns what the word means here."""
    word = as_text(entry.fields.get("status")).strip() or "pending"
    status = meaning_of(word) or "paused"
    is_started = squeezed(word) == "inprogress"
    entry.rules = _RULES_ONCE_STARTED if is_started else _RULES
    if status in ENDED:
        return status
    if parent_status == "cancelled":
        entry.fields["status"] = status = "cancelled"
        entry.repairs.append("Its task is cancelled, so it is too.")
    elif parent_status == "completed":
        entry.hold("its task is done, so Task Master no longer offers it")
    elif status == "paused" or (status == "in_progress" and has_subtasks and not is_started):
        entry.hold(f"its status was {word[:40]!r}")
    return status


def _hold_for_misread_numbers(entries: list[Entry]) -> None:
    """Task Master takes every bare number of a subtask for a sibling, so one that means a task blocks for good."""
    by_ref = {entry.ref: entry for entry in entries}
    for entry in entries:
        if entry.parent and by_ref[entry.parent].rules is _RULES_ONCE_STARTED:
            for other in filter(None, map(by_ref.get, entry.depends_on)):
                if not other.parent and meaning_of(as_text(other.fields.get("status"))) == "completed":
                    entry.hold(f"Task Master can't resolve its dependency on task {other.ref[:80]}, which is done")
