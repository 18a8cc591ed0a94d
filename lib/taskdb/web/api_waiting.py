"""The routes that may wait. They poll between calls, so that a waiter holds no thread and no connection."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from taskdb.client import Client
from taskdb.client.claims import CLAIMANT_LEFT
from taskdb.errors import Conflict, LeaseLost
from taskdb.web.api import arguments_of, documented
from taskdb.web.errors import json_response
from taskdb.web.shapes import body_model
from taskdb.web.site import client_of, confirm_token

router = APIRouter()

MOST_SECONDS = 50
_POLL_SECONDS = 0.2
_WAIT = (float, Field(0, ge=0, le=MOST_SECONDS, description="Seconds to wait"))
_NOTHING: dict[int | str, dict[str, Any]] = {204: {"description": "There is nothing to claim"}}

if TYPE_CHECKING:
    ClaimRequest = BaseModel
    ClaimManyRequest = BaseModel
    AskRequest = BaseModel
else:
    ClaimRequest = body_model(Client.claim, ["task_id"], wait=_WAIT)
    ClaimManyRequest = body_model(Client.claim_many, [], wait=_WAIT)
    AskRequest = body_model(Client.ask, ["task_id"], wait=_WAIT)


async def _repeated(request: Request, seconds: float, call: Callable[[], Any], is_done: Callable[[Any], object]) -> Any:
    deadline = time.monotonic() + seconds
    while not is_done(result := await anyio.to_thread.run_sync(call)) and time.monotonic() < deadline:
        await anyio.sleep(_POLL_SECONDS)
        await anyio.to_thread.run_sync(confirm_token, request)
        if await request.is_disconnected():
            break
    return result


async def _claimed(request: Request, given: BaseModel | None, claim: Callable[..., Any]) -> Any:
    arguments = arguments_of(given)
    seconds = arguments.pop("wait", 0)
    result = await _repeated(request, seconds, partial(claim, wait=0 if seconds else False, **arguments), bool)
    if result and await request.is_disconnected():
        tasks = result if isinstance(result, list) else [result]
        await anyio.to_thread.run_sync(_give_back, client_of(request), tasks, arguments)
    return result


def _give_back(client: Client, tasks: list[dict[str, Any]], arguments: dict[str, Any]) -> None:
    client.session = arguments.get("session") or client.session
    quietly = bool(arguments.get("no_notify"))
    for task in tasks:
        # A claim that the session already held is not this request's to give back.
        if task.get("changed", True):
            with suppress(LeaseLost, Conflict):
                client.release(task["id"], CLAIMANT_LEFT, attempt=task["attempt"], counts=False, no_notify=quietly)


@router.post("/claim", responses=_NOTHING, **documented(Client.claim, "Queue"))
async def claim_next(request: Request, given: ClaimRequest | None = None) -> Response:
    task = await _claimed(request, given, client_of(request).claim)
    return json_response(task) if task else Response(status_code=204)


@router.post("/tasks/{id}/claim", responses=_NOTHING, **documented(Client.claim, "Queue"))
async def claim(request: Request, id: str, given: ClaimRequest | None = None) -> Response:
    task = await _claimed(request, given, partial(client_of(request).claim, id))
    return json_response(task) if task else Response(status_code=204)


@router.post("/claims", **documented(Client.claim_many, "Queue"))
async def claim_many(request: Request, given: ClaimManyRequest | None = None) -> Response:
    return json_response(await _claimed(request, given, client_of(request).claim_many))


@router.post("/tasks/{id}/ask", **documented(Client.ask, "Owner"))
async def ask(request: Request, id: str, given: AskRequest) -> Response:
    arguments = arguments_of(given)
    seconds = arguments.pop("wait", 0)
    asked = await anyio.to_thread.run_sync(partial(client_of(request).ask, id, **arguments))
    return await wait_for_answer(request, id, seconds, asked["id"])


@router.get("/tasks/{id}/answer", **documented(Client.wait_for_answer, "Owner"))
async def wait_for_answer(
    request: Request, id: str, wait: Annotated[float, Query(ge=0, le=MOST_SECONDS)] = 0, question: int | None = None
) -> Response:
    look = partial(client_of(request).wait_for_answer, id, False, question=question)
    return json_response(await _repeated(request, wait, look, lambda asked: not asked["open"]))
