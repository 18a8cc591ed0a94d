"""Whether a server is using the data folder. A wrong "no" starts a second server, which destroys the store.

A process list can't say no. A sandbox or a container has its own, and its own shared memory, which also
blinds PostgreSQL's guard against a second server. So each server inherits a file lock, and it and its children
hold that lock until the last of them has gone.

A server that was started by hand or by release 0.1.0 holds no lock. It counts as dead only on other proof.
"""

import os
import socket
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import psutil

from taskdb.base import locks
from taskdb.db.private import processes
from taskdb.db.private.layout import SOCKET_NAME, Layout


class Knock(Enum):
    """What came of connecting to the server's socket."""

    ANSWERED = auto()
    # The socket is there, and no process listens on it.
    REFUSED = auto()
    # It is missing, or this process may not use it. That says nothing about the server.
    OUT_OF_REACH = auto()


class Presence:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.pid_file = Path(layout.data, "postmaster.pid")
        self.socket = Path(layout.sockets, SOCKET_NAME)
        # Every cluster has this file, nothing rewrites it, and nobody takes it for a stale lock to delete.
        self._lock = os.path.join(layout.data, "PG_VERSION")

    def pid(self) -> int | None:
        """The server's process, if it can be seen from here. A pid file outlives a crash, and may name a stranger."""
        pid = self._recorded_pid()
        return pid if pid and processes.is_server(pid, self._layout.data) else None

    def is_ready(self) -> bool:
        return [line.strip() for line in self._pid_lines()[7:8]] == ["ready"]

    def is_locked(self) -> bool:
        return locks.is_locked(self._lock)

    def is_running(self) -> bool:
        """False only on proof. The children that a killed server left behind don't count."""
        if self.pid():
            return True
        if (knock := self.knock()) is not Knock.OUT_OF_REACH:
            return knock is Knock.ANSWERED
        return self.is_locked() or not self._pid_file_is_stale()

    def take_lock(self) -> int | None:
        """The descriptor for a new server to inherit, or None while any process of an old one may live."""
        return None if self.is_running() else locks.try_lock(self._lock)

    def record_lock_holder(self) -> None:
        """Note that the server in the pid file holds the lock, so that a free lock will prove it dead."""
        # A full disk must not stop the server. Without the note, the other proofs apply.
        with suppress(OSError):
            Path(self._layout.lock_holder).write_text(self._start_time())

    def knock(self) -> Knock:
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                probe.connect(str(self.socket))
        except ConnectionRefusedError:
            return Knock.REFUSED
        except BlockingIOError:
            pass  # Its queue of new connections is full.
        except OSError:
            return Knock.OUT_OF_REACH
        return Knock.ANSWERED

    def _pid_file_is_stale(self) -> bool:
        """For when the lock is free and the socket tells nothing."""
        if (pid := self._recorded_pid()) is None or self.pid_file.stat().st_mtime < psutil.boot_time():
            return True
        with suppress(FileNotFoundError):
            if Path(self._layout.lock_holder).read_text() == self._start_time():
                return True
        # A copy of a running store has the original's pid file.
        with suppress(IndexError, OSError):
            original = self._pid_lines()[1]
            return processes.is_server(pid, original) and not os.path.samefile(original, self._layout.data)
        return False

    def _start_time(self) -> str:
        """This tells one server from the next, where a container gives each the same process id."""
        return "".join(self._pid_lines()[2:3])

    def _recorded_pid(self) -> int | None:
        lines = self._pid_lines()
        return int(lines[0]) if lines and lines[0].isdecimal() else None

    def _pid_lines(self) -> list[str]:
        try:
            return os.fsdecode(self.pid_file.read_bytes()).splitlines()
        except FileNotFoundError:
            return []
