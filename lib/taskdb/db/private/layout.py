"""What lives where in TASKS_HOME."""

import json
import os
from typing import Any

from taskdb.errors import Unavailable

DATABASE = "taskdb"
SUPERUSER = "postgres"
ADMINISTRATOR = "taskdb_admin"
PORT = "5432"
SOCKET_NAME = f".s.PGSQL.{PORT}"
# A socket's path ends at 103 bytes on macOS and 107 on Linux.
_LONGEST_SOCKET_PATH = 100


class Layout:
    def __init__(self, home: str) -> None:
        self.home = home
        self.data = os.path.join(home, "pgdata")
        self.log = os.path.join(home, "postgres.log")
        self.lock = os.path.join(home, "cluster.lock")
        self.lock_holder = os.path.join(home, "server.started")
        self.state = os.path.join(home, "store.json")
        self.installs = os.path.join(home, "postgresql")

    @property
    def sockets(self) -> str:
        """Derived from the home each time, so that a copy of a home never reaches the original's server."""
        folder = os.path.join(self.home, "run")
        fits = len(os.fsencode(folder)) + 1 + len(SOCKET_NAME) <= _LONGEST_SOCKET_PATH
        # Both the server and libpq read this as a list.
        if fits and folder.isprintable() and "," not in folder and '"' not in folder:
            return folder
        from hashlib import sha256

        return f"/tmp/task-db-{os.geteuid()}-{sha256(os.fsencode(self.home)).hexdigest()[:16]}"

    def address(self, role: str, database: str = DATABASE) -> dict[str, str]:
        return {"host": self.sockets, "port": PORT, "dbname": database, "user": role}

    def connection_params(self, role: str, account: str | None, database: str = DATABASE) -> dict[str, str]:
        return self.address(role, database) | {
            # A socket in /tmp could be anyone's after a reboot.
            "requirepeer": account or "",
            "connect_timeout": "10",
            "client_encoding": "UTF8",
            "application_name": "task-db",
            # Spelled out, so that PG* variables meant for another server don't apply.
            "hostaddr": "",
            "options": "",
            "sslmode": "disable",
            "gssencmode": "disable",
            "channel_binding": "disable",
            "target_session_attrs": "any",
        }

    def read_state(self) -> dict[str, Any]:
        """The file is only a cache: whatever is missing from it is worked out again."""
        try:
            with open(self.state, "rb") as file:
                # It names programs to run, so root must not take another user's word for them.
                if os.fstat(file.fileno()).st_uid != os.geteuid():
                    raise Unavailable(
                        f"the store in {self.home} belongs to another user",
                        "Run task-db as that user, or set TASKS_HOME to a folder of your own.",
                    )
                state = json.load(file)
        except (OSError, ValueError):
            return {}
        is_whole = isinstance(state, dict) and state.keys() >= {
            "account",
            "programs",
            "role_prefix",
            "schema_version",
        }
        return state if is_whole else {}
