"""What Backlog.md's statuses and ids mean. A task is ready there if it is unfinished, and all that it names is done."""

import re
from collections import defaultdict
from collections.abc import Iterable

from taskdb.exchange.entry import Entry, Rules, as_text, squeezed
from taskdb.exchange.values import meaning_of

_RULES = Rules(only_done_frees=True, children_share_blockers=False, children_share_pause=False, parents_are_work=True)


def read_status(entry: Entry, folder: str, columns: list[str]) -> None:
    """`columns` are the project's statuses in their order, or none if its settings are not at hand."""
    entry.rules = _RULES
    word = as_text(entry.fields.get("status"))
    meaning = meaning_of(word)
    names = list(map(squeezed, columns))
    if folder == "drafts" or entry.ref.lower().startswith("draft-"):
        entry.hold("it is a draft")
        status = "pending"
    elif folder == "completed" or (squeezed(word) == names[-1] if names else meaning == "completed"):
        status = "completed"
    elif folder == "archive/tasks":
        status = "archived"
    elif meaning == "completed":
        # As "Done" before "Released": nothing to start, but what depends on it still waits.
        entry.hold(f"its status was {word[:40]!r}, and only {columns[-1][:40]!r} counts as finished")
        status = "pending"
    elif meaning is None and squeezed(word) in names:
        status = "pending"
    else:
        return
    entry.fields["status"] = status
    if word and meaning != status:
        entry.keep("status", word)


def resolve_ids(board: list[Entry], archive: list[Entry], done_elsewhere: Iterable[str]) -> None:
    """Points each link at the task that it means, and holds a task whose link Backlog.md itself can't follow."""
    by_id: dict[str, list[Entry]] = defaultdict(list)
    by_number: dict[str, Entry] = {}
    for entry in board:
        by_id[name := _canonical(entry.ref)].append(entry)
        if not name.startswith("draft-"):
            by_number.setdefault(_number(name), entry)
    archived = {_canonical(entry.ref): entry for entry in archive}
    done = set(map(_canonical, done_elsewhere)) - by_id.keys()

    def meant(ref: str) -> Entry | None:
        name = _canonical(ref)
        if name in by_id:
            return by_id[name][0]
        return archived.get(name) or (None if name.startswith("draft-") else by_number.get(_number(name)))

    for entry in (*board, *archive):
        if entry.parent and (parent := meant(entry.parent)):
            entry.parent = parent.ref
        refs, entry.depends_on = entry.depends_on, []
        for ref in refs:
            if _canonical(ref) in done:
                entry.metadata.setdefault("dropped_dependencies", []).append(ref)
                continue
            other = meant(ref)
            entry.depends_on.append(other.ref if other else ref)
            # An unfinished one holds it anyway, and frees it later.
            if other and other.fields.get("status") == "completed" and len(by_id.get(_canonical(ref), ())) != 1:
                entry.hold(f"Backlog.md can't resolve its dependency {ref[:80]!r}, though {other.ref[:80]} is done")


def _canonical(ref: str) -> str:
    """Letter case and leading zeros mean nothing."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", ref.strip().lower())


def _number(name: str) -> str:
    return name.rpartition("-")[2]
