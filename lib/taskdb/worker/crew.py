"""The threads of a running worker: some run handlers, and one reports what they finish."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Condition, Event, Thread, Timer

from taskdb.worker.handlers import Handlers, outcome_of
from taskdb.worker.job import SHUTDOWN, Job, Result
from taskdb.worker.leases import LeaseKeeper
from taskdb.worker.reporting import ENDINGS, Outcome, Reported, Reporter
from taskdb.worker.setbacks import Setbacks
from taskdb.worker.starting import Starter

log = logging.getLogger("taskdb.worker")

MOST_IN_A_CALL = 1000
# No wait is longer, so that a request to stop is seen soon.
GLANCE_SECONDS = 0.1
# For a stopped handler to return, and again for the store to hear of it.
_WIND_DOWN_SECONDS = 10
_RETRY_SECONDS = 1
# A busy worker reports this often, or once it has this many results. A call costs as much as ten results in it.
_REPORT_EVERY_SECONDS = 0.05
_WORTH_A_CALL = 100
_QUICK_BATCH_SECONDS = 0.02


class Crew:
    def __init__(
        self, handlers: Handlers, size: int, reporter: Reporter, leases: LeaseKeeper, starter: Starter
    ) -> None:
        self.setbacks = Setbacks()
        self.tally = dict.fromkeys(ENDINGS, 0)
        self.unreported = 0
        self._handlers = handlers
        self._size = size
        self._reporter = reporter
        self._leases = leases
        self._starter = starter
        self._changed = Condition()
        self._unfinished: set[Job] = set()
        self._in_doubt: set[Job] = set()
        self._paused_until = 0.0
        self._last_took = math.inf
        self._claims_below = size
        self._report_now = Event()
        self._to_run: SimpleQueue[Job | None] = SimpleQueue()
        self._to_report: SimpleQueue[tuple[Job, Outcome] | None] = SimpleQueue()
        # Daemons, because a handler that ignores `stopped` must not keep the process alive.
        for target in (*[self._run_jobs] * size, self._report_jobs):
            Thread(target=target, name="task-db worker", daemon=True).start()

    @property
    def is_quick(self) -> bool:
        """Whether a batch lately took no longer than a few claims do."""
        return self._claims_below > self._size

    def room(self, batch: int | None) -> int:
        """How many to claim now. Zero if no thread comes free soon, or if reporting has fallen behind."""
        # The next batch is claimed while a quick one runs.
        ahead = batch if batch and batch * self._last_took < _QUICK_BATCH_SECONDS * self._size else 0
        self._claims_below = self._size + ahead

        def has_room() -> bool:
            is_keeping_up = self.unreported - len(self._unfinished) <= 2 * max(batch or 0, self._size, _WORTH_A_CALL)
            is_running_low = len(self._unfinished) < self._claims_below
            return is_running_low and is_keeping_up and time.monotonic() >= self._paused_until

        with self._changed:
            if not self._changed.wait_for(has_room, GLANCE_SECONDS):
                return 0
            return batch or self._size - len(self._unfinished)

    def take(self, jobs: Sequence[Job], claimed_at: float) -> None:
        """`claimed_at` is when the claim was sent, since the leases may have begun at any time after that."""
        self._starter.expect(jobs)
        with self._changed:
            self._unfinished.update(jobs)
            self.unreported += len(jobs)
        for job in jobs:
            self._leases.hold(job.id, job.attempt, job.task["lease_seconds"], job.stop, since=claimed_at)
            self._to_run.put(job)

    def in_doubt(self) -> list[str]:
        """Tasks to pass over until their report says whether they are setbacks: they may be pending already."""
        with self._changed:
            return [job.id for job in self._in_doubt]

    def hurry(self) -> None:
        """There is nothing to claim, perhaps until what is finished has been reported."""
        self._report_now.set()

    def wait_until_idle(self, seconds: float = GLANCE_SECONDS) -> bool:
        self.hurry()
        with self._changed:
            return self._changed.wait_for(lambda: not self.unreported, seconds)

    def shut_down(self) -> None:
        self._reporter.gives_up_at = time.monotonic() + _WIND_DOWN_SECONDS
        self._for_each_unfinished(lambda job: job.stop(SHUTDOWN))
        if not self.wait_until_idle(_WIND_DOWN_SECONDS):
            self._for_each_unfinished(lambda job: self._finish(job, None))
            self.wait_until_idle(_WIND_DOWN_SECONDS)
        for _ in range(self._size):
            self._to_run.put(None)
        self._to_report.put(None)

    def _for_each_unfinished(self, action: Callable[[Job], None]) -> None:
        with self._changed:
            for job in list(self._unfinished):
                action(job)

    def _run_jobs(self) -> None:
        last_took = math.inf
        while job := self._to_run.get():
            if job.task["max_attempts"] is not None:
                self._starter.start(job, last_took)
            began = time.monotonic()
            outcome = outcome_of(self._handlers, job)
            last_took = self._last_took = time.monotonic() - began
            # A slow handler's agent may have released the task itself. Quick results are too many to list in a claim.
            self._finish(job, outcome, in_doubt=last_took >= _REPORT_EVERY_SECONDS or not isinstance(outcome, Result))

    def _finish(self, job: Job, outcome: Outcome, in_doubt: bool = True) -> None:
        with self._changed:
            if job not in self._unfinished:
                return
            self._unfinished.remove(job)
            if in_doubt:
                self._in_doubt.add(job)
            if job.pause:
                log.warning("Claiming nothing for %g seconds.", job.pause)
                self._paused_until = time.monotonic() + job.pause
            self._to_report.put((job, outcome))
            if self._to_report.qsize() == _WORTH_A_CALL:
                self.hurry()
            if len(self._unfinished) < self._claims_below:
                self._changed.notify_all()

    def _report_jobs(self) -> None:
        next_report = 0.0
        while first := self._to_report.get():
            self._report_now.wait(next_report - time.monotonic())
            self._report_now.clear()
            next_report = time.monotonic() + _REPORT_EVERY_SECONDS
            finished = [first]
            while len(finished) < MOST_IN_A_CALL and not self._to_report.empty():
                if (another := self._to_report.get()) is None:
                    return
                finished.append(another)
            endings: dict[Job, Reported] = {}
            try:
                endings.update(self._reporter.report(finished))
            except Exception:
                # The leases of the rest run out, and their tasks come back.
                log.exception("Reporting %d attempts failed.", len(finished) - len(endings))
            is_logged = log.isEnabledFor(logging.INFO)
            with self._changed:
                for job, outcome in finished:
                    if ending := endings.get(job, "lost"):
                        if is_logged:
                            log.info("%s attempt %d: %s", job.id[:8], job.attempt, ending)
                        self._leases.drop(job.id, job.attempt)
                        self.setbacks.note(job)
                        self._in_doubt.discard(job)
                        self.tally[ending] += 1
                        self.unreported -= 1
                    else:
                        self._report_later(job, outcome)
                self._changed.notify_all()

    def _report_later(self, job: Job, outcome: Outcome) -> None:
        timer = Timer(_RETRY_SECONDS, self._to_report.put, [(job, outcome)])
        timer.daemon = True
        timer.start()
