"""What retention has removed, in the same words everywhere."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskdb.brief import local_time

if TYPE_CHECKING:
    from taskdb.types import RetentionCounts, TaskDetail

_PARTS = {"history": "earlier events", "transcripts": "transcripts", "diffs": "diff and checks' output"}


def removed_text(task: TaskDetail) -> str | None:
    if not (removed := task.get("removed")):
        return None
    parts = ", ".join(words for kind, words in _PARTS.items() if kind in removed)
    return f"{parts} (by retention, {local_time(max(map(str, removed.values())))})"


def gaps_text(removed_before: str) -> str:
    return f"Retention has removed some events of ended tasks, up to {local_time(removed_before)}."


def counts_text(counts: RetentionCounts) -> str:
    """Such as "the history of 3 tasks and the diffs of 1 task", or "" for none."""
    parts = [
        f"the {kind} of {number:,} task{'' if number == 1 else 's'}" for kind in _PARTS if (number := counts.get(kind))
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
