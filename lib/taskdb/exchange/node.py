"""What an import keeps of a task in memory, while its text waits on disk."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from taskdb.exchange.entry import Rules


@dataclass(slots=True, eq=False)
class Node:
    where: str
    ref: str
    key: str
    status: str
    is_story: bool
    is_ours: bool
    rules: Rules
    parent_ref: str
    dependency_refs: list[str]
    links: list[tuple[str, str]]
    repairs: list[str]
    # Where its text is on disk.
    offset: int
    size: int = 0
    updated_at: object = None
    not_before: str | None = None
    # Why the import paused it.
    held_for: str = ""
    # What the store made of it.
    outcome: str = ""
    parent: Node | None = None
    slices: list[Node] = field(default_factory=list)
    # A set that keeps its order.
    prerequisites: dict[Node, None] = field(default_factory=dict)
    # Ids of our own that are not in the file, and that the store may know.
    stored_prerequisites: list[str] = field(default_factory=list)
    # Fields and metadata that the import itself gives it.
    fields: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)

    def unlinked_copy(self) -> Node:
        """Of a node that is not yet arranged. It names no other, and has no repairs."""
        return Node(
            *(self.where, self.ref, self.key, self.status, self.is_story, self.is_ours, self.rules),
            parent_ref="",
            dependency_refs=[],
            links=[],
            repairs=[],
            offset=self.offset,
            size=self.size,
            not_before=self.not_before,
            held_for=self.held_for,
            fields=self.fields.copy(),
        )

    def as_sent(self) -> tuple[object, ...]:
        """All that decides what the store is sent for it."""
        return (
            *(self.offset, self.key, self.status, self.is_story, self.not_before, self.held_for),
            *(self.fields, self.metadata, self.parent_ref, self.parent and self.parent.key),
            *([other.key for other in self.prerequisites], self.stored_prerequisites),
        )

    def hold(self, reason: str) -> None:
        if self.status in ("pending", "in_progress", "paused") and not self.held_for:
            self.status, self.held_for = "paused", reason

    def drop_dependency(self, ref: str, why: str, *, still_waits: bool) -> None:
        self.metadata.setdefault("dropped_dependencies", []).append(ref)
        self.repairs.append(f"Dropped its dependency on {ref[:80]!r}, which {why}.")
        if still_waits and (self.rules.children_share_blockers if self.slices else self.status == "pending"):
            self.hold(f"it waits for {ref[:80]!r}, which {why}")

    def loosen_dependency(self, other: Node, why: str) -> None:
        del self.prerequisites[other]
        self.links.append(("relates", other.ref))
        self.repairs.append(f"Its dependency on {other.ref[:80]!r} became a link, because {why}.")
