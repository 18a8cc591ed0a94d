"""How much room this host's files take. A huge folder is not read to its end."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskdb.base.scratch import scratch_folders
from taskdb.db.private.layout import Layout
from taskdb.space.worktrees import worktrees_in

_SECONDS_FOR_EACH = 0.5


class Size(NamedTuple):
    bytes: int
    is_whole: bool = True


def sizes_on_host(home: str) -> dict[str, Size]:
    layout = Layout(home)
    return {
        "worktrees": size_of(worktree.folder for worktree in worktrees_in(home)),
        "scratch folders": size_of(scratch_folders()),
        "logs": size_of(Path(home).glob("*.log*")),
        "write-ahead log": size_of([Path(layout.data, "pg_wal")]),
        "PostgreSQL's programs": size_of([Path(layout.installs)]),
    }


def size_of(paths: Iterable[Path]) -> Size:
    total, ends_at = 0, time.monotonic() + _SECONDS_FOR_EACH
    for file in _files_in(paths):
        if time.monotonic() > ends_at:
            return Size(total, is_whole=False)
        with suppress(OSError):
            total += os.lstat(file).st_blocks * 512
    return Size(total)


def _files_in(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        if os.path.isfile(path):
            yield str(path)
        for folder, _, names in os.walk(path):
            yield from (os.path.join(folder, name) for name in names)
