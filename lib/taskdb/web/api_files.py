"""The routes that carry raw bytes. What they send is never rendered, whatever its uploader called it."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response

from taskdb.client import Client
from taskdb.web.api import documented
from taskdb.web.errors import json_response
from taskdb.web.site import client_of

router = APIRouter()

_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_TAKES_BYTES = {"requestBody": {"required": True, **_BYTES}}
_GIVES_BYTES: dict[str, Any] = {"tags": ["Queue"], "response_class": Response, "responses": {200: _BYTES}}


async def _body(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_body)]


def download(content: bytes, name: str) -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(content, media_type="application/octet-stream", headers=headers)


@router.post("/artifacts", openapi_extra=_TAKES_BYTES, **documented(Client.stage_artifact, "Queue"))
def stage_artifact(request: Request, content: Content, team: str | None = None) -> Response:
    content_type = request.headers.get("content-type")
    return json_response(client_of(request).stage_artifact(content, content_type=content_type, team=team))


@router.post("/tasks/{id}/artifacts", openapi_extra=_TAKES_BYTES, **documented(Client.upload_artifact, "Queue"))
def upload_artifact(
    request: Request,
    id: str,
    content: Content,
    title: str | None = None,
    kind: str | None = None,
    attempt: int | None = None,
) -> Response:
    labels: dict[str, Any] = {"title": title, "kind": kind, "content_type": request.headers.get("content-type")}
    return json_response(client_of(request).upload_artifact(id, content, attempt=attempt, **labels))


@router.get("/tasks/{id}/artifacts/{cid}", **_GIVES_BYTES)
def download_artifact(
    request: Request, id: str, cid: str, attempt: int | None = None, title: str | None = None
) -> Response:
    """Download an artifact, as raw bytes. Where several have these bytes, `title` says whose name the file gets."""
    client = client_of(request)
    content = client.download_artifact(id, cid, attempt=attempt)
    titles = [item["title"] for item in client.artifacts(id, attempt=attempt, all=True)["items"] if item["cid"] == cid]
    return download(content, title if title in titles else next(iter(titles), cid))


@router.put("/tasks/{id}/checkpoint", openapi_extra=_TAKES_BYTES, **documented(Client.save_checkpoint, "Queue"))
def save_checkpoint(request: Request, id: str, content: Content, attempt: int | None = None) -> Response:
    return json_response(client_of(request).save_checkpoint(id, content, attempt=attempt))


@router.get("/tasks/{id}/checkpoint", **_GIVES_BYTES)
def checkpoint(request: Request, id: str, attempt: int | None = None) -> Response:
    """Download an attempt's checkpoint, or else the task's latest, as raw bytes."""
    return download(client_of(request).checkpoint(id, attempt=attempt), "checkpoint")
