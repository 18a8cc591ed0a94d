"""Scratch folders. Each is locked while it is in use, so those of a process that was killed can be told apart."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from taskdb.base.locks import is_locked

_PREFIX = "task-db-scratch-"
# An agent may outlast its worker for a while.
_ABANDONED_AFTER_SECONDS = 3600


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder:
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield Path(folder)
        finally:
            os.close(lock)


def scratch_folders() -> Iterator[Path]:
    """This user's, in use or not."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if not folder.is_symlink() and folder.is_dir() and folder.stat().st_uid == os.geteuid():
                yield folder


def remove_abandoned_scratch() -> int:
    removed = 0
    for folder in scratch_folders():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS and not is_locked(str(folder)):
                shutil.rmtree(folder, ignore_errors=True)
                removed += not folder.exists()
    return removed
