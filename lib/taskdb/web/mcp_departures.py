"""Telling an MCP call that its client has cancelled it or left.

In the protocol of 2025 a cancellation is a request of its own, which the SDK's stateless server can't match to
the call that it names. Nor does it watch for a closed connection there.
"""

import json
from threading import Event
from typing import Any

import anyio
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Claims and cancellations are small, and nobody has been identified yet.
_MOST_BYTES = 2**16


class Departures:
    """Sets the event `request.state.abandoned`.

    It stands before the gate, so that a cancellation doesn't wait for the store while its claim goes through.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._calls: dict[Event, object] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] != "/mcp":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        abandoned = request.state.abandoned = Event()
        body, is_whole = b"", False
        while not is_whole and len(body) <= _MOST_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body, is_whole = body + message.get("body", b""), not message.get("more_body")
        unread: list[Message] = [{"type": "http.request", "body": body, "more_body": not is_whole}]
        has_left = anyio.Event()

        async def watch_connection() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            abandoned.set()
            has_left.set()

        async def receive_again() -> Message:
            if unread:
                return unread.pop()
            if not is_whole:
                return await receive()
            await has_left.wait()
            return {"type": "http.disconnect"}

        try:
            self._take_note(request, _object_in(body), abandoned)
            async with anyio.create_task_group() as group:
                if is_whole:
                    group.start_soon(watch_connection)
                await self._app(scope, receive_again, send)
                group.cancel_scope.cancel()
        finally:
            self._calls.pop(abandoned, None)

    def _take_note(self, request: Request, message: dict[str, Any], abandoned: Event) -> None:
        # Clients choose their own ids, so an id means something only beside its token and session.
        caller = (request.headers.get("authorization"), request.headers.get("x-tasks-session"))
        method, params = message.get("method"), message.get("params")
        if method == "tools/call":
            self._calls[abandoned] = (caller, message.get("id"))
        elif method == "notifications/cancelled" and isinstance(params, dict):
            for event, call in self._calls.items():
                if call == (caller, params.get("requestId")):
                    event.set()


def _object_in(body: bytes) -> dict[str, Any]:
    """The SDK answers what is malformed."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}
