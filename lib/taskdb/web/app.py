"""Putting the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from task_mcp.server import SETS, build_server
from task_mcp.session import Session
from taskdb import __version__
from taskdb.errors import TaskDBError
from taskdb.web import api, api_files, api_orders, api_waiting, feed
from taskdb.web.console import (
    actions,
    bulk,
    diff_page,
    digest,
    editing,
    facts,
    health,
    lists,
    log,
    runs,
    sign_in,
    task_page,
)
from taskdb.web.console.figures import Figures
from taskdb.web.console.once import Once
from taskdb.web.console.overview import Overview
from taskdb.web.errors import error_response, json_response
from taskdb.web.gate import MAX_JSON_BYTES, Gate
from taskdb.web.mcp_departures import Departures
from taskdb.web.site import Site, caller_of

_ABOUT = (
    "Each route is a method of the Python client, and acts as the agent of its token. An id may be a unique prefix. "
    "The header X-Tasks-Session names the agent's session."
)


class Problem(BaseModel):
    code: str
    message: str
    hint: str


class Refused(BaseModel):
    error: Problem


def create_app(site: Site) -> FastAPI:
    tools = [tool for members in SETS.values() for tool in members]
    mcp = StreamableHTTPSessionManager(
        build_server(tools, lambda request: caller_of(request, Session)),
        stateless=True,
        json_response=True,
        json_cancel_on_disconnect=True,
        max_request_body_size=MAX_JSON_BYTES,
    )

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        async with mcp.run():
            yield

    # The stock documentation pages would load outside assets, and a redirect would trust the Host header.
    app = FastAPI(
        title="task-db",
        version=__version__,
        description=_ABOUT,
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
    )
    app.state.site, app.state.overview = site, Overview(site.admin)
    app.add_middleware(Once)
    app.state.figures = Figures()
    app.add_middleware(Gate, site=site)
    app.add_middleware(Departures)
    for kind in (TaskDBError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, error_response)

    for router in (api.build_router(), api_waiting.router, api_orders.router, api_files.router, feed.router):
        app.include_router(router, prefix="/v1", responses={"4XX": {"model": Refused, "description": "Refused"}})
    for path in ("/v1/openapi.json", "/openapi.json"):
        app.router.routes.append(Route(path, lambda _request: json_response(_schema_of(app))))
    app.router.routes.append(Route("/mcp", StreamableHTTPASGIApp(mcp)))
    for pages in (sign_in, health, lists, runs, digest, diff_page, task_page, actions, bulk, editing, facts, log):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app


def _schema_of(app: FastAPI) -> dict[str, Any]:
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return schema | {"security": [{"token": []}]}
