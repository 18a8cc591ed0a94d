"""Retrying, cancelling, ranking or deferring the selected tasks, one by one, so that a refusal stops no other."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import parse_qs
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Request, Response

from taskdb.brief import PRIORITY_NAMES
from taskdb.client import Client
from taskdb.errors import Invalid, NotFound, TaskDBError, TooLarge, Unavailable
from taskdb.types import TaskDetail, Written
from taskdb.web.console.forms import Form
from taskdb.web.console.outcomes import Line, go_back, story_news, way_back
from taskdb.web.console.times import read_moment, time_in, zone_of
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()

# Makes the change, and says what it did.
Action = Callable[[Client, TaskDetail], str]

_MOST_TASKS = 500
# The field that holds each action's value. A form with a single action may call it `value`.
_VALUE_FIELDS = {"retry": "note", "cancel": "reason", "priority": "priority", "defer": "not_before"}
_CONSEQUENCES = {"also_cancelled_total": "Also cancelled", "stuck_total": "Stuck behind a cancelled task"}


async def _selected(request: Request) -> list[str]:
    return list(dict.fromkeys(parse_qs((await request.body()).decode(errors="replace")).get("id", [])))


@router.post("/tasks/bulk")
def change_selected(request: Request, form: Form, ids: Annotated[list[str], Depends(_selected)]) -> Response:
    """With `ask`, a cancel, or a retry that stops an agent, first shows what it would take."""
    client, name = client_of(request), form.get("action", "")
    if name not in _VALUE_FIELDS:
        raise Invalid("no action was chosen", "Press one of the buttons.")
    if len(ids) > _MOST_TASKS:
        raise TooLarge(f"{len(ids):,} tasks are selected; the limit is {_MOST_TASKS}", "Select fewer.")
    if not ids:
        return go_back(request, form, [Line("No task was selected.", is_refusal=True)])
    tasks = _find(client, ids)
    # A retry or a cancel is for each task as its page showed it, where the form says how that was.
    # A story's revision counts its open slices, so it can't outlast the change of a selected one.
    changed_first = {task["parent_id"] for task in tasks.values()}
    revisions = {id: form.get(f"revision-{id}") for id in tasks if id not in changed_first}
    value = (form.get(_VALUE_FIELDS[name]) or form.get("value", "")).strip()

    def ask(status: int, problem: TaskDBError | None = None) -> Response:
        shown = {"tasks": tasks.values(), "back": way_back(form), "field": _VALUE_FIELDS[name]}
        return page(request, "bulk", status, action=name, value=value, problem=problem, **shown)

    try:
        action = _action(name, value, zone_of(request), revisions)
    except (Invalid, TooLarge) as problem:
        return ask(400, problem)
    if "ask" in form and (name == "cancel" or (name == "retry" and any(task["holder"] for task in tasks.values()))):
        return ask(200)
    # Slices go first, or their story's change would leave nothing to say of them.
    stories_last = sorted(tasks, key=lambda id: tasks[id]["kind"] == "story")
    lines = {id: _apply(action, client, tasks[id]) for id in stories_last}
    return go_back(request, form, [lines.get(id, Line("No such task.", id[:8], is_refusal=True)) for id in ids])


def _find(client: Client, ids: list[str]) -> dict[str, TaskDetail]:
    tasks = {}
    for id in ids:
        with suppress(NotFound, Invalid):
            tasks[id] = client.call("task_show", {"id": id, "limit": 1})
    return tasks


def _apply(action: Action, client: Client, task: TaskDetail) -> Line:
    try:
        return Line(action(client, task), task["content"][:200], task["id"])
    except TaskDBError as error:
        verdict = "It may not have changed" if isinstance(error, Unavailable) else "Not changed"
        return Line(f"{verdict}: {error.message}. {error.hint}", task["content"][:200], task["id"], is_refusal=True)


def _action(name: str, value: str, zone: ZoneInfo, revisions: Mapping[str, str | None]) -> Action:
    if len(value) > 4000:
        raise TooLarge(f"it has {len(value):,} characters; the limit is 4,000", "Shorten it.")
    if name == "retry":
        return lambda client, task: _said(
            client.retry(task["id"], value or None, revision=revisions.get(task["id"])), _retry_words(task)
        )
    if name == "cancel":
        return lambda client, task: _said(
            client.cancel(task["id"], value or None, revision=revisions.get(task["id"])), "Cancelled."
        )
    if name == "priority":
        if not value:
            raise Invalid("none was chosen", "Choose one from the list.")
        return lambda client, task: _ranked(client.update(task["id"], priority=value))
    if value.lower() in ("now", "none"):
        return lambda client, task: _said(client.update(task["id"], not_before=None), "No longer deferred.")
    if not value:
        raise Invalid("it is empty", 'Write a time such as tomorrow, or "now" to end a deferral.')
    until = read_moment(value, zone)
    if until <= datetime.now(UTC):
        raise Invalid(
            f"{time_in(until.isoformat(), zone)} has passed", 'Write a later time, or "now" to end a deferral.'
        )
    words = f"Deferred until {time_in(until.isoformat(), zone)}."
    return lambda client, task: _deferred(client.update(task["id"], not_before=until), words)


def _retry_words(task: TaskDetail) -> str:
    return "Let go." if task["held"] else "Stopped, to begin again." if task["holder"] else "Queued for another try."


def _ranked(task: Written) -> str:
    return _said(task, f"Its priority is now {PRIORITY_NAMES[task['priority']] or 'none'}.")


def _deferred(task: Written, words: str) -> str:
    return _said(task, f"{words} The run that is under way goes on." if task["holder"] else words)


def _said(task: Written, words: str) -> str:
    result: Mapping[str, object] = task
    counts = {label: result.get(key) for key, label in _CONSEQUENCES.items()}
    counts["No longer blocked"] = len(task["unblocked"])
    effects = [f"{label}: {count:,}." for label, count in counts.items() if count]
    return " ".join([words] * task["changed"] + effects + story_news(task) + task["warnings"])
