"""Events, as a list or as a stream that resumes from its last id."""

import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel
from sse_starlette import EventSourceResponse

from taskdb.client import Client
from taskdb.client.since import since_arg
from taskdb.errors import TaskDBError, Unavailable
from taskdb.types import EventPage
from taskdb.web.api import arguments_of, documented
from taskdb.web.errors import json_response
from taskdb.web.shapes import query_model
from taskdb.web.site import client_of, confirm_token

router = APIRouter()

_POLL_SECONDS = 0.3
_PULSE_SECONDS = 1.5

if TYPE_CHECKING:
    EventsQuery = BaseModel
else:
    EventsQuery = query_model(Client.events, [])


@router.get("/events", **documented(Client.events, "Tasks"))
def events(request: Request, given: Annotated[EventsQuery, Query()]) -> Response:
    arguments = arguments_of(given)
    if "text/event-stream" in request.headers.get("accept", ""):
        return stream(request, arguments.get("after"), arguments.get("task_id"), arguments.get("since"))
    return json_response(client_of(request).events(**arguments))


@router.get(
    "/events/stream", tags=["Tasks"], response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
def stream(
    request: Request, after: str | None = None, task_id: str | None = None, since: str | None = None
) -> Response:
    """Stream each event once, from now, `since`, `after` or `Last-Event-ID` on. It ends when the token is revoked."""
    return event_stream(request, after, task_id, since)


def event_stream(
    request: Request, after: str | None, task_id: str | None, since: str | None, pulse: Callable[[], str] | None = None
) -> Response:
    """With `pulse`, its result is sent every so often, and the stream ends when the store fails instead of waiting."""
    client = client_of(request)

    def read(after: str, since: str | None = None) -> EventPage:
        confirm_token(request)
        page: EventPage = client.call(
            "event_list",
            {"id": task_id, "order": "oldest", "after": after, "limit": 500, "count": False} | since_arg(since),
        )
        return page

    start = request.headers.get("last-event-id") or after
    since = None if start else since
    start = start or ("0" if since else None) or client.call("event_list", {"limit": 1, "count": False})["head"]
    # Before the response begins, so that a bad cursor gets an error status.
    first = read(start, since)
    if since:
        start = str(int(first["items"][0]["cursor"]) - 1) if first["items"] else first["head"]

    async def messages() -> AsyncIterator[dict[str, Any]]:
        # With an id at once, a reader that is cut off before its first event resumes from here.
        yield {"id": start, "retry": 1000}
        if moment := first.get("removed_before"):
            yield {"event": "removed", "data": json.dumps({"removed_before": moment})}
        page, pulse_at = first, 0.0
        with suppress(TaskDBError):
            while True:
                for event in page["items"]:
                    yield {"id": event["cursor"], "data": json.dumps(event)}
                if pulse and time.monotonic() >= pulse_at:
                    yield {"event": "pulse", "data": await anyio.to_thread.run_sync(pulse)}
                    pulse_at = time.monotonic() + _PULSE_SECONDS
                if page["next"] is None:
                    await anyio.sleep(_POLL_SECONDS)
                try:
                    page = await anyio.to_thread.run_sync(read, page["next"] or page["head"])
                except Unavailable:
                    if pulse:
                        return
                    page["items"] = []
                    await anyio.sleep(1)

    return EventSourceResponse(messages())
