"""What a completion rests on, in the same words in `show`, MCP and the console."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import lines

if TYPE_CHECKING:
    from taskdb.types import TaskDetail


def proof_text(task: TaskDetail) -> str | None:
    """None where there is nothing to say: an open task that is not checked, a story, or an older store's task."""
    landing, landed = task.get("landing"), task.get("landed")
    if landed and (task["checked"] or task["status"] != "completed"):
        passed = "checked, and " if task["evidence"] else "with no checks, "
        return f"{passed}landed on {landed['branch']} as {landed['commit'][:12]}"
    if not (landing and task["checked"]):
        is_plain = task["status"] == "completed" and task["kind"] != "story" and not task["terms"]
        return "none: it was completed on somebody's word" if is_plain else None
    work = landing["work_commit"]
    if task["status"] in ("completed", "review"):
        if work and landing["has_diff"]:
            return f"checked at {work[:12]}, on its own branch"
        return "its worker saw no change to check"
    if task["finished_at"]:
        return None
    goal = f"lands on {landing['branch']}" if landing["branch"] else "passes its checks"
    state = "approved" if landing["approved"] else "proposed" if work else None
    return f"none yet: it completes when it {goal}" + (f". Its work is {state}" if state else "")


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line's kind, and its text with nothing in it that could hide or reorder a part of the change."""
    is_in_hunk = False
    for line in lines(diff):
        is_in_hunk = line.startswith("@@") or (is_in_hunk and not line.startswith("diff "))
        yield ({"@": "hunk", "+": "added", "-": "removed"}.get(line[:1], "same") if is_in_hunk else "file"), line
