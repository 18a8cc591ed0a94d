"""The transport for whatever stays running: psycopg."""

import select
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from taskdb.db import failures
from taskdb.db.deadline import allowed_silence, with_unique_name
from taskdb.db.dsn import Params
from taskdb.db.room import Room
from taskdb.db.watched import Inquiry, WatchedConnection

Connection = psycopg.Connection[Any]
MAX_CONNECTIONS = 10
# When an unused connection is given back. The last one outlasts the pause between two renewals of a lease, so that
# whoever holds a task doesn't lose its place on a full server.
SPARE_SECONDS, LAST_SECONDS = 5.0, 60.0
# After a refusal, the server is not asked again for this long.
REFUSED_SECONDS = 2.0
# On a crowded server, a call waits this long for one of its process's connections before it opens another.
_SHARING_SECONDS = 1.0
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

    def __init__(self, params: Params, leaves_room: bool = False) -> None:
        self._params = params
        self._leaves_room = leaves_room
        self._seconds = allowed_silence()
        self._idle: list[WatchedConnection] = []
        self._busy: set[WatchedConnection] = set()
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        # Guards the two collections above, and what follows.
        self._changed = threading.Condition()
        self._opening = 0
        self._crowded_until = self._refused_until = 0.0
        self._refusal = ("", "")
        self._stop_tidying: threading.Event | None = None

    def run(self, statement: str, documents: list[str], role: str | None = None) -> Any:
        self._wait_for_slot()
        try:
            connection = self._take()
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
        with self._changed:
            while self._idle:
                self._idle.pop().close()
            self._tidy_while_needed()

    def _wait_for_slot(self) -> None:
        """For as long as the calls that hold the slots show signs of life."""
        began = time.monotonic()
        while not self._slots.acquire(timeout=self._seconds / 3):
            alive_at = max([began, *(connection.alive_at for connection in self._busy.copy())])
            if time.monotonic() - alive_at >= self._seconds:
                raise failures.no_free_connection(self._seconds)

    def _take(self) -> WatchedConnection:
        """A process that has a connection is never refused: its calls take turns on it."""
        began = time.monotonic()
        while True:
            with self._changed:
                if connection := self._take_idle():
                    self._busy.add(connection)
                    return connection
                now, has_one = time.monotonic(), bool(self._busy or self._opening)
                can_share = has_one and now < began + _SHARING_SECONDS
                if now < self._refused_until and not has_one:
                    raise failures.StoreFull(*self._refusal)
                if now < self._refused_until or (can_share and now < self._crowded_until):
                    self._changed.wait(_SHARING_SECONDS / 4)
                    continue
                self._opening += 1
            try:
                connection = self._open(can_share)
            except failures.StoreFull as refusal:
                self._refusal, self._refused_until = (refusal.message, refusal.hint), time.monotonic() + REFUSED_SECONDS
                if not has_one:
                    raise
            finally:
                with self._changed:
                    self._opening -= 1
                    self._busy.update([connection] if connection else [])
                    self._changed.notify_all()
            if connection:
                return connection

    def _open(self, can_share: bool) -> WatchedConnection | None:
        """None if the server is crowded, and the call had better wait for its turn."""
        connection = connect(self._params)
        if not self._leaves_room:
            return connection
        with ExitStack() as unless_admitted:
            unless_admitted.callback(connection.close)
            try:
                room = Room.of(connection)
            except psycopg.Error as error:
                raise failures.connect_failed(str(error)) from None
            if room.is_crowded:
                self._crowded_until = time.monotonic() + LAST_SECONDS
            if room.is_full:
                raise failures.past_the_limit(room.limit)
            if room.is_crowded and can_share:
                return None
            unless_admitted.pop_all()
        return connection

    def _put_back(self, connection: WatchedConnection) -> None:
        with self._changed:
            self._busy.remove(connection)
            self._changed.notify()
            if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                self._idle.append(connection)
                self._tidy_while_needed()
            else:
                connection.close()
                # What broke this one has likely broken the others, and each would cost a call its whole deadline.
                self.close()

    def _take_idle(self) -> WatchedConnection | None:
        """The one that was used last, so that those which aren't needed grow old."""
        while self._idle:
            connection = self._idle.pop()
            # A server only speaks on an idle connection to say goodbye.
            poller = select.poll()
            poller.register(connection.fileno(), select.POLLIN)
            if not poller.poll(0):
                return connection
            connection.close()
        return None

    def _give_back_unused(self) -> None:
        with self._changed:
            for connection in self._idle.copy():
                is_last = len(self._idle) + len(self._busy) == 1
                if time.monotonic() - connection.alive_at >= (LAST_SECONDS if is_last else SPARE_SECONDS):
                    self._idle.remove(connection)
                    connection.close()
            self._tidy_while_needed()

    def _tidy_while_needed(self) -> None:
        """The thread has only a weak reference, so a client that is dropped unclosed still disconnects at once."""
        if self._idle and not self._stop_tidying:
            self._stop_tidying = threading.Event()
            arguments = (weakref.WeakMethod(self._give_back_unused), self._stop_tidying)
            threading.Thread(target=_repeat, args=arguments, name="task-db connections", daemon=True).start()
        elif self._stop_tidying and not (self._idle or self._busy):
            self._stop_tidying.set()
            self._stop_tidying = None


def _repeat(method: weakref.WeakMethod[Callable[[], None]], stopped: threading.Event) -> None:
    while not stopped.wait(SPARE_SECONDS / 2) and (step := method()):
        step()
        del step


def run_joined(connection: Connection, statement: str, documents: list[str]) -> Any:
    """Run on the caller's connection, inside whatever transaction it has open."""
    if connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
        return run_on(connection, statement, documents)
    # A savepoint, so that a refusal doesn't abort the caller's own work.
    with connection.transaction():
        return run_on(connection, statement, documents)
