"""A form that is sent twice acts once: a repeat waits for the first, and gets the same answer."""

import re
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256

import anyio
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taskdb.web.errors import is_for_programs
from taskdb.web.site import site_of

_KEY = re.compile(rb"(?:^|&)once=([\w-]{8,64})(?:&|$)")
_MOST_REMEMBERED = 2000


def idempotency_key(request: Request, form: Mapping[str, str]) -> str | None:
    """For the store, whose memory also covers a repeat after a restart of the server, or after a lost answer."""
    sent = repr((request.url.path, form)).encode()
    return f"console-{sha256(sent).hexdigest()[:32]}" if form.get("once") else None


@dataclass
class _Sending:
    turn: anyio.Lock = field(default_factory=anyio.Lock)
    answer: list[Message] = field(default_factory=list)


class Once:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._sendings: OrderedDict[bytes, _Sending] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive) if scope.get("method") == "POST" else None
        if request is None or request.state.agent is None or is_for_programs(request):
            await self._app(scope, receive, send)
            return
        body = await request.body()
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        if (key := _KEY.search(body)) is None:
            await self._app(scope, receive_again, send)
            return
        sending = self._sending(f"{request.state.token} {request.url} ".encode() + body)
        async with sending.turn:
            answer = sending.answer or await self._answer(scope, receive_again)
            # A refusal changed nothing, so that form may be tried again.
            if answer[0]["status"] < 400 and not sending.answer:
                # It tells forms.js which draft to drop.
                cookie = f"taskdb_sent={key[1].decode()}; Path=/; Max-Age=604800; SameSite=Strict"
                secure = "; Secure" if site_of(request).is_secure else ""
                MutableHeaders(scope=answer[0]).append("Set-Cookie", cookie + secure)
                sending.answer = answer
        for message in answer:
            await send(dict(message))

    def _sending(self, request: bytes) -> _Sending:
        sending = self._sendings.setdefault(sha256(request).digest(), _Sending())
        if len(self._sendings) > _MOST_REMEMBERED:
            self._sendings.popitem(last=False)
        return sending

    async def _answer(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, keep)
        return messages
