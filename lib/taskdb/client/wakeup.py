"""Starting a notifier in the background, so that messages arrive with no service and no command waits."""

import os
import sys
from binascii import crc32
from contextlib import suppress

from taskdb.base.settings import SHARED, Settings
from taskdb.base.textfile import write_atomically
from taskdb.errors import TaskDBError

MAX_LOG_BYTES = 2**20


def is_configured(settings: Settings) -> bool:
    return bool(settings.get("TELEGRAM_BOT_TOKEN") and settings.get("TELEGRAM_CHAT_ID"))


def claim(settings: Settings) -> int | None:
    """Lock the place of this machine's notifier and return the lock's descriptor, or None if it is taken.

    There is one place for each combination of settings, so a notifier with old ones keeps no new one out.
    """
    from taskdb.base.locks import try_lock
    from taskdb.db.private import home

    with home.usable(settings.home):
        return try_lock(_path(settings, _digest(settings), "lock"))


def is_latest(settings: Settings) -> bool:
    """Whether the latest change to this store on this machine was made with these settings."""
    with suppress(OSError), open(_path(settings, _digest_of(settings.dsn), "latest"), encoding="ascii") as file:
        return file.read() == _digest(settings)
    return False


def ensure_notifier(settings: Settings) -> None:
    # The change is stored and queued, so failing here must not fail the call. The doctor reports a backlog.
    with suppress(OSError, TaskDBError):
        lock = claim(settings)
        try:
            if not is_latest(settings):
                write_atomically(_path(settings, _digest_of(settings.dsn), "latest"), _digest(settings))
            if lock is not None:
                _spawn(settings, lock)
        finally:
            if lock is not None:
                os.close(lock)


def _digest(settings: Settings) -> str:
    return _digest_of([settings.dsn, *(settings.get(name) for name in SHARED if name != "TASKS_DSN")])


def _digest_of(value: object) -> str:
    return f"{crc32(ascii(value).encode()):08x}"


def _path(settings: Settings, digest: str, kind: str) -> str:
    return os.path.join(settings.home, f"notifier-{digest}.{kind}")


def _spawn(settings: Settings, lock: int) -> None:
    import subprocess
    import threading

    from taskdb.base.logs import trim_log

    log = os.path.join(settings.home, "notifier.log")
    trim_log(log, MAX_LOG_BYTES)
    with open(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as output:
        # The child inherits the lock, so a burst of commands starts one notifier, not one each.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "taskdb", "notify", "--holding-lock", str(lock)],
            env=os.environ | {"TASKS_HOME": settings.home, "TASKS_DSN": settings.dsn or ""},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock],
            start_new_session=True,
        )
    threading.Thread(target=child.wait, daemon=True).start()
