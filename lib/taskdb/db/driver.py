"""The transport for whatever stays running: psycopg."""

import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from taskdb.db import failures
from taskdb.db.deadline import allowed_silence, with_unique_name
from taskdb.db.dsn import Params
from taskdb.db.watched import Inquiry, WatchedConnection

Connection = psycopg.Connection[Any]
MAX_CONNECTIONS = 10
# The timeout makes the server drop the transaction's locks if we are cut off before the commit.
_TAKE_ROLE = "SELECT set_config('role', %s, true), set_config('idle_in_transaction_session_timeout', %s, true)"


def connect(params: Params) -> WatchedConnection:
    params, seconds = with_unique_name(params), allowed_silence()
    try:
        return WatchedConnection.open(params, seconds, Inquiry(params, seconds))
    except psycopg.Error as error:
        raise failures.connect_failed(str(error)) from None


@contextmanager
def our_errors(connection: Connection) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if connection.closed or error.sqlstate is None:
            raise failures.connection_lost() from None
        raise failures.refusal(error.sqlstate, error.diag.message_primary or "", error.diag.message_hint) from None


def run_on(connection: Connection, statement: str, documents: list[str]) -> Any:
    with our_errors(connection), connection.cursor(row_factory=tuple_row) as cursor:
        return cursor.execute(statement, documents).fetchall()[0][0]


class DriverTransport:
    """Reuses connections, and is safe to share between threads.

    psycopg's pool connects in the background and reports only a timeout. Here the caller must learn
    at once why a connection failed, to restart the private cluster or to name the fix.
    """

    def __init__(self, params: Params) -> None:
        self._params = params
        self._seconds = allowed_silence()
        self._idle: list[WatchedConnection] = []
        self._busy: set[WatchedConnection] = set()
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)

    def run(self, statement: str, documents: list[str], role: str | None = None) -> Any:
        self._wait_for_slot()
        try:
            connection = self._take_idle() or connect(self._params)
            self._busy.add(connection)
            try:
                if role is None:
                    return run_on(connection, statement, documents)
                with our_errors(connection), connection.transaction():
                    connection.execute(_TAKE_ROLE, [role, f"{2 * self._seconds:f}s"])
                    return run_on(connection, statement, documents)
            finally:
                self._put_back(connection)
        finally:
            self._slots.release()

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _wait_for_slot(self) -> None:
        """For as long as the calls that hold the slots show signs of life."""
        began = time.monotonic()
        while not self._slots.acquire(timeout=self._seconds / 3):
            alive_at = max([began, *(connection.alive_at for connection in self._busy.copy())])
            if time.monotonic() - alive_at >= self._seconds:
                raise failures.no_free_connection(self._seconds)

    def _put_back(self, connection: WatchedConnection) -> None:
        self._busy.remove(connection)
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()
            # What broke this one has likely broken the others, and each would cost a call its whole deadline.
            self.close()

    def _take_idle(self) -> WatchedConnection | None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            # A server only speaks on an idle connection to say goodbye.
            poller = select.poll()
            poller.register(connection.fileno(), select.POLLIN)
            if not poller.poll(0):
                return connection
            connection.close()


def run_joined(connection: Connection, statement: str, documents: list[str]) -> Any:
    """Run on the caller's connection, inside whatever transaction it has open."""
    if connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
        return run_on(connection, statement, documents)
    # A savepoint, so that a refusal doesn't abort the caller's own work.
    with connection.transaction():
        return run_on(connection, statement, documents)
