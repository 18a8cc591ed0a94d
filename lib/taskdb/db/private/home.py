"""Creating TASKS_HOME, and taking turns in it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from taskdb.errors import Unavailable


@contextmanager
def usable(home: str) -> Iterator[None]:
    """Create the folder if need be, and report a failure to work in it as one of our errors."""
    try:
        _create(home)
        yield
    except OSError as error:
        raise Unavailable(
            f"can't use {error.filename or home}: {error.strerror}",
            "Check its permissions and the free disk space, or set TASKS_HOME to another folder.",
        ) from None


@contextmanager
def locked(path: str) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, so it can't go stale."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _create(home: str) -> None:
    # Under root, the server's account has to pass through to the folders that are its own.
    mode = 0o711 if os.geteuid() == 0 else 0o700
    if not os.path.isdir(home):
        if not os.path.isdir(parent := os.path.dirname(home)):
            _create(parent)
        try:
            os.mkdir(home, mode)
        except FileExistsError:
            if not os.path.isdir(home):
                raise
    # A folder with other things in it, such as /tmp, is not ours to lock down.
    names = set(os.listdir(home))
    if "cluster.lock" not in names and names <= {"config.env"}:
        os.chmod(home, mode)
