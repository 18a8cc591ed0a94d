"""Creating TASKS_HOME, and saying why it can't be used."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from taskdb.errors import Unavailable

SANDBOX_HINT = (
    "A sandbox or a container is the likely cause. Use task-db's MCP tools, which run outside it, "
    "or let it use TASKS_HOME and Unix sockets."
)


@contextmanager
def usable(home: str) -> Iterator[None]:
    """Create the folder if need be, and report a failure to work in it as one of our errors."""
    with our_errors(home):
        _create(home)
        yield


@contextmanager
def our_errors(home: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "Check its permissions and the free disk space, or set TASKS_HOME to another folder."
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            hint = f"Check its permissions, or set TASKS_HOME to another folder. If they are right: {SANDBOX_HINT}"
        raise Unavailable(f"can't use {error.filename or home}: {error.strerror}", hint) from None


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
