"""The pages that list tasks: the board, the list with its search, and the agents."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from taskdb.client import Client
from taskdb.errors import Conflict, Invalid, NotFound
from taskdb.types import Page, Task
from taskdb.web.console.figures import figures_of
from taskdb.web.console.filters import Filters, filtered_page
from taskdb.web.console.overview import overview_of
from taskdb.web.site import client_of
from taskdb.wording.matches import PLACES
from taskdb.wording.repos import repo_label
from taskdb.wording.workers import trouble_of, worker_name

router = APIRouter()

_CARDS = 20
_MOST_CARDS = 500
_STORIES = 12
_ENDED = {"completed", "failed", "cancelled", "expired", "archived"}


@router.get("/board")
def board(request: Request, cards: Annotated[int, Query(ge=1, le=_MOST_CARDS)] = _CARDS) -> Response:
    client = client_of(request)

    def values(filters: Filters) -> dict[str, Any]:
        stories: dict[str, Any] = filters.of_tasks | {"kind": "story"}
        return {
            "columns": client.board(recent=True, limit=cards, blocked=filters.blocked, **filters.of_tasks)["columns"],
            "more_cards": min(cards + 2 * _CARDS, _MOST_CARDS) if cards < _MOST_CARDS else None,
            "stories": client.list(status="open", limit=_STORIES, **stories),
            "throughput": figures_of(request).throughput(request, filters.of_tasks),
            "findings": overview_of(request).last_findings() if request.state.agent["name"] == "owner" else None,
        }

    return filtered_page(request, "board", values)


@router.get("/tasks")
def tasks(request: Request, q: str = "", status: str = "", sort: str = "", after: str | None = None) -> Response:
    client, query = client_of(request), q.strip()
    named = set(status.split(",")) - {""}

    def values(filters: Filters) -> dict[str, Any]:
        wanted: dict[str, Any] = filters.of_tasks | {"blocked": filters.blocked, "after": after}
        wanted |= {"status": sorted(named - {"archived"}), "archived": "archived" in named}
        is_newest_first = sort == "newest" or (bool(named) and named <= _ENDED)
        found: Page[Task] = client.search(query, **wanted) if query else client.list(recent=is_newest_first, **wanted)
        return {"found": found, "query": query, "is_later_page": bool(after), "places": PLACES}

    return filtered_page(request, "tasks", values)


@router.get("/agents")
def agents(request: Request) -> Response:
    client = client_of(request)

    def values(filters: Filters) -> dict[str, Any]:
        workers = [
            {**worker, "name": worker_name(worker), "trouble": trouble_of(worker)}
            | {"slots": [{**slot, "title": _title(client, slot["task_id"])} for slot in worker["slots"]]}
            for worker in client.workers(all=True)["items"]
            if _works_in(repo_label(worker), filters.given.get("repo"))
        ]
        lanes = client.workload(blocked=filters.blocked, limit=4, **filters.of_tasks)["items"]
        return {"workers": workers, "lanes": lanes}

    return filtered_page(request, "agents", values)


def _title(client: Client, task_id: str) -> str | None:
    try:
        return client.show(task_id)["content"]
    except (NotFound, Invalid, Conflict):
        return None


def _works_in(own: str, chosen: str | None) -> bool:
    """A worker without a repository takes tasks of any. Paths are compared only if both have one."""
    if not own or not chosen:
        return True
    own, chosen = own.lower(), chosen.lower().lstrip("/")
    if "/" in own and "/" in chosen and not chosen.startswith("~~"):
        return own == chosen
    return own.rpartition("/")[2] == chosen.rpartition("/")[2]
