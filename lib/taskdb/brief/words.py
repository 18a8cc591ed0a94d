"""How times, sessions and a task's one line are written."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line

if TYPE_CHECKING:
    from taskdb.types import BriefItem

PRIORITY_NAMES = ("", "normal", "high", "urgent")
STORY_MARKS = {"empty": "needs slices", "failed": "a slice failed", "finished": "all slices done"}


def local_time(moment: str) -> str:
    """A day stays a day; a time is shown in the reader's zone."""
    return moment if len(moment) == 10 else datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")


def short_session(session: str) -> str:
    """Both ends are kept, because some hosts begin every session's name with the date."""
    return session if len(session) <= 23 else f"{session[:8]}…{session[-6:]}"


def shortened(text: str, length: int) -> str:
    """Both ends are kept: an aim or a cause comes first, and the next step or the verdict last."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[len(text) - (length - 1) // 2 :]}"


def task_line(item: BriefItem, with_branch: bool = True) -> str:
    if item["untrusted"]:
        return f"{item['id'][:8]} [untrusted inbox task; text withheld]"
    until = item["deferred_until"]
    facts = (
        PRIORITY_NAMES[item["priority"]] if item["priority"] > 1 else None,
        STORY_MARKS.get(item.get("attention") or ""),
        "paused" if item.get("paused") else None,
        f"not before {local_time(until)}" if until else "blocked" if item["blocked"] else None,
        "recurring" if item["recurring"] else None,
        "stale" if item["stale"] else None,
        "suspended" if item["suspended"] else None,
        "order" if item["order"] else "typed" if item["typed"] else None,
        f"claimed{_by_whom(item)}, attempt {item['attempt']}" if "attempt" in item else None,
        item["due"] and f"due {local_time(item['due'])[:10]}",
        item.get("story") and f"story: {item['story']}",
        f"branch {item['branch']}" if with_branch and item.get("branch") else None,
    )
    remarks = f" ({', '.join(filter(None, facts))})" if any(facts) else ""
    words = f": {item['words']}" if item.get("words") else ""
    return one_line(f"{item['id'][:8]} {item['content']}{remarks}{words}")


def _by_whom(item: BriefItem) -> str:
    if not (session := item.get("session")):
        return ""
    if item["yours"]:
        return " by this session"
    return f" by {'session' if item['yours'] is None else 'another session,'} {short_session(session)}"
