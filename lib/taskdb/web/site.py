"""What one server knows: its store, its address, and who is calling."""

import ipaddress
import re
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from taskdb.client import Admin, Client
from taskdb.errors import Forbidden
from taskdb.web.sign_in_links import new_link

AnyClient = TypeVar("AnyClient", bound=Client)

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

    @cached_property
    def sign_in_link(self) -> str:
        """The one that `serve` prints."""
        return new_link(self.admin).at(self.url)

    @property
    def is_secure(self) -> bool:
        """Whether browsers reach it over TLS, and so must send its cookies in no other way."""
        return self.url.startswith("https:")

    @property
    def is_local(self) -> bool:
        """Whether its address leads here only from this machine."""
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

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
