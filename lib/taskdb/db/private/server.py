"""The PostgreSQL process: creating its data folder, starting it and stopping it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from taskdb.base.logs import SERVER_LOG_BYTES, trim_log
from taskdb.db.private import processes
from taskdb.db.private.account import Account
from taskdb.db.private.home import SANDBOX_HINT
from taskdb.db.private.layout import PORT, SUPERUSER, Layout
from taskdb.db.private.presence import Knock, Presence
from taskdb.errors import Unavailable

PATIENCE_SECONDS = 120
# 200 idle workers and MCP servers, those of them that listen, and the room that db/room.py keeps for the owner.
CONNECTIONS = 300
# What initdb writes. Any other number is the owner's choice, or the most that the machine could take.
STOCK_CONNECTIONS = 100
# How long the children of a killed server get to exit, where they can't be seen and ended.
_ORPHAN_SECONDS = 5
# One segment of the write-ahead log.
_LEAST_FREE_BYTES = 16 * 2**20
_SETTINGS = """
# task-db: the log names no statement, because statements carry the text of tasks.
log_min_error_statement = panic
log_error_verbosity = terse
log_checkpoints = off
# Each command is a new connection, which would otherwise load these first.
shared_preload_libraries = 'plpgsql, dict_snowball'
# Listings count from the index alone, which needs a recent vacuum.
autovacuum_naptime = 20s
autovacuum_vacuum_scale_factor = 0.05
autovacuum_vacuum_insert_scale_factor = 0.05
"""
# On macOS every other method leaves a commit in the drive's cache. Given at each start, so older clusters get it too.
_PLATFORM_OPTIONS = {"darwin": ["--wal_sync_method=fsync_writethrough"]}


class Server:
    def __init__(self, layout: Layout, account: Account) -> None:
        self._layout = layout
        self._account = account
        self.presence = Presence(layout)

    def major(self) -> int | None:
        """The major version that made the data folder, or None if there is none yet."""
        try:
            return int(Path(self._layout.data, "PG_VERSION").read_text())
        except FileNotFoundError:
            return None

    def create(self, programs: str) -> None:
        # Made under another name, so that an interrupted initdb never looks like a cluster.
        draft = self._layout.data + ".new"
        # Search folds case by the character locale, and not every system has the same ones.
        for characters in ("C.UTF-8", "en_US.UTF-8", "C"):
            shutil.rmtree(draft, ignore_errors=True)
            self._account.make_folder(draft)
            done = self._account.run(
                *(f"{programs}/initdb", "--pgdata", draft, "--username", SUPERUSER, "--data-checksums"),
                *("--auth-local=trust", "--auth-host=reject", "--encoding=UTF8"),
                *("--locale=C", f"--lc-ctype={characters}"),
            )
            if "locale" not in done.stderr or done.returncode == 0:
                break
        if done.returncode:
            raise Unavailable(
                f"could not create the database: {' '.join(done.stderr.split())}",
                "Fix that cause and try again, or set TASKS_DSN to use another server.",
            )
        with open(f"{draft}/postgresql.conf", "a") as config:
            config.write(_SETTINGS)
        os.rename(draft, self._layout.data)

    def start(self, programs: str, *options: str) -> None:
        """Return once the server accepts connections, whoever started it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        child = None
        while time.monotonic() < deadline:
            if child and child.poll() is not None:
                # A killed server that held no lock has left children, which keep its shared memory.
                if "still in use" not in self._last_complaint():
                    break
                processes.end_orphans(self._layout.data)
                child = None
                time.sleep(0.2)
            elif child:
                if self.presence.pid() == child.pid and self.presence.is_ready():
                    self.presence.record_lock_holder()
                    return
            elif not self.presence.is_running():
                child = self._replace_dead_server(programs, options)
            elif self._running_server_is_ready():
                return
            time.sleep(0.02)
        # On a full disk it can't even log why.
        is_full = shutil.disk_usage(self._layout.data).free < _LEAST_FREE_BYTES
        hint = (
            f"Free some disk space for {self._layout.home}. Nothing is lost." if is_full else f"See {self._layout.log}."
        )
        raise Unavailable(
            f"PostgreSQL did not start: {'the disk is full' if is_full else self._last_complaint()}", hint
        )

    def stop(self) -> bool:
        """Roll back open transactions and shut down. Returns whether it was running."""
        if self.major() is None or not self.presence.is_running():
            return False
        if (pid := self.presence.pid()) is None:
            raise Unavailable(
                "PostgreSQL is running, but its process can't be seen from here, so it was not stopped",
                "A sandbox or a container is the likely cause. Run `task-db db stop` where the server was started.",
            )
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGINT)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while processes.is_server(pid, self._layout.data):
            if time.monotonic() > deadline:
                raise Unavailable(f"PostgreSQL (process {pid}) did not stop", f"See {self._layout.log}.")
            time.sleep(0.02)
        return True

    def _has_stock_connections(self, programs: str) -> bool:
        """Asked at each start, so that older clusters get the higher limit too."""
        setting = self._account.run(f"{programs}/postgres", "-D", self._layout.data, "-C", "max_connections")
        return setting.stdout.strip() == str(STOCK_CONNECTIONS)

    def _running_server_is_ready(self) -> bool:
        pid = self.presence.pid()
        if pid and not self.presence.is_ready():
            return False
        if (knock := self.presence.knock()) is not Knock.OUT_OF_REACH:
            return knock is Knock.ANSWERED
        if pid and not self.presence.socket.exists() and not processes.sees_file(pid, self.presence.socket):
            # A cleaner of /tmp has taken the socket, and only a restart makes a new one.
            self.stop()
            return False
        if pid or self.presence.is_locked():
            raise Unavailable("the task store is running, but its socket can't be reached from here", SANDBOX_HINT)
        raise Unavailable(
            "the task store seems to be running, but neither its process nor its socket can be reached from here",
            f"{SANDBOX_HINT} If you are sure that no PostgreSQL uses the folder, delete {self.presence.pid_file}.",
        )

    def _replace_dead_server(self, programs: str, options: tuple[str, ...]) -> subprocess.Popen[bytes] | None:
        deadline = time.monotonic() + _ORPHAN_SECONDS
        while (lock := self.presence.take_lock()) is None:
            if self.presence.pid() or self.presence.knock() is Knock.ANSWERED:
                return None
            if time.monotonic() > deadline:
                raise Unavailable(
                    "PostgreSQL has died, and processes that can't be seen from here still use its data",
                    "A sandbox or a container is the likely cause. Run `task-db db start` outside it.",
                )
            processes.end_orphans(self._layout.data)
            time.sleep(0.05)
        try:
            return self._spawn(programs, options, lock)
        finally:
            os.close(lock)

    def _spawn(self, programs: str, options: tuple[str, ...], lock: int) -> subprocess.Popen[bytes]:
        self._account.make_folder(self._layout.sockets)
        # PostgreSQL would trust these lock files if their process id now belonged to something else.
        self.presence.pid_file.unlink(missing_ok=True)
        Path(f"{self.presence.socket}.lock").unlink(missing_ok=True)
        log = self._layout.log
        trim_log(log, SERVER_LOG_BYTES)
        command = [
            *(f"{programs}/postgres", "-D", self._layout.data, "-p", PORT, "-k", self._layout.sockets),
            *("--listen_addresses=", "--unix_socket_permissions=0700", *_PLATFORM_OPTIONS.get(sys.platform, ())),
            *([f"--max_connections={CONNECTIONS}"] if self._has_stock_connections(programs) else []),
            *(f"--cluster_name={processes.cluster_name(self._layout.data)}", *options),
        ]
        with open(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as output:
            child = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                pass_fds=[lock],
                start_new_session=True,
                **self._account.process_options(),
            )
        # A caller that outlives the server must not keep it as a zombie.
        threading.Thread(target=child.wait, daemon=True).start()
        return child

    def _last_complaint(self) -> str:
        lines = Path(self._layout.log).read_text(errors="replace").splitlines()[-10:]
        serious = [line for line in lines if "FATAL:" in line or "PANIC:" in line]
        return (serious or lines or ["it left no message"])[-1]
