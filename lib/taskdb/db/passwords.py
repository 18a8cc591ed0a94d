"""An agent's login on a shared server. No statement or parameter that we send holds its password."""

import secrets
from dataclasses import dataclass

from taskdb.db.dsn import Params, format_dsn
from taskdb.errors import TaskDBError

# These belong to the administrator, not to the address of the server.
_CREDENTIALS = {
    *("user", "password", "passfile", "sslcert", "sslkey", "sslpassword"),
    *("oauth_client_secret", "scram_client_key", "scram_server_key"),
}


@dataclass
class Login:
    """What an agent's connection string is made of, apart from its role."""

    address: Params
    # What a pooler wants after the role's name, such as Supabase's ".projectref".
    suffix: str = ""
    password: str | None = None
    # The form in which PostgreSQL stores the password.
    verifier: str | None = None

    def dsn(self, role: str) -> str:
        address = {key: value for key, value in self.address.items() if key not in _CREDENTIALS}
        password = {"password": self.password} if self.password else {}
        return format_dsn(address | {"user": role + self.suffix} | password)


def new_login(address: Params, administrator: Params) -> Login:
    """With a new password, which libpq hashes here, with as many rounds as the server wants."""
    from taskdb.db import driver

    password = secrets.token_hex(24)
    with driver.connect(administrator) as connection:
        verifier = connection.pgconn.encrypt_password(password.encode(), b"", b"scram-sha-256").decode()
        # A role's own name may have a dot, so the suffix is whatever did not reach the server.
        given, arrived = connection.info.user, driver.run_on(connection, "SELECT session_user", [])
        suffix = given.removeprefix(arrived) if given.startswith(arrived) else ""
        # libpq takes the role's name for the database if none is given, and the role is about to change.
        return Login(address | {"dbname": connection.info.dbname}, suffix, password, verifier)


def refuses_hashes(error: TaskDBError) -> bool:
    """Neon's answer, at the commit, to a transaction that set a hashed password."""
    return "only supports being given plaintext passwords" in error.message
