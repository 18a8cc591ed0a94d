"""What one server knows: its store, its address, and who is calling."""

import ipaddress
import re
import secrets
import time
from collections.abc import Sequence
from hashlib import sha256
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from taskdb.client import Admin, Client
from taskdb.errors import Forbidden

AnyClient = TypeVar("AnyClient", bound=Client)

SIGN_IN_SECONDS = 86400
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(:[0-9]{1,5})?")


class Unauthorized(Forbidden):
    def __init__(self) -> None:
        super().__init__(
            "the token is missing, unknown, expired or revoked",
            "Send `Authorization: Bearer TOKEN`. The owner makes one with `task-db token add AGENT`.",
        )


class Site:
    def __init__(self, admin: Admin, url: str, *, is_loopback: bool = True, hosts: Sequence[str] = ()) -> None:
        self.admin = admin
        self.url = url.rstrip("/")
        # Browsers share cookies between a host's ports.
        self.cookie = f"taskdb_{sha256(self.url.encode()).hexdigest()[:8]}"
        self._is_loopback = is_loopback
        self._hosts = {"localhost", urlsplit(url).hostname, *(host.lower() for host in hosts)}
        self._code = secrets.token_urlsafe(24)
        self._code_ends_at = time.time() + SIGN_IN_SECONDS

    @property
    def sign_in_link(self) -> str:
        return f"{self.url}/login?code={self._code}"

    def is_sign_in_code(self, code: str) -> bool:
        return (
            secrets.compare_digest(code.encode(errors="replace"), self._code.encode())
            and time.time() < self._code_ends_at
        )

    def answers_to(self, host_header: str) -> bool:
        """Another name may have been pointed at us by a hostile page. An address can't be."""
        if (match := _HOST.fullmatch(host_header.lower())) is None:
            return False
        try:
            return ipaddress.ip_address(match[1].strip("[]")).is_loopback or not self._is_loopback
        except ValueError:
            return match[1] in self._hosts


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.app.state.site
    return site


def caller_of(request: HTTPConnection, kind: type[AnyClient]) -> AnyClient:
    """A client with the role of the request's token, so row security decides what it sees."""
    if request.state.agent is None:
        raise Unauthorized
    return kind.through(site_of(request).admin, request.state.agent, request.headers.get("x-tasks-session") or None)


def confirm_token(request: HTTPConnection) -> None:
    """For a request that goes on for a while, and may outlast its token."""
    if site_of(request).admin.agent_of_token(request.state.token) is None:
        raise Unauthorized


def client_of(request: HTTPConnection) -> Client:
    return caller_of(request, Client)
