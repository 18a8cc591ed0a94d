"""Where a fast worker's last claim ended, so that the next needn't read past the tasks that are gone."""

import time
from collections.abc import Sequence

from taskdb.queue_types import BatchClaim

# A claim from the head of the queue finds what is urgent or has come back. This is how long those may wait for one.
_LEAST_SECONDS, _MOST_SECONDS = 0.05, 1.0
# Behind an old transaction, claims from the head get slow. They may then take a tenth of the time.
_TIMES_ITS_COST = 10


class Bookmark:
    def __init__(self) -> None:
        self._latest: str | None = None
        self._good_until = 0.0

    def after(self) -> str | None:
        """The task to go on from, or None when it is time to look at the head again."""
        return self._latest if time.monotonic() < self._good_until else None

    def move(self, after: str | None, claims: Sequence[BatchClaim], size: int, took: float) -> None:
        self._latest = claims[-1]["id"] if len(claims) == size else None
        if after is None:
            self._good_until = time.monotonic() + min(max(_TIMES_ITS_COST * took, _LEAST_SECONDS), _MOST_SECONDS)
