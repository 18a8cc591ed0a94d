"""Whether all is well: the live feed with its pulse, and the doctor's findings."""

import json

from fastapi import APIRouter, Request, Response

from taskdb.errors import Forbidden
from taskdb.web import feed
from taskdb.web.console.overview import overview_of
from taskdb.web.rendering import page, troubles_banner
from taskdb.web.site import client_of

router = APIRouter()

# An open page asks every second, and an examination writes to the store and calls Telegram.
FRESH_SECONDS = 5


@router.get("/feed")
def live_feed(
    request: Request, after: str | None = None, task_id: str | None = None, since: str | None = None
) -> Response:
    """The API's stream. Its pulses show that the store answers, and carry the banner about notifications."""
    client = client_of(request)

    def banner() -> str:
        return json.dumps(troubles_banner(request, client.call("notify_status")["troubles"]))

    return feed.event_stream(request, after, task_id, since, pulse=banner)


@router.get("/pulse")
def pulse(request: Request) -> Response:
    """A browser can't see why its feed was refused, so it asks here. The gate has just asked the store."""
    return Response(status_code=204 if request.state.agent else 401)


@router.get("/health")
def health(request: Request) -> Response:
    if client_of(request).whoami()["profile"] != "owner":
        raise Forbidden("only the owner sees the doctor's findings here", "Run `task-db doctor` instead.")
    return page(request, "health", findings=overview_of(request).findings_within(FRESH_SECONDS))
