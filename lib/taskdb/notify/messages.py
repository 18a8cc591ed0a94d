"""The text of a message: one change, or a digest of several."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from taskdb.base.terminal_text import one_line

# Counted in UTF-16 units, which is right whether Telegram counts those or characters.
LIMIT = 4096
_HEADING_ROOM = 300
# A backlog that would take more messages than this is summed up in one.
_MOST_PARTS = 5

Buttons = list[list[dict[str, str]]]


class Change(TypedDict):
    id: int
    task_id: str
    actor: str
    status: str
    title: str | None
    story: str | None
    # An open question or review; see prompts.py.
    prompt: dict[str, Any] | None
    # Of a completion that was proven: "land" or "check". An older store doesn't say.
    proof: NotRequired[str | None]


def compose(changes: Sequence[Change], brief: bool = False) -> tuple[str, Sequence[Change]]:
    """The next message, and the changes that it covers: the first few, or all of them."""
    if len(changes) == 1:
        return change_line(changes[0], 60 if brief else 300), changes
    lines = [change_line(change, 70) for change in changes]
    if sum(map(units, lines)) <= _MOST_PARTS * (LIMIT - _HEADING_ROOM):
        shown = _as_many_as_fit(lines)
        more = f", {len(lines) - len(shown)} more to come" if len(shown) < len(lines) else ""
        return "\n".join([f"Digest of {len(shown)} changes{more}:", *shown]), changes[: len(shown)]

    tally = ", ".join(f"{number} {status}" for status, number in Counter(c["status"] for c in changes).most_common())
    latest = _as_many_as_fit(lines[::-1])[::-1]
    heading = f"Digest of {len(changes)} changes ({tally}). `task-db events` has them all; the latest {len(latest)}:"
    return "\n".join([heading, *latest]), changes


def alert_text(change: Change, brief: bool = False) -> str:
    """An alert has its text in place of a title."""
    return f"[{change['actor']}] A worker needs you: {shortened(change['title'] or '', 100 if brief else 900)}"


def refusal_notice(change: Change) -> str:
    if change["status"] == "alert":
        return "Telegram refused a worker's alert. `task-db digest` has it."
    if change["status"] == "digest":
        return "Telegram refused the digest. `task-db digest` has it."
    return f"Telegram refused a message about task {change['task_id'][:8]}, which is now {change['status']}."


def change_line(change: Change, length: int) -> str:
    story = f"{shortened(change['story'], length // 2)} → " if change["story"] else ""
    title = shortened(change["title"] or "a task that is gone", length)
    proof = {"land": " and landed", "check": " and checked"}.get(change.get("proof") or "", "")
    return f"[{change['actor']}] {story}{title}: {change['status']}{proof} ({change['task_id'][:8]})"


def shortened(title: str, length: int) -> str:
    return one_line(title if len(title) <= length else title[: length - 1] + "…")


def units(line: str) -> int:
    return len(line.encode("utf-16-le")) // 2 + len("\n")


def _as_many_as_fit(lines: list[str]) -> list[str]:
    room = LIMIT - _HEADING_ROOM
    for number, line in enumerate(lines):
        room -= units(line)
        if room < 0:
            return lines[:number]
    return lines
