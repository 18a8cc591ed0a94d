"""When to give up on a call that gets no answer.

A silent call may be hung, or may rightly take long, as an import or a wait for a lock does. So the deadline
counts from the last sign of life, and the server is asked, on a second connection, whether it is still at work.
"""

import os
import time
from collections.abc import Callable

from taskdb.db.dsn import Params
from taskdb.errors import Invalid

_DEFAULT_SECONDS = 15
_MOST_SECONDS = 86400
# PostgreSQL keeps 63 bytes of an application's name, which must be ASCII.
_NAME_LENGTH = 46


def allowed_silence() -> float:
    try:
        seconds = float(os.environ.get("TASKS_CALL_TIMEOUT", "").strip() or _DEFAULT_SECONDS)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _MOST_SECONDS:
        raise Invalid("TASKS_CALL_TIMEOUT is not a number of seconds, up to a day", "Unset it, or give one such as 15.")
    return seconds


def with_unique_name(params: Params) -> Params:
    """The name finds the connection in pg_stat_activity. Unlike a process id, it passes through a pooler."""
    name = params.get("application_name") or os.environ.get("PGAPPNAME") or "task-db"
    printable = "".join(char if " " <= char <= "~" else "?" for char in name[:_NAME_LENGTH])
    return params | {"application_name": f"{printable} {os.urandom(8).hex()}"}


class Deadline:
    """Of one silence. Whoever waits calls `has_passed` every so often, and starts anew when bytes arrive."""

    def __init__(self, seconds: float, is_at_work: Callable[[], bool]) -> None:
        self._seconds = seconds
        self._is_at_work = is_at_work
        self._is_in_doubt = False
        self.alive_at = self._asked_at = time.monotonic()

    def has_passed(self) -> bool:
        now = time.monotonic()
        # Never on the clock alone: it may be this process that stood still.
        if self._is_in_doubt and now - self.alive_at >= self._seconds:
            return True
        if now - self._asked_at >= self._seconds / 3:
            self._asked_at = now
            self._is_in_doubt = not self._is_at_work()
            if not self._is_in_doubt:
                self.alive_at = time.monotonic()
        return False
