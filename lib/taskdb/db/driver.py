"""The transport for whatever stays running: psycopg."""

import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from taskdb.db import failures
from taskdb.db.dsn import Params, format_dsn

Connection = psycopg.Connection[Any]
MAX_CONNECTIONS = 10


def connect(params: Params) -> Connection:
    try:
        # No prepared statements, which PgBouncer in transaction mode may not carry.
        return psycopg.connect(format_dsn(params), autocommit=True, prepare_threshold=None)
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
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)

    def run(self, statement: str, documents: list[str], role: str | None = None) -> Any:
        with self._slots:
            connection = self._take_idle() or connect(self._params)
            try:
                if role is None:
                    return run_on(connection, statement, documents)
                with our_errors(connection), connection.transaction():
                    connection.execute("SELECT set_config('role', %s, true)", [role])
                    return run_on(connection, statement, documents)
            finally:
                if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _take_idle(self) -> Connection | None:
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
