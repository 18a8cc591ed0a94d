"""What every request passes first: the Host and Origin checks, its token, and the size cap."""

import re

from anyio import to_thread
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taskdb.client import Client
from taskdb.client.artifacts import MAX_ARTIFACT_BYTES
from taskdb.errors import Forbidden, TaskDBError, TooLarge
from taskdb.web.errors import error_response, is_for_programs
from taskdb.web.site import Site, Unauthorized

MAX_JSON_BYTES = 4 * 2**20
_MAX_ANONYMOUS_BYTES = 4096
_TAKES_A_FILE = re.compile(r"/v1/(artifacts|tasks/[^/]+/(artifacts|checkpoint))")
_MAY_BE_PUBLIC = re.compile(r"(/v1)?/openapi\.json|/v1/(receipt-keys|tasks/[^/]+/(order|receipt))")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        request.state.agent, request.state.troubles = None, []
        try:
            self._check_source(request)
            await self._identify(request)
            unread: list[Message] = [{"type": "http.request", "body": await _body_of(request)}]
        except TaskDBError as error:
            await error_response(request, error)(scope, receive, send_with_headers)
            return
        except ClientDisconnect:
            return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_with_headers)

    def _check_source(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._site.answers_to(host):
            raise Forbidden("this server doesn't answer to that host name", "Start it with --url or --allow-host.")
        if origin not in (None, f"http://{host}", f"https://{host}", self._site.url):
            raise Forbidden("a page of another origin may not call this server", "Call it from a program instead.")

    async def _identify(self, request: Request) -> None:
        """A cookie counts only in the console, so no page can make a signed-in browser call the API."""
        for_programs = is_for_programs(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if for_programs:
            token = bearer.strip() if scheme.lower() == "bearer" else ""
        else:
            token = "" if request.scope["path"].startswith("/static/") else request.cookies.get(self._site.cookie, "")
        request.state.token = token
        if token:
            request.state.agent = await to_thread.run_sync(self._site.admin.agent_of_token, token)
        if request.state.agent and not for_programs:
            # Here, so that every page says when notifications fail, and rendering one never waits for the store.
            status = await to_thread.run_sync(
                Client.through(self._site.admin, request.state.agent).call, "notify_status"
            )
            request.state.troubles = status["troubles"]
        may_be_anonymous = not scheme and request.method == "GET" and _MAY_BE_PUBLIC.fullmatch(request.scope["path"])
        if for_programs and request.state.agent is None and not may_be_anonymous:
            raise Unauthorized


async def _body_of(request: Request) -> bytes:
    limit = MAX_ARTIFACT_BYTES if _TAKES_A_FILE.fullmatch(request.scope["path"]) else MAX_JSON_BYTES
    limit = limit if request.state.agent else _MAX_ANONYMOUS_BYTES
    too_large = TooLarge(f"the request is over the limit of {limit:,} bytes", "Send less, or store it as an artifact.")
    if (declared := request.headers.get("content-length", "")).isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)
