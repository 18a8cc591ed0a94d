"""Adding a task so that a worker takes it, and editing one without undoing what somebody else changed."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from taskdb.client import Client
from taskdb.errors import Invalid, TaskDBError, Unavailable
from taskdb.types import Task
from taskdb.web.console.forms import Form
from taskdb.web.console.once import idempotency_key
from taskdb.web.console.outcomes import Line, go_to
from taskdb.web.console.task_form import LABELS, field_of, texts_of, typed_in, values_of
from taskdb.web.console.times import zone_of
from taskdb.web.errors import json_response
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()

_WORKER_WORDS = {
    "running": "A worker of {agent} is running{place}.",
    "parked": "The worker of {agent}{place} is parked. The digest says why.",
}
_NO_WORKER = "No worker of {agent} is running{place}. The task waits until one starts, or {agent} takes it."
_NO_AGENT = "Unless it is shared, no agent's worker takes a task that has no agent."


@router.get("/new")
def new_task(request: Request, story: str | None = None) -> Response:
    client = client_of(request)
    parent = client.show(story) if story else None
    given = {key: texts_of(parent, zone_of(request))[key] for key in ("repo", "assignee")} if parent else {}
    found = _defaults(client, given)
    texts = dict.fromkeys(LABELS, "") | {key: found[key] or "" for key in ("repo", "assignee")}
    return _form(request, texts, story=parent)


@router.get("/new/taker")
def taker(request: Request, repo: str = "", assignee: str = "", suggest: bool = False) -> Response:
    """Who would take the task, as its choices change. With `suggest`, the agent follows the repository."""
    client = client_of(request)
    if suggest:
        assignee = _defaults(client, {"repo": repo})["assignee"] or ""
    return json_response({"assignee": assignee, "words": _taker_words(client, {"repo": repo, "assignee": assignee})})


@router.post("/new")
def add_task(request: Request, form: Form) -> Response:
    client, typed = client_of(request), typed_in(form)
    parent = client.show(form["story"]) if "story" in form else None
    try:
        values = values_of({key: text for key, text in typed.items() if text}, zone_of(request))
        key = idempotency_key(request, form)
        # Sent again, "in 2 hours" is another time but the same request.
        values["as_typed"] = {field: typed[field] for field in ("due", "not_before") if field in values}
        task = client.add(**values, parent_id=parent["id"] if parent else None, idempotency_key=key)
    except TaskDBError as problem:
        return _form(request, typed, story=parent, problem=problem)
    words = " ".join(["Added.", *task["warnings"], _fate(client, task, typed)])
    if "another" in form:
        address = f"/new?story={parent['id']}" if parent else "/new"
        return go_to(request, address, [Line(words, task["content"][:200], task["id"])])
    return go_to(request, f"/tasks/{task['id']}", [Line(words)])


@router.get("/tasks/{task_id}/edit")
def edit_task(request: Request, task_id: str) -> Response:
    task = client_of(request).show(task_id)
    texts = texts_of(task, zone_of(request))
    return _form(request, texts, task=task, was=texts)


@router.post("/tasks/{task_id}/edit")
def save_task(request: Request, task_id: str, form: Form) -> Response:
    client, typed, was, zone = client_of(request), typed_in(form), _was(form), zone_of(request)
    task: Mapping[str, Any] = client.show(task_id)
    now = texts_of(task, zone)
    mine = {key: text for key, text in typed.items() if text not in (was[key], now[key])}
    theirs = {key: text for key, text in now.items() if text not in (was[key], typed[key])}
    # The form that comes back is about the task as it is now, so saving it again is a choice to replace theirs.
    if clashes := {key: theirs[key] for key in mine if key in theirs}:
        return _form(request, now | mine, task=task, was=now, clashes=clashes)
    try:
        args = {"id": task["id"], "changes": values_of(mine, zone), "was": {key: task[key] for key in mine}}
        saved = client.call("task_edit", args, announce=True)
    except TaskDBError as problem:
        return _form(request, now | mine, task=task, was=now, problem=problem)
    words = [f"Saved: {_listed(mine)}."] if saved["changed"] else []
    words += [f"Somebody else changed these meanwhile, and they stay: {_listed(theirs)}."] if theirs else []
    if saved["changed"] and saved["holder"]:
        words.append(f"{saved['holder']} began with the earlier text. Stop and retry it to begin again with this.")
    return go_to(request, f"/tasks/{task['id']}", [Line(" ".join(words + saved["warnings"]))])


def _form(
    request: Request,
    texts: Mapping[str, str],
    *,
    problem: TaskDBError | None = None,
    clashes: Mapping[str, str] | None = None,
    **more: object,
) -> Response:
    client = client_of(request)
    status = 409 if clashes else 503 if isinstance(problem, Unavailable) else 400 if problem else 200
    shown = {"task": None, "story": None, "was": None, "clashes": clashes or {}, "labels": LABELS, **more}
    shown |= {"problem": problem, "wrong": problem and field_of(problem), "taker": _taker_words(client, texts)}
    return page(request, "task_form", status, texts=texts, choices=_defaults(client, {}), **shown)


def _defaults(client: Client, given: Mapping[str, str]) -> dict[str, Any]:
    """Suggestions are no reason to lose what was typed, so a bad name or an absent store gives none."""
    try:
        return dict(client.call("task_defaults", {key: given.get(key) or None for key in ("repo", "assignee")}))
    except TaskDBError:
        return {"repo": None, "assignee": None, "worker": None, "repos": [], "assignees": []}


def _taker_words(client: Client, texts: Mapping[str, str]) -> str:
    if not texts["assignee"]:
        return _NO_AGENT
    found = _defaults(client, texts)
    place = f" in {found['repo']}" if found["repo"] else ""
    return _WORKER_WORDS.get(found["worker"], _NO_WORKER).format(agent=texts["assignee"], place=place)


def _fate(client: Client, task: Task, typed: Mapping[str, str]) -> str:
    if task["scope"] != "personal" and not task["assignee"]:
        return f"Any agent of {'the team ' + task['team'] if task['team'] else 'the fleet'} may take it."
    return _taker_words(client, typed)


def _was(form: Mapping[str, str]) -> dict[str, str]:
    """The fields as the form was first served with them."""
    try:
        served = json.loads(form["was"])
        return {key: served[key] for key in LABELS}
    except (KeyError, TypeError, ValueError):
        raise Invalid("the form doesn't say what the task was before", "Open it again.") from None


def _listed(fields: Mapping[str, str]) -> str:
    return ", ".join(LABELS[key].lower() for key in fields)
