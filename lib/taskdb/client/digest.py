"""The owner's morning page, and the workers behind it."""

from __future__ import annotations

import os
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, cast

from taskdb.client.base import AgentCaller
from taskdb.client.since import since_arg
from taskdb.db.dsn import parse_dsn

if TYPE_CHECKING:
    from taskdb.base.secrets import Secrets
    from taskdb.owner_types import Digest, WorkerRun
    from taskdb.types import Page


class DigestCalls(AgentCaller):
    def digest(
        self,
        since: str | date | timedelta | None = None,
        *,
        limit: int | None = None,
        all: bool = False,
        mark_read: bool = False,
    ) -> Digest:
        """Sum up what waits, failed, completed and runs, since the last reading or else a day ago."""
        found = self.call("task_digest", {**since_arg(since), "limit": limit, "all": all, "mark_read": mark_read})
        ours = (self.settings.get("TELEGRAM_BOT_TOKEN") or "", parse_dsn(self.settings.dsn or "").get("password", ""))
        from taskdb.base.secrets import Secrets

        return cast("Digest", _masked(found, Secrets(os.environ, ours)))

    def workers(
        self, since: str | date | timedelta | None = None, *, limit: int | None = None, all: bool = False
    ) -> Page[WorkerRun]:
        """List your workers of the past day, or for the owner everyone's, with what each does or why it stopped."""
        return cast("Page[WorkerRun]", self.call("worker_list", {**since_arg(since), "limit": limit, "all": all}))


def _masked(value: Any, secrets: Secrets, is_prose: bool = False) -> Any:
    """A worker masks what it stores, but a title or an agent's own `fail` may still quote a secret."""
    if isinstance(value, dict):
        prose = ("content", "words", "options", "text", "reason", "stage", "problem", "fix")
        return {key: _masked(part, secrets, key in prose) for key, part in value.items()}
    if isinstance(value, list):
        return [_masked(part, secrets, is_prose) for part in value]
    return secrets.masked_where_cut(value) if is_prose and value else value
