"""File locks. They hold across sandboxes and containers, and the kernel drops one when its last holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

_FOR_LOCKING = os.O_WRONLY | os.O_CREAT


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Wait for the lock, and hold it for the block."""
    with open(os.open(path, _FOR_LOCKING, 0o600), "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(path: str) -> int | None:
    """A descriptor that holds the lock, or None if it is taken. A child that inherits the descriptor holds it too."""
    return _take(os.open(path, _FOR_LOCKING, 0o600), fcntl.LOCK_EX)


def is_locked(path: str) -> bool:
    """Needs only the right to read the file."""
    probe = _take(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)
    if probe is not None:
        os.close(probe)
    return probe is None


def _take(descriptor: int, kind: int) -> int | None:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
