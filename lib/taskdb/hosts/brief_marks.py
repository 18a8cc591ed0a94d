"""Small files in TASKS_HOME/sessions through which hooks and servers see to it that a session gets its brief once."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

from taskdb.base.locks import locked
from taskdb.hosts.session_link import host_process

# A host runs all the hooks of one event within this time.
_SAME_EVENT_SECONDS = 10
_KEPT_SECONDS = 24 * 3600


def is_first_to_brief(home: str, *event: str) -> bool:
    """False if another hook, say a project's beside the user's, has just answered this event of this host."""
    with suppress(OSError, psutil.Error):
        mark = _mark(home, "briefed", str(host_process().pid), *event)
        with locked(str(mark)):
            if mark.read_bytes() and time.time() - mark.stat().st_mtime < _SAME_EVENT_SECONDS:
                return False
            mark.write_bytes(b"given")
        for other in mark.parent.glob("brief*"):
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                other.unlink()
    return True


def owe_brief(home: str, profile: str, folder: str) -> None:
    """Cursor may drop what its start hook prints. So the hook leaves word for the server, which sends it again."""
    with suppress(OSError):
        _mark(home, "brief-owed", profile, os.path.realpath(folder)).touch()


def take_owed_brief(home: str, profile: str, folder: str) -> bool:
    with suppress(OSError):
        _mark(home, "brief-owed", profile, os.path.realpath(folder)).unlink()
        return True
    return False


def note_plugin_ran(home: str, root: str) -> None:
    with suppress(OSError):
        _mark(home, "plugin-ran", os.path.realpath(root)).touch()


def has_plugin_run(home: str, root: Path) -> bool:
    """Whether the host has run the start hook since it last replaced this copy of the plugin."""
    with suppress(OSError):
        return _mark(home, "plugin-ran", os.path.realpath(root)).stat().st_mtime >= root.stat().st_mtime
    return False


def _mark(home: str, kind: str, *key: str) -> Path:
    folder = Path(home, "sessions")
    folder.mkdir(exist_ok=True)
    return folder / f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"
