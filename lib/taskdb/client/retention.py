"""How long ended tasks keep their history, transcripts and diffs."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING, cast

from taskdb.client.base import Caller

if TYPE_CHECKING:
    from datetime import timedelta

    from taskdb.types import Retention, RetentionCounts

# The next sweep goes on from there.
_SECONDS_IN_A_SWEEP = 10


class RetentionCalls(Caller):
    def retention(
        self,
        *,
        history: str | timedelta | None = None,
        transcripts: str | timedelta | None = None,
        diffs: str | timedelta | None = None,
        dry_run: bool = False,
    ) -> Retention:
        """Set how long ended tasks keep each of these, as an age or "off", and say what the sweep will remove."""
        args = {"history": history, "transcripts": transcripts, "diffs": diffs, "dry_run": dry_run}
        return cast("Retention", self.call("store_retention", args))

    def _apply_retention(self) -> RetentionCounts:
        removed: Counter[str] = Counter()
        ends_at = time.monotonic() + _SECONDS_IN_A_SWEEP
        while True:
            batch = self.call("retention_apply")
            removed.update(batch["removed"])
            if not batch["more"] or time.monotonic() > ends_at:
                return cast("RetentionCounts", dict(+removed))
