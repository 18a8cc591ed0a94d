"""Bearer tokens for the HTTP server."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from taskdb.client.base import Caller

if TYPE_CHECKING:
    from taskdb.owner_types import Token
    from taskdb.types import Agent, Page, Seconds

_PREFIX = "tdb_"


class TokenCalls(Caller):
    def add_token(self, name: str, *, label: str | None = None, expires_in: Seconds | None = None) -> Token:
        """Make an HTTP token that acts as this agent. The store can't give the result's `token` again."""
        from secrets import token_urlsafe

        if self._database.is_private:
            self.call("agent_add", {"name": name, "first_use": True, "first_leads": True})
        secret = _PREFIX + token_urlsafe(32)
        token: Token = self.call(
            "token_add", {"name": name, "hash": _hash(secret), "label": label, "expires_in": expires_in}
        )
        token["token"] = secret
        return token

    def tokens(self) -> Page[Token]:
        """List the tokens that are in force, without their secrets."""
        return cast("Page[Token]", self.call("token_list"))

    def revoke_tokens(self, which: str) -> Page[Token]:
        """Revoke a token by its id or by the token itself, or all of an agent's by its name."""
        is_secret = which.startswith(_PREFIX) and len(which) > 40
        return cast("Page[Token]", self.call("token_revoke", {"id": _hash(which)[:12] if is_secret else which}))

    def agent_of_token(self, secret: str) -> Agent | None:
        """Find the agent that a token acts as. None if the token is unknown, expired or revoked."""
        return cast("Agent | None", self.call("token_agent", {"hash": _hash(secret)}))


def _hash(secret: str) -> str:
    from hashlib import sha256

    return sha256(secret.encode(errors="replace")).hexdigest()
