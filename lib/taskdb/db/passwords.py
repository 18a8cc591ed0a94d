"""An agent's login on a shared server. The server only ever receives the password's hash."""

import hashlib
import hmac
import secrets
from base64 import b64encode

from taskdb.db.dsn import Params, format_dsn

_ITERATIONS = 4096
# These belong to the administrator, not to the address of the server.
_CREDENTIALS = {"user", "password", "passfile", "sslcert", "sslkey", "sslpassword", "oauth_client_secret"}


def new_password() -> str:
    return secrets.token_hex(24)


def scram_verifier(password: str) -> str:
    """The form in which PostgreSQL stores a password (RFC 5803)."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _ITERATIONS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    salt_text, stored_text, server_text = (b64encode(part).decode() for part in (salt, stored_key, server_key))
    return f"SCRAM-SHA-256${_ITERATIONS}:{salt_text}${stored_text}:{server_text}"


def agent_dsn(administrator: Params, role: str, password: str | None) -> str:
    params = {key: value for key, value in administrator.items() if key not in _CREDENTIALS}
    # libpq takes the role's name for the database if none is given, and the role is about to change.
    if "dbname" not in params and "user" in administrator:
        params["dbname"] = administrator["user"]
    return format_dsn(params | {"user": role} | ({"password": password} if password else {}))
