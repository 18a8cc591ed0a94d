"""The PostgreSQL process: creating its data folder, starting it, finding it and stopping it."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from taskdb.db.private import processes
from taskdb.db.private.account import Account
from taskdb.db.private.layout import PORT, SOCKET_NAME, SUPERUSER, Layout
from taskdb.errors import Unavailable

PATIENCE_SECONDS = 120
_MAX_LOG_BYTES = 10 * 2**20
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


class Server:
    def __init__(self, layout: Layout, account: Account) -> None:
        self._layout = layout
        self._account = account
        self._pid_file = Path(layout.data, "postmaster.pid")
        self._socket = Path(layout.sockets, SOCKET_NAME)

    def major(self) -> int | None:
        """The major version that made the data folder, or None if there is none yet."""
        version_file = Path(self._layout.data, "PG_VERSION")
        return int(version_file.read_text()) if version_file.exists() else None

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

    def pid(self) -> int | None:
        """The running server's process. A pid file outlives a crash, and may name a stranger by now."""
        lines = self._pid_lines()
        if lines and lines[0].isdecimal() and processes.is_server(int(lines[0]), self._layout.data):
            return int(lines[0])
        return None

    def start(self, programs: str, *options: str) -> None:
        """Return once the server accepts connections, whoever started it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        child = None
        while time.monotonic() < deadline:
            if child and child.poll() is not None:
                if "still in use" not in self._last_complaint():
                    break
                processes.end_orphans(self._layout.data)
                child = None
                time.sleep(0.2)
            elif self.pid() is None:
                child = child or self._spawn(programs, options)
            elif [line.strip() for line in self._pid_lines()[7:8]] == ["ready"]:
                if self._socket.exists():
                    return
                # A cleaner of /tmp has taken the socket, and only a restart makes a new one.
                self.stop()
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
        pid = self.pid()
        if pid is None:
            return False
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGINT)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while processes.is_server(pid, self._layout.data):
            if time.monotonic() > deadline:
                raise Unavailable(f"PostgreSQL (process {pid}) did not stop", f"See {self._layout.log}.")
            time.sleep(0.02)
        return True

    def _spawn(self, programs: str, options: tuple[str, ...]) -> subprocess.Popen[bytes]:
        self._account.make_folder(self._layout.sockets)
        # PostgreSQL would trust these lock files if their process id now belonged to something else.
        self._pid_file.unlink(missing_ok=True)
        Path(f"{self._socket}.lock").unlink(missing_ok=True)
        log = self._layout.log
        if os.path.exists(log) and os.path.getsize(log) > _MAX_LOG_BYTES:
            os.replace(log, f"{log}.old")
        command = [
            *(f"{programs}/postgres", "-D", self._layout.data, "-p", PORT, "-k", self._layout.sockets),
            *("--listen_addresses=", "--unix_socket_permissions=0700"),
            *(f"--cluster_name={processes.cluster_name(self._layout.data)}", *options),
        ]
        with open(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as output:
            child = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self._account.process_options(),
            )
        # A caller that outlives the server must not keep it as a zombie.
        threading.Thread(target=child.wait, daemon=True).start()
        return child

    def _pid_lines(self) -> list[str]:
        try:
            return self._pid_file.read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return []

    def _last_complaint(self) -> str:
        lines = Path(self._layout.log).read_text(errors="replace").splitlines()[-10:]
        serious = [line for line in lines if "FATAL:" in line or "PANIC:" in line]
        return (serious or lines or ["it left no message"])[-1]
