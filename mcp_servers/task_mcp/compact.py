"""Results that cost an agent little context: no empty fields, and a bound on every text and list."""

import json
from collections.abc import Mapping
from typing import Any

from task_mcp.tool import Result
from taskdb.fields import FIELDS
from taskdb.owner_types import Digest
from taskdb.types import Attempt, ChangeVerdict, Event, Fact, Page, Ready, Reference, Task, TaskDetail, Written
from taskdb.wording.facts import judgment_words, link_words
from taskdb.wording.matches import match_words
from taskdb.wording.outcomes import outcome_of
from taskdb.wording.proof import proof_text
from taskdb.wording.related import total_of
from taskdb.wording.retention import removed_text
from taskdb.wording.stories import attention_advice, rank, story_news
from taskdb.wording.terms_text import conditions, criteria_lines, review_line
from taskdb.wording.usage import usage_text

MOST_ITEMS = 50
# In UTF-8 bytes, which follow tokens more closely than characters do.
TITLE_BYTES, NOTE_BYTES, TEXT_BYTES, PROMPT_BYTES = 160, 1200, 6000, 16_000
_IN_A_ROW = ("id", "status", "priority", "type", "kind", "parent_id", "slices", "project", "repo", "assignee", "due")
_FLAGS = ("attention", "blocked", "held", "deferred_until", "suspended", "stale", "untrusted", "checked")
_LONG_TEXTS = ("content", "words", "text", "reason")
RELATED = ("children", "depends_on", "blocks", "links")
_IN_DETAIL = (
    *(field.key for field in FIELDS if field.label),
    "next_turn",
    "holder",
    "holder_session",
    "created_by",
    "created_at",
    "archived_at",
)


def clipped(text: str, size: int) -> str:
    start = text[:size].encode()[:size].decode(errors="ignore")
    return text if start == text else start + "…"


def row(task: Task) -> Result:
    marks: Result = {"scope": task["scope"] != "personal" and task["scope"], "archived": bool(task["archived_at"])}
    marks["effective_priority"] = rank(task) != task["priority"] and rank(task)
    if terms := task["terms"]:
        marks["order"] = ", ".join([*conditions(terms), f"criteria: {len(terms['criteria'])}"])
    return {"content": clipped(task["content"], TITLE_BYTES)} | present({**task, **marks}, *_IN_A_ROW, *_FLAGS, *marks)


def written(task: Written) -> Result:
    story = task.get("story")
    more = {
        "unblocked": task["unblocked"][:20],
        "unblocked_total": len(task["unblocked"]) > 20 and len(task["unblocked"]),
        "review": _review(task),
        "story": story and story_news(story),
        "also_cancelled": _titles(task.get("also_cancelled", [])),
        "stuck": _titles(task.get("stuck", [])),
    }
    totals = ("also_cancelled_total", "stuck_total")
    return row(task) | present(
        {**task, **more}, "existed", "proposed", "every", "next_turn", "warnings", *more, *totals
    )


def _titles(others: list[Reference]) -> list[Result]:
    short = [{**other, "content": clipped(other["content"] or "", 80)} for other in others]
    return [present(other, "id", "content", "untrusted") for other in short]


def ready(tasks: Ready) -> Result:
    stories = [row(story) for story in tasks.get("stories", [])]
    return page(tasks) | present({**tasks, "stories": stories}, "stories", "stories_total")


def _review(task: Task) -> str | None:
    review = task.get("review")
    return clipped(review_line(review), NOTE_BYTES) if review else None


def page(tasks: Page[Task]) -> Result:
    return {"items": [row(task) | present(task, "holder_session") for task in tasks["items"]], **paging(tasks)}


def matches(tasks: Page[Task]) -> Result:
    found = page(tasks)
    for item, task in zip(found["items"], tasks["items"], strict=True):
        if where := match_words(task):
            item["match"] = clipped(where, 120)
    return found


def paging(result: Page[Any]) -> Result:
    return {"total": result["total"], "next": result["next"], **present(result, "total_capped")}


def event(item: Event) -> Result:
    changes = {
        field: clipped(f"was {change['old']}", 80) for field, change in list((item["changes"] or {}).items())[:4]
    }
    shown = {**item, "changes": changes, "reason": clipped(item["reason"] or "", TITLE_BYTES)}
    return present(shown, "task_id", "kind", "actor", "to_status", "changes", "reason", "created_at")


def part(key: str, text: str | None, offset: int = 0, size: int = TEXT_BYTES) -> Result:
    """As much of a text as fits, and where to read on."""
    rest = (text or "")[offset:]
    shown = rest if clipped(rest, size) == rest else clipped(rest, size)[:-1]
    return present({key: shown, "next_offset": shown != rest and offset + len(shown)}, key, "next_offset")


