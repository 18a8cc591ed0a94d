"""Repairing how a file's tasks hang together, and putting each after what it waits for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from taskdb.exchange.values import ENDED


@dataclass(slots=True, eq=False)
class Node:
    """What the graph needs of a task. Its text waits on disk, at `offset`."""

    where: str
    ref: str
    key: str
    status: str
    is_story: bool
    is_ours: bool
    parent_ref: str
    dependency_refs: list[str]
    repairs: list[str]
    offset: int
    size: int = 0
    updated_at: str = ""
    links: list[tuple[str, str]] = field(default_factory=list)
    # What the store made of it.
    outcome: str = ""
    parent: Node | None = None
    slices: list[Node] = field(default_factory=list)
    prerequisites: list[Node] = field(default_factory=list)
    # Ids of our own that are not in the file, and that the store may know.
    stored_prerequisites: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)

    def drop_dependency(self, ref: str, why: str) -> None:
        self.metadata.setdefault("dropped_dependencies", []).append(ref)
        self.repairs.append(f"Dropped its dependency on {ref[:80]!r}, which {why}.")


def arrange(nodes: list[Node], by_ref: dict[str, Node]) -> list[Node]:
    for node in nodes:
        _link(node, by_ref)
    _flatten(nodes)
    for node in nodes:
        _settle_story(node)
    for node in nodes:
        _release_from_cancelled(node)
    return _in_order(nodes)


def _link(node: Node, by_ref: dict[str, Node]) -> None:
    if node.parent_ref:
        node.parent = by_ref.get(node.parent_ref.casefold())
        if node.parent is None and not node.is_ours:
            node.metadata["parent"] = node.parent_ref
            node.repairs.append(f"Its parent {node.parent_ref[:80]!r} is not in the file, so it stands alone.")
    for ref in dict.fromkeys(node.dependency_refs):
        if prerequisite := by_ref.get(ref.casefold()):
            node.prerequisites.append(prerequisite)
        elif node.is_ours:
            node.stored_prerequisites.append(ref)
        else:
            node.drop_dependency(ref, "is not in the file")


def _flatten(nodes: list[Node]) -> None:
    for node in nodes:
        path: dict[Node, None] = {}
        root = node
        while root.parent:
            path[root] = None
            if root.parent in path:
                root.metadata["parent"] = root.parent_ref
                root.repairs.append("It was its own ancestor, so it has no parent.")
                root.parent, root.parent_ref = None, ""
                del path[root]
            else:
                root = root.parent
        for member in reversed(path):
            if member.parent and member.parent is not root:
                # It still waits for what its own parent waited for.
                inherited = (other for other in member.parent.prerequisites if other is not member)
                member.prerequisites = list(dict.fromkeys([*member.prerequisites, *inherited]))
                member.metadata["parent"] = member.parent_ref
                member.repairs.append("Moved it up to its story, because slices have no slices.")
                member.parent = root
    for node in nodes:
        if node.parent:
            node.parent.slices.append(node)
            node.parent.is_story, node.is_story = True, False


def _settle_story(story: Node) -> None:
    if story.status in ENDED and any(member.status not in ENDED for member in story.slices):
        story.metadata["status"] = story.status
        story.repairs.append(f"It was {story.status} but has open slices, so it is in progress.")
        story.status = "in_progress"
    elif not story.is_ours and any(member.status in ("in_progress", "completed") for member in story.slices):
        # A story starts with its first slice.
        story.status = "in_progress" if story.status == "pending" else story.status


def _release_from_cancelled(node: Node) -> None:
    """Here a cancelled prerequisite blocks for good. In the other tools it blocks nothing."""
    if not node.is_ours and node.status not in ENDED:
        for cancelled in [other for other in node.prerequisites if other.status == "cancelled"]:
            node.prerequisites.remove(cancelled)
            node.drop_dependency(cancelled.ref, "was deleted or cancelled")


# A story has two steps: it begins before its slices (False), and ends after them (True).
Step = tuple[Node, bool]


def _awaited(step: Step) -> Iterator[Step]:
    node, is_end = step
    if is_end:
        yield node, False
        yield from ((member, False) for member in node.slices)
    else:
        if node.parent:
            yield node.parent, False
        yield from [(other, bool(other.slices)) for other in node.prerequisites]


def _in_order(nodes: list[Node]) -> list[Node]:
    """Depth first, with no recursion, because a chain may be as long as the file.

    graphlib would only report a cycle, which this breaks and goes on.
    """
    ordered: list[Node] = []
    done: set[Step] = set()
    for start in nodes:
        # A dict is the stack, so that finding a step on it takes no search.
        path: dict[Step, Iterator[Step]] = {} if (start, False) in done else {(start, False): _awaited((start, False))}
        while path:
            step = next(reversed(path))
            following = next(path[step], None)
            if following is None:
                path.popitem()
                done.add(step)
                if not step[1]:
                    ordered.append(step[0])
            elif following in path:
                # The hierarchy alone has no cycle, so back up to the nearest dependency and drop that.
                while step[1] or following == (step[0].parent, False):
                    following = path.popitem()[0]
                    step = next(reversed(path))
                step[0].prerequisites.remove(following[0])
                step[0].drop_dependency(following[0].ref, "made a cycle")
            elif following not in done:
                path[following] = _awaited(following)
    return ordered
