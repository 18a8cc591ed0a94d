"""The first page: what waits for an answer or a verdict."""

from typing import Any

from fastapi import APIRouter, Request, Response

from taskdb.client import Client
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()

_MOST_CARDS = 12


@router.get("/")
def needs(request: Request) -> Response:
    return page(request, "needs", **_needs(client_of(request), request.state.agent["name"]))


def _needs(client: Client, me: str) -> dict[str, Any]:
    to_judge = client.call("order_review_list", {"limit": _MOST_CARDS})
    questions = client.questions()["items"] if me == "owner" else []
    return {
        "questions": questions[:_MOST_CARDS],
        "reviews": [client.show(task["id"]) for task in to_judge["items"]],
        "waiting": len(questions) + to_judge["total"],
    }
