"""A store on a server that TASKS_DSN names."""

import os

from taskdb.db.dsn import Params, parse_dsn
from taskdb.db.programs import find_psql

# Unless the DSN says otherwise, an unreachable or vanished server is an error, not a hang.
_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
# psql could only be given these in its arguments, where other users would see them.
_SECRETS = {"sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}
# Hosted services put these in their connection strings for Prisma and other drivers, and libpq would refuse them.
# None of them is about encryption or about who may connect.
_FOR_OTHER_DRIVERS = {"supa", "pgbouncer", "workaround", "schema", "connection_limit", "pool_timeout", "uselibpqcompat"}


class SharedStore:
    is_private = False

    def __init__(self, dsn: str) -> None:
        self._given = {key: value for key, value in parse_dsn(dsn).items() if key not in _FOR_OTHER_DRIVERS}

    def address(self, profile: str | None) -> Params:
        """The DSN holds one role, whichever profile is asked for; the call itself checks that they match."""
        return self._given

    def connection_params(self, profile: str | None) -> Params:
        timeout = {"connect_timeout": wait} if (wait := os.environ.get("PGCONNECT_TIMEOUT")) else {}
        return _DEFAULTS | timeout | self._given | {"client_encoding": "UTF8"}

    def psql(self) -> str | None:
        return None if _SECRETS & self._given.keys() else find_psql()

    def is_set_up(self) -> bool:
        """That is its administrator's business."""
        return True

    def recover(self, profile: str | None) -> bool:
        return False
