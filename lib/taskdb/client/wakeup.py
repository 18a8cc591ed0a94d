"""Starting a notifier in the background, so that messages arrive with no service and no command waits."""

import os
import sys
from contextlib import suppress

from taskdb.errors import TaskDBError
from taskdb.settings import SHARED, Settings

_MAX_LOG_BYTES = 2**20


def is_configured(settings: Settings) -> bool:
    return bool(settings.get("TELEGRAM_BOT_TOKEN") and settings.get("TELEGRAM_CHAT_ID"))


def claim(settings: Settings) -> int | None:
    """Lock the place of this machine's notifier and return the lock's descriptor, or None if it is taken.

    There is one place for each combination of settings, so a notifier with old ones keeps no new one out.
    """
    import fcntl
    from binascii import crc32

    from taskdb.db.private import home

    digest = crc32(repr([settings.dsn, *(settings.get(name) for name in SHARED if name != "TASKS_DSN")]).encode())
    with home.usable(settings.home):
        lock = os.open(os.path.join(settings.home, f"notifier-{digest:08x}.lock"), os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock


def ensure_notifier(settings: Settings) -> None:
    # The change is stored and queued, so failing here must not fail the call. The doctor reports a backlog.
    with suppress(OSError, TaskDBError):
        if (lock := claim(settings)) is not None:
            try:
                _spawn(settings, lock)
            finally:
                os.close(lock)


def _spawn(settings: Settings, lock: int) -> None:
    import subprocess
    import threading

    log = os.path.join(settings.home, "notifier.log")
    if os.path.exists(log) and os.path.getsize(log) > _MAX_LOG_BYTES:
        os.replace(log, f"{log}.old")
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
