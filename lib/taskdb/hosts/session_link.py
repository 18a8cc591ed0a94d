"""How the MCP server learns the session that the start hook gave to the agent's shell.

The hook and the server are both children of the host. The hook leaves the session in a file that is named after the
host's process, and the server looks there. Without such a file the server makes up a session, which locks nobody out.
"""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from taskdb.base.textfile import write_atomically

_SHELLS = ("sh", "bash", "dash", "zsh")


def announce(home: str, session: str) -> None:
    with suppress(OSError, ValueError, psutil.Error):
        path = _file(home, host_process())
        path.parent.mkdir(exist_ok=True)
        # A host that goes on to a second session, as after /clear, may still have shells in the first. Then nobody
        # can say which one its server speaks for, so the file is emptied.
        is_only_session = not path.exists() or path.read_text("utf-8") == session
        write_atomically(str(path), session if is_only_session else "", 0o600)
        for other in path.parent.glob("[0-9]*-*"):
            if not psutil.pid_exists(int(other.name.partition("-")[0])):
                other.unlink()


def announced(home: str) -> str | None:
    with suppress(OSError, ValueError, psutil.Error):
        return _file(home, host_process()).read_text("utf-8") or None
    return None


def host_process() -> psutil.Process:
    """A host may start its hooks and servers through a shell."""
    parent = psutil.Process(os.getppid())
    return psutil.Process(parent.ppid()) if parent.name() in _SHELLS else parent


def _file(home: str, host: psutil.Process) -> Path:
    # Process ids are used again, so the start time is part of the name.
    return Path(home, "sessions", f"{host.pid}-{host.create_time():.2f}")
