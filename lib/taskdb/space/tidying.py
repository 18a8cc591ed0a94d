"""The sweep's work on this host's files."""

import os
from typing import TypedDict

from taskdb.base.logs import SERVER_LOG_BYTES, trim_log
from taskdb.base.scratch import remove_abandoned_scratch
from taskdb.client.base import Caller
from taskdb.client.wakeup import MAX_LOG_BYTES
from taskdb.db.private.layout import Layout
from taskdb.space.worktrees import remove_spent_worktrees


class Tidied(TypedDict):
    worktrees_removed: list[str]
    # Each folder that is no longer needed but has to stay, with the reason.
    worktrees_kept: dict[str, str]
    scratch_removed: int


def tidy_host(store: Caller) -> Tidied:
    home = store.settings.home
    trim_log(Layout(home).log, SERVER_LOG_BYTES)
    trim_log(os.path.join(home, "notifier.log"), MAX_LOG_BYTES)
    removed, kept = remove_spent_worktrees(store)
    return {"worktrees_removed": removed, "worktrees_kept": kept, "scratch_removed": remove_abandoned_scratch()}
