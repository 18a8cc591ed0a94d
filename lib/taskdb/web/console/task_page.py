"""One task's page."""

import json
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from taskdb.client import Client
from taskdb.errors import Forbidden, TaskDBError
from taskdb.receipts import canonical, verify_receipt
from taskdb.types import TaskDetail
from taskdb.web import api_files
from taskdb.web.console.cards import decision_parts
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()
router.get("/tasks/{id}/artifacts/{cid}")(api_files.download_artifact)

_MOST_OUTPUT = 60_000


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
        **decision_parts(client, shown, request.state.agent["name"]),
        aftermath=_aftermath(request),
        **_receipt(client, shown),
    )


@router.get("/tasks/{task_id}/receipt")
def receipt(request: Request, task_id: str) -> Response:
    return api_files.download(canonical(_chain(client_of(request), task_id)), f"receipt-{task_id[:8]}.json")


def _aftermath(request: Request) -> str:
    """What a cancel did to other tasks, from the counts that it redirected with."""
    labels = {"also": "Also cancelled", "unblocked": "No longer blocked", "stuck": "Stuck behind a cancelled task"}
    counts = {label: request.query_params.get(name, "")[:10] for name, label in labels.items()}
    return " ".join(f"{label}: {int(count):,}." for label, count in counts.items() if count.isdecimal())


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
