"""The console's pages."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from taskdb.client import Client
from taskdb.errors import Forbidden, TaskDBError
from taskdb.receipts import canonical, verify_receipt
from taskdb.types import Page, Task, TaskDetail
from taskdb.web import api_files, feed
from taskdb.web.console.overview import Overview
from taskdb.web.rendering import page
from taskdb.web.site import client_of
from taskdb.wording.proof import diff_lines

router = APIRouter()
router.get("/feed")(feed.stream)
router.get("/tasks/{id}/artifacts/{cid}")(api_files.download_artifact)

_FILTERS = ("project", "repo", "assignee", "created_by", "team", "type")
_MOST_CARDS = 12
_MOST_OUTPUT = 60_000
_MOST_DIFF_LINES = 3000


@router.get("/")
def board(request: Request) -> Response:
    client, filters = client_of(request), _filters(request)
    me, overview = request.state.agent["name"], _overview(request)
    return page(
        request,
        "board",
        columns=client.board(recent=True, limit=_MOST_CARDS, **filters)["columns"],
        stories=client.list(kind="story", status="open", limit=_MOST_CARDS, **filters),
        throughput=overview.throughput(me, client),
        findings=overview.last_findings() if me == "owner" else None,
        filters=request.query_params,
        **_needs(client, me),
    )


@router.get("/agents")
def agents(request: Request) -> Response:
    found = client_of(request).list(status="open", limit=500, **_filters(request))
    lanes: dict[str, dict[str, list[Task]]] = defaultdict(lambda: defaultdict(list))
    for task in found["items"]:
        if task["kind"] != "story":
            shared = "the fleet" if task["scope"] == "fleet" else task["team"] and f"team {task['team']}"
            named = task["holder"] or task["assignee"] or ", ".join(task["allowed_profiles"])
            lanes[named or shared or task["created_by"]][task["column"]].append(task)
    return page(request, "agents", lanes=lanes, found=found, filters=request.query_params)


@router.get("/tasks")
def tasks(request: Request, q: str = "", status: str = "", after: str | None = None) -> Response:
    client = client_of(request)
    if q.strip():
        found: Page[Task] = client.search(q, after=after)
    else:
        wanted = status.split(",") if status and status != "archived" else None
        found = client.list(status=wanted, archived=status == "archived", after=after, **_filters(request))
    following = found["next"] and request.url.include_query_params(after=found["next"]).query
    return page(request, "tasks", found=found, query=q, following=following, filters=request.query_params)


@router.get("/tasks/{task_id}")
def task(request: Request, task_id: str, all: bool = False) -> Response:
    client = client_of(request)
    shown = client.show(task_id, all=all)
    latest = shown["attempt"] or 0
    return page(
        request,
        "task",
        task=shown,
        order=shown["terms"] and client.order(shown["id"]),
        attempts=client.attempts(shown["id"], after=str(max(latest - 5, 0)))["items"] if latest else [],
        output=_latest_output(client, shown) if latest else [],
        artifacts=client.artifacts(shown["id"], limit=200)["items"],
        diff=_diff(client, shown),
        aftermath=_aftermath(request),
        **_receipt(client, shown),
    )


@router.get("/tasks/{task_id}/receipt")
def receipt(request: Request, task_id: str) -> Response:
    return api_files.download(canonical(_chain(client_of(request), task_id)), f"receipt-{task_id[:8]}.json")


@router.get("/runs")
def runs(request: Request) -> Response:
    return page(request, "runs", found=client_of(request).runs(limit=30))


@router.get("/health")
def health(request: Request) -> Response:
    if client_of(request).whoami()["profile"] != "owner":
        raise Forbidden("only the owner sees the doctor's findings here", "Run `task-db doctor` instead.")
    return page(request, "health", findings=_overview(request).findings_now())


def _aftermath(request: Request) -> str:
    """What a cancel did to other tasks, from the counts that it redirected with."""
    labels = {"also": "Also cancelled", "unblocked": "No longer blocked", "stuck": "Stuck behind a cancelled task"}
    counts = {label: request.query_params.get(name, "")[:10] for name, label in labels.items()}
    return " ".join(f"{label}: {int(count):,}." for label, count in counts.items() if count.isdecimal())


def _overview(request: Request) -> Overview:
    overview: Overview = request.app.state.overview
    return overview


def _filters(request: Request) -> dict[str, Any]:
    given = {name: value.strip() for name, value in request.query_params.items() if value.strip()}
    return {name: given[name] for name in _FILTERS if name in given} | (
        {"tags": [given["tag"]]} if "tag" in given else {}
    )


def _needs(client: Client, me: str) -> dict[str, Any]:
    to_judge = client.call("order_review_list", {"limit": _MOST_CARDS})
    questions = client.questions()["items"] if me == "owner" else []
    return {
        "questions": questions[:_MOST_CARDS],
        "reviews": [client.show(task["id"]) for task in to_judge["items"]],
        "waiting": len(questions) + to_judge["total"],
    }


def _latest_output(client: Client, task: TaskDetail) -> list[tuple[str, str]]:
    """The kinds and texts of the last messages, as many as fit."""
    room, output = _MOST_OUTPUT, []
    for message in reversed(client.messages(task["id"], last=True, limit=200)["items"]):
        text = message["payload"].get("text")
        text = text if isinstance(text, str) else json.dumps(message["payload"], ensure_ascii=False)
        output.append((message["kind"], text[-room:]))
        if (room := room - len(text)) <= 0:
            break
    return output[::-1]


def _diff(client: Client, task: TaskDetail) -> dict[str, Any] | None:
    if not (task["landing"] and task["landing"]["has_diff"]):
        return None
    found = client.diff(task["id"])
    lines = list(diff_lines(found["diff"]))
    return {"lines": lines[:_MOST_DIFF_LINES], "left_out": len(lines) > _MOST_DIFF_LINES, "is_cut": found["is_cut"]}


def _chain(client: Client, task_id: str) -> dict[str, Any]:
    with suppress(Forbidden):
        return client.receipt(task_id, chain=True)
    return client.receipt(task_id)


def _receipt(client: Client, task: TaskDetail) -> dict[str, Any]:
    if not (task["terms"] and task["status"] == "completed"):
        return {"chain": None, "chain_problem": None}
    try:
        document = _chain(client, task["id"])
        keys = [key["public_key"] for key in client.call("receipt_key_list")["items"]]
        return {"chain": verify_receipt(document, keys), "chain_problem": None}
    except TaskDBError as error:
        return {"chain": None, "chain_problem": f"{error.message}. {error.hint}"}
