"""A psycopg connection on which nothing waits for ever."""

import math
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any, Self

import psycopg

from taskdb.db import failures
from taskdb.db.deadline import Deadline
from taskdb.db.dsn import Params, format_dsn
from taskdb.errors import Unavailable

_WAITS_FOR_CLIENT = "coalesce(wait_event IN ('ClientRead', 'ClientWrite'), false)"
_IS_AT_WORK = f"SELECT NOT {_WAITS_FOR_CLIENT} FROM pg_stat_activity WHERE application_name = %s"
# Outside a transaction, a pooler's server connection is no longer ours, though it still has our name.
_END = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    f" WHERE application_name = %s AND {_WAITS_FOR_CLIENT} AND (xact_start IS NOT NULL OR pid = %s)"
)


class Inquiry:
    """Asks the server about one connection, which `with_unique_name` has named, on others."""

    def __init__(self, params: Params, seconds: float) -> None:
        self._name = params["application_name"]
        self._seconds = seconds / 3
        self._params = params | {"application_name": "task-db inquiry", "connect_timeout": str(math.ceil(seconds / 3))}
        self._was_found = False

    def is_at_work(self) -> bool:
        self._was_found = False
        try:
            backends = self._ask(_IS_AT_WORK, self._name)
        except (psycopg.Error, Unavailable) as error:
            # A server with no room for the question is alive, and likely slow.
            return any(words in str(error) for words in failures.SERVER_IS_FULL)
        self._was_found = bool(backends)
        return (True,) in backends

    def end_backend(self, pid: int = 0) -> None:
        """The server may never hear that we hung up. It would keep our locks, or run our request much later."""
        if self._was_found:
            with suppress(psycopg.Error, Unavailable):
                self._ask(_END, self._name, pid)

    def _ask(self, query: str, *values: object) -> list[Any]:
        with closing(WatchedConnection.open(self._params, self._seconds, None)) as connection:
            return connection.execute(query, values).fetchall()


class WatchedConnection(psycopg.Connection[Any]):
    alive_at: float
    _seconds: float
    _inquiry: Inquiry | None

    @classmethod
    def open(cls, params: Params, seconds: float, inquiry: Inquiry | None) -> Self:
        # No prepared statements, which PgBouncer in transaction mode may not carry.
        connection = cls.connect(format_dsn(params), autocommit=True, prepare_threshold=None)
        connection.alive_at, connection._seconds, connection._inquiry = time.monotonic(), seconds, inquiry
        return connection

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **options: Any) -> Any:
        """Every statement, commit and COPY of psycopg's waits for the socket here."""
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg sends in what the socket is ready for, and ten times a second that it is ready for nothing."""
        deadline = None
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    deadline, self.alive_at = None, time.monotonic()
                # A listener is silent too, but is owed no answer.
                elif self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                    deadline = deadline or Deadline(self._seconds, self._is_at_work)
                    if deadline.has_passed():
                        self._hang_up()
                        raise failures.no_answer(self._seconds)
                    self.alive_at = deadline.alive_at
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _is_at_work(self) -> bool:
        return self._inquiry is not None and self._inquiry.is_at_work()

    def _hang_up(self) -> None:
        pid = self.pgconn.backend_pid
        self.close()
        if self._inquiry:
            self._inquiry.end_backend(pid)
