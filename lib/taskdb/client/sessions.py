"""The session protocol: what to read at the start, and what to tidy at the end."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, cast

from taskdb.client.base import AgentCaller

if TYPE_CHECKING:
    from taskdb.types import Brief, PendingTask, Pruned, Restored, SessionEnd


class SessionCalls(AgentCaller):
    def brief(self, repo: str | None = None) -> Brief:
        """Say what is in progress, paused and ready. `taskdb.brief.brief_text` renders the result."""
        return cast("Brief", self.call("session_brief", {"repo": repo, "session": self.session}))

    def pending(self) -> list[PendingTask]:
        """List every open task that this agent sees."""
        return cast("list[PendingTask]", self.call("session_pending"))

    def restore(self, tasks: object, *, include_inbox: bool = False, default_repo: str | None = None) -> Restored:
        """Bring back the result of `pending`, or a host's `{"todos": […]}`. All or nothing."""
        args = {"tasks": tasks, "include_inbox": include_inbox, "default_repo": default_repo}
        return cast("Restored", self._write("session_restore", args))

    def save_end(self) -> SessionEnd:
        """Archive finished tasks, and count those that remain."""
        return cast("SessionEnd", self._write("session_save_end", {}))

    def prune(self, older_than: str | timedelta = "90d", *, dry_run: bool = False) -> Pruned:
        """Delete tasks that have been in the archive for this long."""
        return cast("Pruned", self._write("task_prune", {"older_than": older_than, "dry_run": dry_run}))
