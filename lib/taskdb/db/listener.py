"""Waiting to hear of new work. It only shortens a wait: whoever listens also polls."""

import time
from typing import Self

import psycopg

from taskdb.db import driver
from taskdb.db.deadline import allowed_silence
from taskdb.db.dsn import Params
from taskdb.db.watched import WatchedConnection
from taskdb.errors import TaskDBError

# A hung connection sounds like a quiet store, so one that has been silent for this many deadlines is replaced.
_DEADLINES_OF_SILENCE = 4


class Listener:
    def __init__(self, params: Params | None) -> None:
        self._params = params
        self._connection: WatchedConnection | None = None
        self._longest_silence = _DEADLINES_OF_SILENCE * allowed_silence()

    def wait(self, seconds: float) -> bool:
        """Return True early if there may be work. That includes having just begun to listen."""
        if self._connection is not None and time.monotonic() - self._connection.alive_at > self._longest_silence:
            self.close()
        try:
            if self._connection is None and self._listen():
                return True
            if self._connection is not None:
                return bool(list(self._connection.notifies(timeout=seconds, stop_after=1)))
        except (psycopg.Error, TaskDBError):
            self.close()
        time.sleep(seconds)
        return False

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _listen(self) -> bool:
        if self._params is None:
            return False
        connection = self._connection = driver.connect(self._params)
        # A pooler makes up its own process ids, and would pass our notifications to other clients.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            self._params = None
            self.close()
            return False
        connection.execute("LISTEN task_db_work")
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
