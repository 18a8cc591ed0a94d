"""Holding a file's tasks between reading and sending: their links in memory, and their text on disk."""

import hashlib
import json
import os
import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import IO, Any, NamedTuple

from taskdb.errors import Conflict
from taskdb.exchange.dates import instant_of
from taskdb.exchange.entry import Entry, as_text, folded
from taskdb.exchange.graph import arrange
from taskdb.exchange.node import Node
from taskdb.exchange.values import ENDED, Conventions, fit, take_not_before, take_status

BATCH_TASKS, BATCH_BYTES = 3000, 8 * 2**20
# Between a key and its repository. import_keys.sql says what the store makes of that.
IN_REPO = "\x1f"
_MAX_KEY = 200
_REPO = re.compile(r"[\w./|~+%-]{1,2000}", re.ASCII)
_UUID = re.compile(r"[0-9a-fA-F-]{36}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

Batch = list[tuple[Node, dict[str, Any]]]


class Defaults(NamedTuple):
    """For the tasks that name none."""

    project: str | None
    repo: str | None
    # Our own export says where each task belongs, so only a repository that was asked for applies to it.
    repo_for_exports: str | None


class Staging:
    def __init__(self, spool: IO[bytes], file_format: str, defaults: Defaults, conventions: Conventions) -> None:
        self.nodes: dict[Node, None] = {}
        self.left_out: list[Entry] = []
        self.batch_tasks = BATCH_TASKS
        self._spool = spool
        self._size = 0
        self._format = file_format
        self._project = defaults.project
        self._defaults = defaults
        self._conventions = conventions
        self._by_ref: dict[str, Node] = {}
        self._by_key: dict[str, list[Node]] = {}
        self._former_keys: dict[Node, str] = {}
        self._ranks: dict[Node, float] = {}
        self._ranked_since = datetime.now(UTC).timestamp()

    def add(self, entry: Entry) -> Node | None:
        if not entry.is_task:
            self.left_out.append(entry)
            return None
        if self._project:
            entry.fields.setdefault("project", self._project)
        default_repo = self._default_repo(entry)
        node = Node(
            where=entry.where,
            ref=entry.ref,
            key=self._key(entry),
            status=take_status(entry, self._conventions.importer),
            is_story=entry.fields.pop("kind", None) == "story",
            is_ours=entry.is_ours,
            rules=entry.rules,
            not_before=take_not_before(entry, self._conventions),
            parent_ref=entry.parent,
            dependency_refs=entry.depends_on,
            repairs=entry.repairs,
            offset=self._size,
            updated_at=entry.fields.get("updated_at"),
            links=entry.links,
        )
        if entry.key and entry.formerly:
            self._former_keys[node] = self._key_by_title(entry)
        if entry.held_for:
            node.hold(entry.held_for)
        if entry.fields.pop("held", False):
            node.fields["held"] = True
        if entry.rank is not None and node.status not in ENDED:
            self._rank(node, entry, entry.rank)
        alike = self._by_key.setdefault(node.key, [])
        if alike and entry.key and not self._replaces(node, alike):
            return None
        alike.append(node)
        # Two rows that read the same are two tasks.
        if len(alike) > 1:
            node.key = _digest(node.key, len(alike))
        if default_repo:
            node.fields["repo"] = default_repo
        repo = default_repo or as_text(entry.fields.get("repo"))
        if (
            repo
            and not (entry.key_is_global or (entry.is_ours and _UUID.fullmatch(node.key)))
            and _REPO.fullmatch(repo)
        ):
            node.key += IN_REPO + repo
        if entry.ref and self._by_ref.setdefault(entry.ref.casefold(), node) is not node:
            node.repairs.append("An earlier task has the same id, so links to that id go to the earlier one.")
        if entry.alias:
            self._by_ref.setdefault(entry.alias.casefold(), node)
        node.size = self._spool.write(pickle.dumps((entry.fields, entry.notes, entry.metadata)))
        self._size += node.size
        self.nodes[node] = None
        return node

    def find(self, ref: str) -> Node | None:
        return self._by_ref.get(ref.casefold())

    @property
    def needs_whole_file(self) -> bool:
        """Whether the dates or keys of the tasks so far are only settled at the end."""
        return bool(self._ranks or self._former_keys)

    def _default_repo(self, entry: Entry) -> str | None:
        if entry.fields.get("repo"):
            return None
        return self._defaults.repo_for_exports if entry.is_ours and "scope" in entry.fields else self._defaults.repo

    def _rank(self, node: Node, entry: Entry, rank: float) -> None:
        """`ready` goes by priority and then age, so ranked tasks are dated in their order, from the earliest date."""
        self._ranks[node] = rank
        for name in ("created_at", "updated_at", "started_at"):
            self._ranked_since = min(self._ranked_since, instant_of(entry.fields.get(name)) or self._ranked_since)
        if created := entry.fields.pop("created_at", None):
            entry.keep("created_at", created)

    def keep_former_keys(self, find_known: Callable[[list[str]], list[bool]]) -> None:
        """Of the tasks that release 0.1.0 imported under another key."""
        counts: Counter[str] = Counter()
        candidates = []
        for node, key in self._former_keys.items():
            counts[key] += 1
            in_repo = "".join(node.key.partition(IN_REPO)[1:])
            candidates.append((node, (key if counts[key] == 1 else _digest(key, counts[key])) + in_repo))
        for start in range(0, len(candidates), BATCH_TASKS):
            batch = candidates[start : start + BATCH_TASKS]
            for (node, key), is_known in zip(batch, find_known([key for _, key in batch]), strict=True):
                node.key = key if is_known else node.key

    def check_namesakes(self) -> None:
        """Only their order tells them apart, so a new one above an old one takes the old one's place."""
        for alike in self._by_key.values():
            if len(alike) > 1 and alike[0].outcome != "created" and alike[-1].outcome == "created":
                if any(node.outcome == "differs" for node in alike):
                    raise Conflict(
                        f"{alike[0].where} and {alike[-1].where} have one title, and either could be the new task",
                        "Put the new one last, or give it another title. Nothing was imported.",
                    )
                alike[-1].repairs.append(f"It has the title of {alike[0].where}, and was taken for the newer of them.")

    def _replaces(self, node: Node, alike: list[Node]) -> bool:
        """A merge can leave two versions of one task in a file."""
        is_newer = instant_of(node.updated_at) >= instant_of(alike[0].updated_at)
        kept, dropped = (node, alike.pop()) if is_newer else (alike[0], node)
        self.left_out.append(Entry(dropped.where, dropped.ref, repairs=[f"Skipped for its version at {kept.where}."]))
        self.nodes.pop(dropped, None)
        if self._by_ref.get(node.ref.casefold()) is dropped:
            del self._by_ref[node.ref.casefold()]
        return is_newer

    def arranged(self) -> list[Node]:
        """The whole file, in the order of sending."""
        since = datetime.fromtimestamp(self._ranked_since, UTC)
        for place, node in enumerate(sorted(self._ranks, key=self._ranks.__getitem__), -len(self._ranks)):
            node.fields["created_at"] = (since + timedelta(microseconds=place)).isoformat()
        return arrange(list(self.nodes), self.find)

    def batches(self, nodes: list[Node]) -> Iterator[Batch]:
        batch, size = [], 0
        self._spool.flush()
        for node in nodes:
            batch.append((node, self._task(node)))
            size += node.size
            if len(batch) == self.batch_tasks or size > BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def links(self) -> Iterator[tuple[Node, dict[str, str]]]:
        """Those of the tasks that were created. An id of our own may name a task that only the store has."""
        for node in self.nodes:
            for link_type, ref in node.links if node.outcome == "created" else ():
                if other := self.find(ref):
                    yield node, {"from": node.key, "to": other.key, "type": link_type}
                elif node.is_ours:
                    yield node, {"from": node.key, "to": ref, "type": link_type}
                else:
                    node.repairs.append(f"Dropped its link to {ref[:80]!r}, which is not in the file.")

    def _task(self, node: Node) -> dict[str, Any]:
        fields, notes, metadata = pickle.loads(os.pread(self._spool.fileno(), node.size, node.offset))
        entry = Entry(
            node.where, fields=fields, notes=notes, metadata=metadata, repairs=node.repairs, is_ours=node.is_ours
        )
        if node.held_for:
            node.repairs.append(f"Paused, because {node.held_for}.")
            notes.append({"text": f"Imported as paused, because {node.held_for}."})
        # A cancelled turn of our own keeps its interval, and adds nothing.
        is_last_turn = node.status not in ENDED or (node.is_ours and node.status == "cancelled")
        task = fit(entry, self._conventions, may_recur=is_last_turn and not (node.is_story or node.parent))
        return _with_links(node, task | {"metadata": metadata})

    def _key(self, entry: Entry) -> str:
        if entry.is_ours and entry.ref:
            key = entry.ref
        elif entry.key:
            within = None if entry.key_is_global else self._project
            key = " ".join(filter(None, (self._format, entry.key, within)))
        else:
            key = self._key_by_title(entry)
        return key if len(key) <= _MAX_KEY and key.isprintable() else _digest(key)

    def _key_by_title(self, entry: Entry) -> str:
        file_format, ref, title = entry.formerly or (self._format, entry.ref, as_text(entry.fields.get("content")))
        return _digest(file_format, folded(as_text(entry.fields.get("project"))), folded(ref), folded(title))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _with_links(node: Node, task: dict[str, Any]) -> dict[str, Any]:
    task |= {"key": node.key, "label": node.where, "status": node.status, **node.fields}
    if node.not_before:
        task["not_before"] = node.not_before
    if node.is_story:
        task["kind"] = "story"
    if node.parent or (node.is_ours and node.parent_ref):
        task["parent"] = node.parent.key if node.parent else node.parent_ref
    if keys := [other.key for other in node.prerequisites] + node.stored_prerequisites:
        task["depends_on"] = keys
    if node.metadata:
        task["metadata"] = node.metadata | task["metadata"]
    if node.status not in ENDED:
        task["metadata"] |= {name: moment for name in ("finished_at", "archived_at") if (moment := task.pop(name, 0))}
    return task


def make_storable(batch: Batch) -> None:
    for node, task in batch:
        if (clean := _storable(task)) != task:
            task.update(clean)
            node.repairs.append("Replaced NUL bytes or broken characters, which can't be stored.")


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value
