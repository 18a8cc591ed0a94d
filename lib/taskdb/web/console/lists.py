"""The pages that list tasks and runs."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from taskdb.types import Page, Task
from taskdb.web.console.overview import overview_of
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()

_FILTERS = ("project", "repo", "assignee", "created_by", "team", "type")
_MOST_CARDS = 12


@router.get("/board")
def board(request: Request) -> Response:
    client, filters = client_of(request), _filters(request)
    me, overview = request.state.agent["name"], overview_of(request)
    return page(
        request,
        "board",
        columns=client.board(recent=True, limit=_MOST_CARDS, **filters)["columns"],
        stories=client.list(kind="story", status="open", limit=_MOST_CARDS, **filters),
        throughput=overview.throughput(me, client),
        findings=overview.last_findings() if me == "owner" else None,
        filters=request.query_params,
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


@router.get("/runs")
def runs(request: Request) -> Response:
    return page(request, "runs", found=client_of(request).runs(limit=30))


def _filters(request: Request) -> dict[str, Any]:
    given = {name: value.strip() for name, value in request.query_params.items() if value.strip()}
    return {name: given[name] for name in _FILTERS if name in given} | (
        {"tags": [given["tag"]]} if "tag" in given else {}
    )
