"""An agent's login on a shared server. The server only ever receives the password's hash."""

import secrets

from taskdb.db.dsn import Params, format_dsn

# These belong to the administrator, not to the address of the server.
_CREDENTIALS = {"user", "password", "passfile", "sslcert", "sslkey", "sslpassword", "oauth_client_secret"}


def new_password() -> str:
    return secrets.token_hex(24)


def scram_verifier(password: str, server: Params) -> str:
    """The form in which PostgreSQL stores a password. libpq makes it here, with as many rounds as the server wants."""
    from taskdb.db import driver

    with driver.connect(server) as connection:
        return connection.pgconn.encrypt_password(password.encode(), b"", b"scram-sha-256").decode()


def agent_dsn(administrator: Params, role: str, password: str | None) -> str:
    params = {key: value for key, value in administrator.items() if key not in _CREDENTIALS}
    # libpq takes the role's name for the database if none is given, and the role is about to change.
    if "dbname" not in params and "user" in administrator:
        params["dbname"] = administrator["user"]
    return format_dsn(params | {"user": role} | ({"password": password} if password else {}))
