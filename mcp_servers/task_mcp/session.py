"""The server's client. It renews its agent's claims for as long as the process lives."""

import os
from collections import deque
from functools import cached_property

from taskdb import Client
from taskdb.base.inherited import has_parent_agents_session
from taskdb.git_repo import current_repo
from taskdb.hosts.session_link import announced
from taskdb.queue_types import Claim
from taskdb.worker.leases import LeaseKeeper

_RENEW_SECONDS = 30


class Session(Client):
    """One that `through` makes serves a single HTTP request: it has no working folder, and keeps no lease."""

    is_local = False
    is_named = False

    def __init__(self, profile: str | None = None, *, dsn: str | None = None) -> None:
        super().__init__(profile, dsn=dsn)
        self.is_local = True
        self.folder = os.curdir
        # Otherwise the process stands for the session, though several subagents may share it.
        self.is_named = self.session is not None and not has_parent_agents_session()
        # The store knows a made-up session by this form, and lets the agent's shell pass for it.
        self._made_up = f"mcp-{os.urandom(6).hex()}"
        self.follow_the_shell()

    def follow_the_shell(self) -> None:
        """Called before each tool, because the host may run its start hook after it has started this server."""
        if self.is_local and not self.is_named:
            self.session = announced(self.settings.home) or self._made_up

    @property
    def repo(self) -> str | None:
        return current_repo() if self.is_local else None

    def keep(self, claim: Claim) -> None:
        def on_end(status: str) -> None:
            if status not in ("completed", "failed"):
                self._ended.append(
                    f"Attempt {claim['attempt']} of task {claim['id'][:8]} is {status}. Stop work on it."
                )

        if self.is_local and claim["attempt"] and claim["lease_seconds"]:
            self._leases.hold(claim["id"], claim["attempt"], claim["lease_seconds"], on_end)

    def let_go(self, task_id: str, attempt: int | None) -> None:
        if self.is_local:
            self._leases.drop(task_id, attempt or 0)

    def take_ended(self) -> list[str]:
        """Claims that were cancelled or lost since the last call. An agent hears of them with its next result."""
        return [self._ended.popleft() for _ in range(len(self._ended))]

    def close(self) -> None:
        if "_leases" in vars(self):
            self._leases.close()
        super().close()

    @cached_property
    def _leases(self) -> LeaseKeeper:
        return LeaseKeeper(self, _RENEW_SECONDS)

    @cached_property
    def _ended(self) -> deque[str]:
        return deque(maxlen=20)
