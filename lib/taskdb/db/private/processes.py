"""This cluster's processes, as far as they can be seen from here. A sandbox hides them: see presence.py."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import psutil


def cluster_name(data: str) -> str:
    """PostgreSQL puts this in the title of each of its child processes."""
    return f"task-db-{sha256(os.fsencode(data)).hexdigest()[:16]}"


def is_server(pid: int, data: str) -> bool:
    """Whether this process is a live PostgreSQL server on this data folder."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if _is_postmaster(process):
            # The second test is for a folder that was renamed, or a server started by hand.
            return process.cmdline()[1:3] == ["-D", data] or os.path.samefile(process.cwd(), data)
    return False


def sees_file(pid: int, path: Path) -> bool:
    """Whether the file exists for that process, whose /tmp may not be ours. Only Linux can tell."""
    return os.path.exists(f"/proc/{pid}/root{path}")


def end_orphans(data: str) -> None:
    """End the children of a killed server.

    They keep its lock and its shared memory, so no new server can start, and one that waits for a killed
    sibling would wait forever. Recovery rolls back what they had not committed.
    """
    title = f"postgres: {cluster_name(data)}: "
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if " ".join(process.cmdline()).startswith(title) and not _is_postmaster(process.parent()):
                process.kill()


def _is_postmaster(process: psutil.Process | None) -> bool:
    with suppress(psutil.NoSuchProcess):
        command = process.cmdline() if process else []
        return bool(command) and os.path.basename(command[0]) in ("postgres", "postmaster")
    return False
