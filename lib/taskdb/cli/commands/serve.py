"""Commands for the HTTP server and its tokens."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from taskdb.brief import local_time
from taskdb.cli.options import admin, json_option
from taskdb.cli.output import count, show, warn
from taskdb.cli.table import table
from taskdb.client import Admin

if TYPE_CHECKING:
    from taskdb.owner_types import Token
    from taskdb.types import Page


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks a free one.")
@click.option("--url", help="Where people reach it, if that is through a proxy: https://tasks.example.com.")
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="Another host name to answer to.")
@json_option
def serve(host: str, port: int, url: str | None, hosts: tuple[str, ...], as_json: bool) -> None:
    """Serve the console, the HTTP API and MCP over HTTP.

    It prints a link that signs you in as the owner, for 15 minutes; `task-db token link` prints another. On a shared
    server it needs the owner's TASKS_DSN.

    \b
    Examples:
      task-db serve
      task-db serve --url https://tasks.example.com
    """
    from taskdb.web.server import Server

    with Admin() as store:
        server = Server(store, host, port, url, hosts)
        # It raises the signal again once it has shut down, and a requested stop is no failure.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: server.stop())
        site = server.site
        if not (server.is_loopback or site.url.startswith("https:")):
            warn("Tokens cross the network unencrypted. Put a TLS proxy in front of it, and name that with --url.")
        lines = [
            f"Sign in:  {site.sign_in_link}",
            f"API:      {site.url}/v1/openapi.json",
            f"MCP:      {site.url}/mcp",
        ]
        show({"url": site.url, "sign_in": site.sign_in_link}, as_json, lambda _: lines)
        server.run()


@click.group()
def token() -> None:
    """Manage the bearer tokens of the HTTP server.

    \b
    Examples:
      task-db token add ada --label laptop --expires-in 90d
      task-db token link
      task-db token revoke 5f3a9c0e71b2
    """


@token.command("add")
@click.argument("name")
@click.option("--label", help="What it is for.")
@click.option("--expires-in", metavar="AGE", help="Such as 12h or 90d. By default it never does.")
@json_option
def add_token(name: str, label: str | None, expires_in: str | None, as_json: bool) -> None:
    """Make a token that acts as the agent NAME, and print it once."""
    added = admin().add_token(name, label=label, expires_in=expires_in)
    show(added, as_json, lambda _: [added["token"]])


@token.command("link")
@json_option
def sign_in_link(as_json: bool) -> None:
    """Print a new link that signs you in to the console, with a QR code for a phone. It works for 15 minutes."""
    import segno

    from taskdb.web.sign_in_links import new_link

    link = new_link(admin())
    address = link.at(link.console)
    if sys.stdout.isatty() and not as_json:
        segno.make_qr(address).terminal(compact=True, border=2)
    show({"sign_in": address, "expires_at": link.expires_at}, as_json, lambda _: [address])


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that are in force."""
    show(admin().tokens(), as_json, _tokens)


@token.command("revoke")
@click.argument("which", metavar="ID|AGENT")
@json_option
def revoke_tokens(which: str, as_json: bool) -> None:
    """Revoke one token, or all of an agent's."""
    show(admin().revoke_tokens(which), as_json, lambda page: [f"Revoked {count(page['total'], 'token')}."])


def _tokens(page: Page[Token]) -> Iterator[str]:
    rows = [
        [
            t["id"],
            t["profile"],
            local_time(t["created_at"]),
            local_time(t["expires_at"]) if t["expires_at"] else "",
            t["label"] or "",
        ]
        for t in page["items"]
    ]
    yield from table(("ID", "AGENT", "ADDED", "EXPIRES", "LABEL"), rows) if rows else ["No tokens."]
