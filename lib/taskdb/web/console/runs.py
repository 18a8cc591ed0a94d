"""The pages of model runs."""

from fastapi import APIRouter, Request, Response

from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()


@router.get("/runs")
def runs(request: Request, after: str | None = None) -> Response:
    return page(request, "runs", found=client_of(request).runs(limit=30, after=after), is_later_page=bool(after))


@router.get("/runs/{run_id}")
def run(request: Request, run_id: str) -> Response:
    return page(request, "run", run=client_of(request).show_run(run_id))
