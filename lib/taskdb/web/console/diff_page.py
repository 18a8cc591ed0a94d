"""The parts of a diff that a card has no room for, and the whole of it as a file."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from taskdb.errors import Conflict, NotFound
from taskdb.web import api_files
from taskdb.web.console.diffs import Change, read_change
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter(prefix="/tasks/{task_id}")

Place = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/diff")
def part(request: Request, task_id: str, change: str = "", file: Place | None = None, start: Place = 0) -> Response:
    """One file's lines from `start` on, or without `file`, the files from `start` on."""
    found = read_change(client_of(request).diff(task_id))
    _require_same(found, change)
    if file is not None and file >= len(found.files):
        raise NotFound("the change has no such file", "Open it from the task's page.")
    return page(request, "diff_page", change=found, place=file, start=start)


@router.get("/patch")
def patch(request: Request, task_id: str, change: str = "") -> Response:
    diff = client_of(request).diff(task_id)
    _require_same(read_change(diff), change)
    return api_files.download(diff["diff"].encode(), f"{diff['id'][:8]}.patch")


def _require_same(found: Change, mark: str) -> None:
    if mark and mark != found.mark:
        raise Conflict("that change has been replaced by a newer one", "Reload the task's page to read it.")
