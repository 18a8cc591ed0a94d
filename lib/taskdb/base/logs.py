"""Keeping a log file within a size while its program goes on writing to it."""

import os
from contextlib import suppress

SERVER_LOG_BYTES = 10 * 2**20


def trim_log(path: str, most_bytes: int) -> None:
    """Once it is larger, its end moves to PATH.old. The writer appends, so it carries on at the new beginning.

    PostgreSQL's own rotation doesn't serve: it starts a new file at a size, but removes old ones only by the clock.
    """
    # A sandbox may forbid writing, and another process may be at it already.
    with suppress(OSError):
        if os.stat(path).st_size <= most_bytes:
            return
        # Loaded late, because every command comes by here.
        import fcntl

        with open(path, "r+b") as log:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            log.seek(-most_bytes, os.SEEK_END)
            log.readline()
            end = log.read()
            # Emptied first, so that on a full disk there is room for the copy.
            log.truncate(0)
            with open(os.open(f"{path}.old", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as old:
                old.write(end)
