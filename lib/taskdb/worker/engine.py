"""The worker's loop. It only claims, so each claim overlaps the work and the completion of the one before."""

from __future__ import annotations

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Unpack, cast

from taskdb.client import Client
from taskdb.client.claims import POLL_SECONDS
from taskdb.errors import Invalid, Unavailable
from taskdb.worker.claiming import Bookmark, Claimer, SecondClaimer
from taskdb.worker.crew import GLANCE_SECONDS, MOST_IN_A_CALL, Crew
from taskdb.worker.handlers import Handlers
from taskdb.worker.leases import LeaseKeeper
from taskdb.worker.reporting import Ending, Reporter
from taskdb.worker.starting import Starter

if TYPE_CHECKING:
    from taskdb.db.listener import Listener
    from taskdb.queue_types import Checking, ClaimFilters, ClaimOptions
    from taskdb.types import Seconds

log = logging.getLogger("taskdb.worker")

# A cancel is noticed within this time, however long the lease.
_HEARTBEAT_SECONDS = 2


class Worker:
    """Runs a function on each task that it claims.

    >>> Worker({"triage": lambda job: {"label": "bug"}}, concurrency=4).run()

    A handler returns the output, a summary, a `Result` or None, or raises `Failure`. With `batch`, the
    worker claims that many at once, ahead of its free threads.
    """

    def __init__(
        self,
        handler: Handlers,
        *,
        client: Client | None = None,
        concurrency: int = 1,
        batch: int | None = None,
        lease: Seconds | None = None,
        grace: float = 30,
        no_notify: bool = False,
        **filters: Unpack[ClaimFilters],
    ) -> None:
        for name, number in (("concurrency", concurrency), ("batch", 1 if batch is None else batch)):
            if not 1 <= number <= MOST_IN_A_CALL:
                raise Invalid(f"{name} is {number}", "Give a number from 1 to 1,000.")
        if not (callable(handler) or (isinstance(handler, Mapping) and handler)):
            raise Invalid("there is no handler", "Pass a function, or a dict of them by task type.")
        if isinstance(handler, Mapping):
            filters.setdefault("types", list(handler))
        filters.setdefault("trusted_only", True)
        self._handler = handler
        self._given_client = client
        self._concurrency = concurrency
        self._batch = batch
        self._lease = lease
        self._grace = grace
        self._no_notify = no_notify
        self._filters = filters
        self._stop_requests = 0

    def stop(self) -> None:
        """Claim no more, and release what isn't done within `grace` seconds. A second call ends the grace."""
        self._stop_requests += 1

    def run(self, *, until_empty: bool = False, max_tasks: int | None = None) -> dict[Ending, int]:
        """Work until `stop`, SIGTERM or Ctrl-C. Returns how many attempts ended in each way."""
        with ExitStack() as stack:
            client = self._given_client or stack.enter_context(Client())
            leases = stack.enter_context(closing(LeaseKeeper(client, _HEARTBEAT_SECONDS)))
            stack.enter_context(self._stopped_by_signals())
            crew = Crew(self._handler, self._concurrency, Reporter(client, self._no_notify), leases, Starter(client))
            try:
                self._keep_claiming(client, crew, until_empty, math.inf if max_tasks is None else max_tasks)
                while crew.unreported and not self._stop_requests:
                    crew.wait_until_idle()
            finally:
                grace_ends = time.monotonic() + self._grace
                while crew.unreported and time.monotonic() < grace_ends and self._stop_requests < 2:
                    crew.wait_until_idle()
                crew.shut_down()
                self._stop_requests = 0
            return crew.tally

    def _keep_claiming(self, client: Client, crew: Crew, until_empty: bool, allowance: float) -> None:
        has_answered = is_out = False
        with client.listener() as listener, self._claimers(client, crew, allowance) as (claimer, second):
            while allowance and not self._stop_requests:
                if not (size := int(min(crew.room(self._batch), allowance))):
                    continue
                was_idle, taken = not (second.is_active or crew.unreported), 0
                try:
                    if (claim := self._next_claim(size)) and not self._stop_requests:
                        wait = False if until_empty and was_idle else 0
                        taken = claimer.claim(claim[0], wait, claim[1], self._passed_over())
                    if not taken and was_idle and not self._stop_requests and self._is_over(until_empty):
                        return
                except Unavailable as error:
                    # A store that never answered is more likely a wrong setting than an outage.
                    if not has_answered:
                        raise
                    if not is_out:
                        log.warning("Waiting for the store: %s", error.message)
                    is_out = True
                    time.sleep(5 * GLANCE_SECONDS)
                    continue
                has_answered, is_out = True, False
                allowance = max(allowance - taken, 0)
                if taken:
                    second.start_if_wanted()
                elif was_idle or not until_empty:
                    crew.hurry()
                    self._wait_for_work(listener, lambda: False)
                elif not crew.wait_until_idle():
                    self._wait_for_work(listener, lambda: not crew.unreported)

    @contextmanager
    def _claimers(self, client: Client, crew: Crew, allowance: float) -> Iterator[tuple[Claimer, SecondClaimer]]:
        options = {"ahead": True, "lease": self._lease, "no_notify": self._no_notify, **self._filters}
        bookmark = Bookmark() if self._batch else None
        first, other = (Claimer(client, crew, cast("ClaimOptions", options), bookmark) for _ in range(2))

        def is_wanted() -> bool:
            return bool(bookmark and bookmark.is_deep and crew.is_quick and allowance == math.inf)

        with closing(SecondClaimer(other, lambda: crew.room(self._batch), is_wanted)) as second:
            yield first, second

    def _next_claim(self, room: int) -> tuple[int, Checking | None] | None:
        """How many tasks to claim, and on which terms of checking. None to claim none for now."""
        return room, None

    def _passed_over(self) -> list[str]:
        return []

    def _is_over(self, until_empty: bool) -> bool:
        """Asked when there is nothing to claim and nothing running."""
        return until_empty

    def _wait_for_work(self, listener: Listener, is_needless: Callable[[], bool]) -> None:
        deadline = time.monotonic() + POLL_SECONDS
        while not (self._stop_requests or is_needless() or time.monotonic() > deadline):
            if listener.wait(GLANCE_SECONDS):
                return

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, lambda *_: self.stop()) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
