"""Whether all is well: the live feed, and the doctor's findings."""

from fastapi import APIRouter, Request, Response

from taskdb.errors import Forbidden
from taskdb.web import feed
from taskdb.web.console.overview import overview_of
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()
router.get("/feed")(feed.stream)


@router.get("/health")
def health(request: Request) -> Response:
    if client_of(request).whoami()["profile"] != "owner":
        raise Forbidden("only the owner sees the doctor's findings here", "Run `task-db doctor` instead.")
    return page(request, "health", findings=overview_of(request).findings_now())
