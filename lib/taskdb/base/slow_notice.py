"""Telling the user what takes so long."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 3.0


@contextmanager
def notice_if_slow(text: str) -> Iterator[None]:
    """On standard error, so that a command's own output stays as it is."""
    timer = threading.Timer(QUIET_SECONDS, lambda: print(text, file=sys.stderr, flush=True))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
