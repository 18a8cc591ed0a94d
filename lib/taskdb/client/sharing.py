"""Sharing a repository, so that its new tasks are a team's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from taskdb.client.base import AgentCaller

if TYPE_CHECKING:
    from taskdb.queue_types import Share, Shared
    from taskdb.types import Page


class SharingCalls(AgentCaller):
    def share(
        self, repo: str | None, agents: Sequence[str] = (), *, existing: bool = False, off: bool = False
    ) -> Shared:
        """Make your new tasks in a repository a team's: yours and these agents', or with none named everyone's.

        The owner's call covers every member's new tasks. `off` ends it, and `existing` also moves your open tasks.
        """
        args = {"repo": repo, "agents": agents, "existing": existing, "off": off}
        return cast("Shared", self._write("repo_share", args))

    def shares(self, repo: str | None = None) -> Page[Share]:
        """List who shares a repository with you, or any repository."""
        return cast("Page[Share]", self.call("share_list", {"repo": repo}))
