"""Telling this cluster's processes from all others on the machine."""

import os
import signal
import subprocess
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_HAS_PROC = os.path.isdir("/proc/self")


def cluster_name(data: str) -> str:
    """PostgreSQL puts this in the title of each of its child processes."""
    return f"task-db-{sha256(os.fsencode(data)).hexdigest()[:16]}"


def is_server(pid: int, data: str) -> bool:
    """Whether this process is a live PostgreSQL server on this data folder."""
    command = _command_of(pid)
    if f"/postgres -D {data} " in command + " ":
        return True
    # The folder may have been renamed, or the server started by hand.
    with suppress(OSError):
        is_postgres = os.path.basename(command.partition(" -")[0].strip()) in ("postgres", "postmaster")
        return is_postgres and os.path.samefile(f"/proc/{pid}/cwd", data)
    return False


def end_orphans(data: str) -> None:
    """End the children of a killed server.

    They keep its shared memory, so no new server can start, and one that waits for a lock of a killed
    sibling would wait forever. Recovery rolls back what they had not committed.
    """
    title = f"postgres: {cluster_name(data)}: "
    pids = os.listdir("/proc") if _HAS_PROC else _ps("-ax", "-o", "pid=").split()
    for pid in map(int, filter(str.isdecimal, pids)):
        if _command_of(pid).startswith(title):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def _command_of(pid: int) -> str:
    if not _HAS_PROC:
        return _ps("-ww", "-o", "command=", "-p", str(pid)).strip()
    try:
        return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).replace("\0", " ")
    except OSError:
        return ""


def _ps(*options: str) -> str:
    return os.fsdecode(subprocess.run(["ps", *options], capture_output=True).stdout)
