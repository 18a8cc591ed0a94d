"""The task in hand, told in full: what to do, where, what has happened so far, and when it is done."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line
from taskdb.brief.words import shortened, task_line

if TYPE_CHECKING:
    from taskdb.brief.allowance import Allowance
    from taskdb.types import BriefInHand, BriefSetback

_ENDINGS = {"failed": "failed", "timed_out": "timed out", "released": "was put down"}


def in_hand_lines(task: BriefInHand, reader: str, allowance: Allowance) -> list[str]:
    """Each stored text takes one indented line, so that none can pass for a part of the brief."""
    details = [
        *_standing(task),
        *_work(task, allowance),
        *_done_when([*task["acceptance"], *task["criteria"]], allowance["acceptance"]),
        *_history(task, reader, allowance),
    ]
    # Only a shortened text has this mark, or one whose writer trailed off.
    if any("…" in detail for detail in details):
        details.append(f"Some of this is shortened; `task-db show {task['id'][:8]}` has it all.")
    return [f"- {task_line(task, with_branch=False)}", *(f"    {one_line(detail)}" for detail in details)]


def _standing(task: BriefInHand) -> Iterator[str]:
    if task["status"] != "in_progress":
        yield f"status: {task['status']}, so nobody holds it. Work on it begins with a new claim."
    elif "attempt" in task and not task["yours"]:
        silent = task["silent_seconds"]
        heard = "" if silent is None else f" It was last heard from {_ago(silent)}."
        yield f"status: a session holds it.{heard} If that session is gone, a claim with take_over gets the task now."
    if task["order"]:
        yield "order: another agent asked for this, and reviews what is submitted."
    if task["checked"]:
        yield (
            "checked: only a run of `task-db worker` completes it, after checking the branch. "
            "The next such run takes it up by itself; a result submitted here is a proposal to it."
        )
    yield from (f"blocked: {shortened(reason, 200)}" for reason in task["blocked_by"])
    if task["branch"]:
        where = " (in its worker's worktree, which `git worktree list` shows)" if task["checked"] else ""
        yield f"git branch: {task['branch']}{where}"


def _work(task: BriefInHand, allowance: Allowance) -> Iterator[str]:
    texts = {"description": task["description"], f"input (type {task['type']})": task["input"]}
    share = allowance["description"] // max(sum(map(bool, texts.values())), 1)
    yield from (f"{label}: {shortened(text, share)}" for label, text in texts.items() if text)
    if task["story_aim"] and allowance["story_aim"]:
        yield f"its story's aim: {shortened(task['story_aim'], allowance['story_aim'])}"
    yield from (f"builds on: {task_line(other)}" for other in task["builds_on"][: allowance["builds_on"]])


def _done_when(conditions: Sequence[str], room: int) -> Iterator[str]:
    if conditions:
        yield "done when all of these are true:"
    longest = max(room // 3, 100) if sum(map(len, conditions)) > room else room
    for shown, condition in enumerate(conditions):
        if (room := room - len(text := shortened(condition, longest)) - 8) < -8 * len(conditions[:3]):
            yield f"  … and {len(conditions) - shown} more"
            return
        yield f"  * {text}"


def _history(task: BriefInHand, reader: str, allowance: Allowance) -> Iterator[str]:
    if setback := task["last_setback"]:
        yield _setback(setback, allowance["setback"])
    if task["sent_back"]:
        yield f"its reviewer sent it back: {shortened(task['sent_back'], allowance['setback'])}"
    for asked in task["answers"][::-1][: allowance["own_answers"]][::-1]:
        question, answer = (shortened(text or "", allowance["answer"]) for text in (asked["question"], asked["answer"]))
        yield from (f"asked the owner: {question}", f"  the owner has answered: {answer}")
    if task["progress"]:
        yield f"progress: {task['progress']}"
    notes = task["latest_notes"][-allowance["notes"] :]
    if earlier := task["notes_total"] - len(notes):
        yield f"… {earlier:,} earlier note{'s' * (earlier > 1)}"
    for note in notes:
        is_latest = note is notes[-1]
        label = "latest note" if is_latest and task["notes_total"] > 1 else "note"
        author = "" if note["author"] == reader else f" by {note['author']}"
        age = f", {_ago(note['age_seconds'])}" if note["age_seconds"] >= 600 else ""
        length = allowance["latest_note" if is_latest else "earlier_note"]
        yield f"{label}{author}{age}: {shortened(note['text'], length)}"


def _ago(seconds: int) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit} ago"
    return "a moment ago"


def _setback(setback: BriefSetback, length: int) -> str:
    if setback["code"] == "lease_expired":
        return f"attempt {setback['attempt']} ended because its session went silent; the work was not judged"
    code = f" ({setback['code']})" if setback["code"] not in (None, setback["status"]) else ""
    reason = f": {shortened(setback['reason'], length)}" if setback["reason"] else ""
    return f"attempt {setback['attempt']} {_ENDINGS[setback['status']]}{code}{reason}"
