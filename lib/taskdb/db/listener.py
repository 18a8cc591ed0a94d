"""Waiting to hear of new work. It only shortens a wait: whoever listens also polls.

A notification wakes every listener, and each then claims. So only those with a seat listen. The others give their
connection back and rely on their polling, and a new task costs the same among 200 waiters as among 16.
"""

import random
import select
import time
from typing import Self

import psycopg

from taskdb.db import driver
from taskdb.db.deadline import allowed_silence
from taskdb.db.dsn import Params
from taskdb.db.failures import StoreFull
from taskdb.db.room import Room
from taskdb.db.watched import WatchedConnection
from taskdb.errors import TaskDBError

# A hung connection sounds like a quiet store, so one that has been silent for this many deadlines is replaced.
_DEADLINES_OF_SILENCE = 4
# One agent's crowd leaves seats for other agents.
SEATS_OF_AN_AGENT, SEATS = 16, 32
_SECONDS_AFTER_FAILURE = 1
SECONDS_WITHOUT_SEAT = 60.0
# A seat is an advisory lock, which ends with the connection. The scan stops at the first that it gets.
_TAKE_SEAT = """
SELECT FROM generate_series(1, %s) seat WHERE pg_try_advisory_lock(hashtext('task-db listener ' || %s), seat) LIMIT 1"""


class Listener:
    def __init__(self, params: Params | None) -> None:
        self._params = params
        self._connection: WatchedConnection | None = None
        self._longest_silence = _DEADLINES_OF_SILENCE * allowed_silence()
        self._next_try = 0.0

    def wait(self, seconds: float) -> bool:
        """Return True early if there may be work. That includes having just begun to listen."""
        if self._connection is not None and time.monotonic() - self._connection.alive_at > self._longest_silence:
            self.close()
        try:
            if self._connection is None and self._listen():
                return True
            if self._connection is not None:
                return _hears(self._connection, seconds)
        except StoreFull:
            self._stay_away(SECONDS_WITHOUT_SEAT)
        except (psycopg.Error, TaskDBError):
            self._stay_away(_SECONDS_AFTER_FAILURE)
        time.sleep(seconds)
        return False

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _stay_away(self, seconds: float) -> None:
        """For a varying time, so that workers that were started together don't come back together."""
        self.close()
        self._next_try = time.monotonic() + seconds * random.uniform(0.5, 1)

    def _listen(self) -> bool:
        if self._params is None or time.monotonic() < self._next_try:
            return False
        connection = self._connection = driver.connect(self._params)
        # A pooler makes up its own process ids, and would pass our notifications to other clients.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            self._params = None
            self.close()
            return False
        rows = ((SEATS_OF_AN_AGENT, connection.info.user), (SEATS, ""))
        if not all(connection.execute(_TAKE_SEAT, row).rowcount for row in rows) or Room.of(connection).is_full:
            self._stay_away(SECONDS_WITHOUT_SEAT)
            return False
        connection.execute("LISTEN task_db_work")
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _hears(connection: WatchedConnection, seconds: float) -> bool:
    """Not psycopg's `notifies`, which spins through the last millisecond of each wait, ten times a second here."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    if not poller.poll(max(1000 * seconds, 0)):
        return False
    connection.pgconn.consume_input()
    connection.alive_at = time.monotonic()
    return bool(list(iter(connection.pgconn.notifies, None)))
