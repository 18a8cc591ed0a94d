"""The parts of the brief, the most useful first. Each says how much it left out, and which command has the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line
from taskdb.brief.in_hand import in_hand_lines
from taskdb.brief.troubles import trouble_headline, trouble_text
from taskdb.brief.words import task_line

if TYPE_CHECKING:
    from taskdb.brief.allowance import Allowance
    from taskdb.types import Brief, BriefAnswers, BriefSection


def brief_lines(brief: Brief, allowance: Allowance) -> Iterator[str]:
    place = f" in the repository {brief['repo']}" if brief["repo"] else ""
    yield f"Tasks of {brief['profile']} (you){place}, from task-db."
    has_paused_story = any(story.get("paused") for story in brief["stories_aside"]["items"])
    if not (has_paused_story or brief["in_progress"]["total"] or brief["paused"]["total"] or brief["ready"]["total"]):
        yield "Nothing is in progress, paused or ready."
    # The gravest in full and the rest in a line, since the brief has to stay short.
    for place_in_list, trouble in enumerate(brief["notify_troubles"]):
        yield f"{trouble_headline(trouble)} `task-db doctor` says why." if place_in_list else trouble_text(trouble)
    if (in_hand := brief["in_hand"]) and in_hand["status"] != "in_progress":
        yield from ("", "Last worked on, and unfinished:", *in_hand_lines(in_hand, brief["profile"], allowance))
    lists = _Lists(brief, allowance)
    yield from lists.section("In progress", "in_progress", brief["in_progress"], "list --status in_progress")
    yield from _facts(brief, allowance["facts"])
    yield from _answers(brief, allowance["answers"])
    yield from lists.section("Waiting for your verdict", "to_review", brief["to_review"], "list --status review")
    yield from lists.section("Failed this week", "failed", brief["failed"], "digest")
    yield from lists.section("Overdue", "overdue", brief["overdue"], "list --status open --due-before today")
    yield from lists.section("Paused", "paused", brief["paused"], "list --status paused")
    yield from lists.section("Ready", "ready", brief["ready"], "ready")
    yield from lists.section("Stories with no open slice", "stories", brief["stories"], "list --kind story")
    yield from lists.section("Stories put aside", "stories_aside", brief["stories_aside"], "list --kind story")
    yield from lists.section("For later", "deferred", brief["deferred"], "list --blocked")
    yield from lists.section("Finished this week", "finished", brief["finished"], "digest --since 7d")
    if hidden := list(_hidden(brief)):
        yield from ("", *hidden)


class _Lists:
    def __init__(self, brief: Brief, allowance: Allowance) -> None:
        self._brief = brief
        self._allowance = allowance

    def section(self, title: str, key: str, section: BriefSection, command: str) -> Iterator[str]:
        if not section["total"]:
            return
        if not (items := section["items"][: self._allowance[key]]):
            yield from ("", f"{title}, not shown: {_count(section)} (`task-db {command}`).")
            return
        yield from ("", f"{title} ({_count(section)}):")
        in_hand, note_count = self._brief["in_hand"], self._allowance["other_notes"]
        for item in items:
            if not in_hand or item["id"] != in_hand["id"]:
                yield f"- {task_line(item)}"
                yield from (f"    note: {one_line(note)}" for note in item.get("notes", [])[::-1][:note_count][::-1])
            elif key == "in_progress":
                yield from in_hand_lines(in_hand, self._brief["profile"], self._allowance)
            else:
                yield f"- {item['id'][:8]}, the task above"
        if section["total"] > len(items):
            yield f"  {_count(section, shown=len(items))} more not shown (`task-db {command}`)."


def _facts(brief: Brief, room: int) -> Iterator[str]:
    if not (total := brief["facts"]["total"]):
        return
    shown = []
    for fact in brief["facts"]["items"]:
        if (room := room - len(line := one_line(f"- {fact['author']}: {fact['text']}"))) < 0:
            break
        shown.append(line)
    yield from ("", f"Remembered about this repository ({total:,}):", *shown)
    if total > len(shown):
        yield f"  {total - len(shown):,} more not shown (`task-db remember --list`)."


def _answers(brief: Brief, most: int) -> Iterator[str]:
    """Without those about the task in hand, which are told with it."""
    answers, in_hand = brief["answers"], brief["in_hand"]
    others = [item for item in answers["items"] if not in_hand or item["id"] != in_hand["id"]]
    if others:
        yield from ("", f"The owner's latest answers ({len(others[:most])} of {_count(answers)}):")
    for item in others[:most]:
        yield one_line(f"- {item['id'][:8]} {item['question'] or '[question withheld]'} → {item['answer']}")


def _hidden(brief: Brief) -> Iterator[str]:
    if brief["blocked"]["total"] > (deferred := brief["deferred"]["total"]):
        yield f"Blocked, not shown: {_count(brief['blocked'], shown=deferred)} (`task-db list --blocked`)."
    if elsewhere := brief["in_progress_elsewhere"]:
        yield f"In progress in other repositories, not shown: {elsewhere} (`task-db brief --all-repos`)."
    if namesakes := brief["namesake_tasks"]:
        name, command = brief["repo"], f"`task-db list --repo {brief['repo']}`"
        yield f"Of another repository that is also called {name}, not shown: {namesakes:,} ({command})."


def _count(section: BriefSection | BriefAnswers, shown: int = 0) -> str:
    return f"{section['total'] - shown:,}{'+' if section['total_capped'] else ''}"
