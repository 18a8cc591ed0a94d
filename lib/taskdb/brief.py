"""The brief as text for an agent's context. It states facts, because hosts distrust injected commands."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line

if TYPE_CHECKING:
    from taskdb.types import Brief, BriefAnswers, BriefItem, BriefSection

PRIORITY_NAMES = ("", "normal", "high", "urgent")


def local_time(moment: str) -> str:
    """A day stays a day; a time is shown in the reader's zone."""
    return moment if len(moment) == 10 else datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")


def short_session(session: str) -> str:
    """Both ends are kept, because some hosts begin every session's name with the date."""
    return session if len(session) <= 23 else f"{session[:8]}…{session[-6:]}"


def brief_text(brief: Brief) -> str:
    place = f" in {brief['repo']}" if brief["repo"] else ""
    lines = [f"Tasks of {brief['profile']}{place}, from task-db."]
    lines += _section("In progress", brief["in_progress"], "list --status in_progress")
    lines += _answers(brief["answers"])
    lines += _section("Waiting for your verdict", brief["to_review"], "list --status review")
    lines += _section("Paused", brief["paused"], "list --status paused")
    lines += _section("Ready", brief["ready"], "ready")
    if len(lines) == 1:
        lines.append("Nothing is in progress, paused or ready.")
    if brief["blocked"]["total"]:
        lines += ["", f"Blocked, not shown: {_count(brief['blocked'])} (`task-db list --blocked`)."]
    if elsewhere := brief["in_progress_elsewhere"]:
        lines += [
            "",
            f"In progress in other repositories, not shown: {elsewhere} (`task-db brief --all-repos`).",
        ]
    return "\n".join(lines)


def _section(title: str, section: BriefSection, command: str) -> list[str]:
    if not section["items"]:
        return []
    lines = ["", f"{title} ({_count(section)}):"]
    for item in section["items"]:
        lines.append(f"- {item['id'][:8]} {one_line(_describe(item))}")
        lines += [f"    note: {one_line(note)}" for note in item.get("notes", [])]
    if section["total"] > len(section["items"]):
        lines.append(f"  {_count(section, shown=len(section['items']))} more not shown (`task-db {command}`).")
    return lines


def _answers(answers: BriefAnswers) -> list[str]:
    lines = [
        f"- {item['id'][:8]} {one_line(item['question'] or '[question withheld]')} → {one_line(item['answer'])}"
        for item in answers["items"]
    ]
    return ["", f"The owner's latest answers ({len(lines)} of {_count(answers)}):", *lines] if lines else []


def _describe(item: BriefItem) -> str:
    if item["untrusted"]:
        return "[untrusted inbox task; text withheld]"
    facts = (
        PRIORITY_NAMES[item["priority"]] if item["priority"] > 1 else None,
        "blocked" if item["blocked"] else None,
        "stale" if item["stale"] else None,
        "suspended" if item["suspended"] else None,
        "order" if item["order"] else "typed" if item["typed"] else None,
        f"claimed{_by_whom(item)}, attempt {item['attempt']}" if "attempt" in item else None,
        item["due"] and f"due {local_time(item['due'])[:10]}",
        item.get("story") and f"story: {item['story']}",
    )
    return f"{item['content']} ({', '.join(filter(None, facts))})" if any(facts) else item["content"]


def _by_whom(item: BriefItem) -> str:
    if not (session := item.get("session")):
        return ""
    if item["yours"]:
        return " by this session"
    return f" by {'session' if item['yours'] is None else 'another session,'} {short_session(session)}"


def _count(section: BriefSection | BriefAnswers, shown: int = 0) -> str:
    return f"{section['total'] - shown:,}{'+' if section['total_capped'] else ''}"
