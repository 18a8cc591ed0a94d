"""Making and opening sign-in links. `80_admin/sign_in.sql` has their rules.

A session's token is worked out from the link's code and a salt in the store. The store never sees the code, and gives
the salt only while the link lasts, so neither a backup nor an old link in a browser's history gives the token.
"""

import hmac
import secrets
from dataclasses import dataclass, field
from hashlib import sha256

from taskdb.client import Admin

SESSION_LABEL = "console sign-in"


@dataclass(frozen=True)
class Link:
    code: str = field(repr=False)
    expires_at: str
    # Where the console was last served.
    console: str

    def at(self, console: str) -> str:
        return f"{console}/login?code={self.code}"


def new_link(admin: Admin, made_by: str | None = None) -> Link:
    """For the owner, or for whoever the token `made_by` stands for."""
    code, salt = secrets.token_urlsafe(24), secrets.token_hex(16)
    hashes = {"hash": _hash(code), "session": _hash(_token(code, salt)), "made_by": made_by and _hash(made_by)}
    return Link(code, **admin.call("sign_in_add", {**hashes, "salt": salt}))


def open_link(admin: Admin, code: str) -> str | None:
    """The token of the link's session, which is the same each time. None if the link has ended."""
    opened = admin.call("sign_in_open", {"hash": _hash(code)})
    return _token(code, opened["salt"]) if opened else None


def _token(code: str, salt: str) -> str:
    return "tdb_" + hmac.new(code.encode(), salt.encode(), "sha256").hexdigest()


def _hash(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