def document(key: str, value: object, offset: int) -> Result:
    """A JSON value whole, or if it is large, its text in parts."""
    text = json.dumps(value, ensure_ascii=False)
    if not offset and len(text.encode()) <= PROMPT_BYTES:
        return {key: value}
    return part(f"{key}_text", text, offset, PROMPT_BYTES)


def attempt(item: Attempt, size: int = TITLE_BYTES) -> Result:
    texts = {"summary": clipped(item["summary"] or "", size), "reason": clipped(item["reason"] or "", size)}
    shown = {**item, **texts, "status": outcome_of(item)}
    return present(shown, "attempt", "status", "accepted", "profile", "progress", "error_code", *texts)


def _named(others: list[Any]) -> list[Result]:
    short = [{**other, "content": clipped(other["content"] or "", 80)} for other in others]
    return [present(other, "id", "content", "status", "untrusted", "link", "judgment") for other in short]


def _related(task: Mapping[str, Any], key: str) -> list[Any]:
    others: list[Any] = task.get(key, [])
    return [{**link, "link": link_words(link)} for link in others] if key == "links" else others


def related_page(task: TaskDetail, key: str, offset: int) -> Result:
    others, end = _related(task, key), offset + MOST_ITEMS
    more = {"next_offset": end} if others[end:] else {}
    return {key: _named(others[offset:end]), "total": len(others)} | more


def detail(task: TaskDetail) -> Result:
    def named(others: list[Any]) -> list[Result]:
        return _named(others[:20]) + ([{"not_shown": len(others) - 20}] if others[20:] else [])

    def listed(key: str) -> list[Result]:
        others = _related(task, key)
        if not others[20:]:
            return _named(others)
        more = {"not_shown": max(total_of(task, key), len(others)) - 20, "or_more": task.get(f"{key}_capped")}
        return [*_named(others[:20]), present(more, *more) | {"read_with": f"task_show related={key}"}]

    latest = task["notes"][-5:]
    notes = [
        {"note": number, "author": note["author"], "at": note["created_at"][:16]}
        | part("text", note["text"], 0, NOTE_BYTES)
        for number, note in enumerate(latest, task["notes_total"] - len(latest) + 1)
    ]
    related = {
        "story": task["parent"] and named([task["parent"]])[0],
        "acceptance": [clipped(item, 400) for item in task.get("acceptance", ())],
        "next_step": attention_advice(task),
        "would_cancel_total": task.get("would_cancel_total"),
        **{key: listed(key) for key in RELATED},
        "turns": task.get("turns", [])[:5],
        "judgments": named(
            [{**one, "judgment": clipped(judgment_words(one), 400)} for one in task.get("judgments", ())]
        ),
        "earlier_judgments": task.get("judgments_total", 0) - len(task.get("judgments", ())),
        "criteria": task["terms"] and [clipped(line, 400) for line in criteria_lines(task["terms"]["criteria"])],
        "review": _review(task),
        "blocked_by": [clipped(reason, TITLE_BYTES) for reason in task["blocked_by"][:5]],
        "latest_attempt": task["latest_attempt"] and attempt(task["latest_attempt"], NOTE_BYTES),
        "proof": proof_text(task),
        "evidence": [
            {"attempt": run["attempt"], "command": clipped(run["command"], 160), "exit_code": run["exit_code"]}
            for run in task.get("evidence", [])[-5:]
        ],
        "judge": (landing := task.get("landing")) and landing["judgment"] and _judgment(landing["judgment"]),
        "removed": removed_text(task),
        "cost": usage_text(task.get("usage")),
        "notes": notes,
        "earlier_notes": task["notes_total"] - len(notes),
    }
    return (
        row(task)
        | {"content": clipped(task["content"], TEXT_BYTES)}
        | present(task, *_IN_DETAIL)
        | part("description", task["description"])
        | present(related, *related)
    )


def _judgment(judgment: ChangeVerdict) -> Result:
    return {"verdict": judgment["verdict"], "words": clipped(judgment["words"] or "", NOTE_BYTES)}


def digest(whole: Digest) -> Result:
    def entry(item: Mapping[str, Any]) -> Result:
        short = {key: clipped(value, 300) if key in _LONG_TEXTS and value else value for key, value in item.items()}
        short["options"] = [clipped(option, 80) for option in item.get("options", ())]
        return present(short, *(key for key in short if key not in ("usage", "slots")))

    lists = {key: list(map(entry, value)) for key, value in whole.items() if isinstance(value, list)}
    # An agent learns that a fact is held, but not what it says.
    lists["held_facts"] = [present(item, "id", "author", "task_id", "command") for item in whole["held_facts"]]
    return {**whole, **lists}


def fact(whole: Fact) -> Result:
    return {"id": whole["id"][:8]} | present(whole, "text", "author", "repo", "held")


def present(source: Mapping[str, Any], *keys: str) -> Result:
    return {key: source[key] for key in keys if source.get(key)}
