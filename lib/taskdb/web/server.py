"""Binding a port, and running the server on it."""

import ipaddress
import socket
from collections.abc import Sequence

import uvicorn

from taskdb.client import Admin
from taskdb.errors import Unavailable
from taskdb.web.app import create_app
from taskdb.web.site import Site


class Server:
    """It listens once it is made, so its address works as soon as it is printed."""

    def __init__(self, admin: Admin, host: str, port: int, url: str | None = None, hosts: Sequence[str] = ()) -> None:
        try:
            family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0] if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, UnicodeError) as error:
            raise Unavailable(
                f"can't listen on {host}, port {port}: {error}", "Choose another --host or --port."
            ) from None
        # Accepted sockets inherit this. Without it a small response waits 40 ms for the last one's acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self._socket.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        self.is_loopback = bound.is_loopback
        shown = "127.0.0.1" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        url = admin.call("console_register", {"url": url or f"http://{shown}:{port}"})["url"]
        self.site = Site(admin, str(url), is_loopback=self.is_loopback, hosts=[host, *hosts])
        # No access log: the sign-in link is a secret.
        config = uvicorn.Config(
            create_app(self.site),
            access_log=False,
            log_level="warning",
            server_header=False,
            # Anyone can send X-Forwarded-*. The scheme and the public name come from --url alone.
            proxy_headers=False,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until SIGTERM, Ctrl-C or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
