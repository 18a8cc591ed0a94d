"""A worker's claims: getting a lost one back, and keeping up with a deep queue of quick tasks."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Sequence
from threading import Thread
from typing import TYPE_CHECKING

from taskdb.client import Client
from taskdb.errors import TaskDBError, Unavailable
from taskdb.worker.crew import GLANCE_SECONDS, MOST_IN_A_CALL, Crew
from taskdb.worker.job import Job

if TYPE_CHECKING:
    from taskdb.queue_types import BatchClaim, Checking, ClaimOptions

log = logging.getLogger("taskdb.worker")

# A claim from the head of the queue finds what is urgent or has come back. This is how long those may wait for one.
_LEAST_SECONDS, _MOST_SECONDS = 0.05, 1.0
# Behind an old transaction, claims from the head get slow. They may then take a tenth of the time.
_TIMES_ITS_COST = 10
# After this many full batches in a row, the queue counts as deep.
_DEEP = 10


class Bookmark:
    """Where the last claim ended, so that the next needn't read past the tasks that are gone."""

    def __init__(self) -> None:
        self._latest: str | None = None
        self._good_until = 0.0
        self._full_in_a_row = 0

    @property
    def is_deep(self) -> bool:
        return self._full_in_a_row >= _DEEP

    def after(self) -> str | None:
        """The task to go on from, or None when it is time to look at the head again."""
        return self._latest if time.monotonic() < self._good_until else None

    def move(self, after: str | None, claims: Sequence[BatchClaim], size: int, took: float) -> None:
        is_full = len(claims) == size
        self._latest = claims[-1]["id"] if is_full else None
        self._full_in_a_row = self._full_in_a_row + 1 if is_full else 0
        if after is None:
            self._good_until = time.monotonic() + min(max(_TIMES_ITS_COST * took, _LEAST_SECONDS), _MOST_SECONDS)


class Claimer:
    """Makes one claim at a time, and hands its tasks to the crew. Without a bookmark, each is from the head."""

    def __init__(self, client: Client, crew: Crew, options: ClaimOptions, bookmark: Bookmark | None) -> None:
        self._client = client
        self._crew = crew
        self._options = options
        self._bookmark = bookmark
        # The session of a claim that failed. It may still have taken tasks, so the next claim asks for those first.
        self.unanswered: str | None = None

    def claim(
        self, size: int, wait: bool | float = 0, check: Checking | None = None, passed_over: Sequence[str] = ()
    ) -> int:
        """Returns how many tasks it got."""
        # A session for each claim lets the fence tell this attempt from an earlier one of the same profile.
        session = self.unanswered or f"worker-{os.urandom(8).hex()}"
        again, self.unanswered = self.unanswered is not None, session
        # Read first: a task that leaves this list is among the setbacks by then.
        in_doubt = self._crew.in_doubt()
        after, began = self._bookmark.after() if self._bookmark else None, time.monotonic()
        for set_back in self._crew.setbacks.exclusions():
            options: ClaimOptions = {"session": session, **self._options}
            if except_ids := [*passed_over, *in_doubt, *set_back][:MOST_IN_A_CALL]:
                options["except_ids"] = except_ids
            if claims := self._client.claim_many(size, wait=wait, again=again, check=check, after=after, **options):
                break
        self.unanswered = None
        if self._bookmark:
            self._bookmark.move(after, claims, size, time.monotonic() - began)
        if claims:
            self._crew.take([Job(claim, session, self._client) for claim in claims], claimed_at=began)
        return len(claims)


class SecondClaimer:
    """Claims beside the worker's loop, so that the server works on one claim while Python reads the other's answer."""

    def __init__(self, claimer: Claimer, room: Callable[[], int], is_wanted: Callable[[], bool]) -> None:
        self._claimer = claimer
        self._room = room
        self._is_wanted = is_wanted
        self._is_closed = False
        self._thread: Thread | None = None

    @property
    def is_active(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start_if_wanted(self) -> None:
        if self._is_wanted() and not self.is_active:
            self._thread = Thread(target=self._keep_claiming, name="task-db worker", daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Returns once the crew has whatever it claimed."""
        self._is_closed = True
        if self._thread:
            self._thread.join()

    def _keep_claiming(self) -> None:
        while not self._is_closed and (self._is_wanted() or self._claimer.unanswered):
            try:
                if (size := self._room()) and not self._is_closed:
                    self._claimer.claim(size)
            except Unavailable:
                time.sleep(5 * GLANCE_SECONDS)
            except TaskDBError as error:
                # The worker's own next claim meets the same refusal, and raises it.
                log.debug("A second claim was refused: %s", error)
                return
