"""Telling the store that an attempt begins to run, which is when it begins to count as a try."""

from collections.abc import Sequence
from itertools import islice
from threading import Lock

from taskdb.client import Client
from taskdb.errors import TaskDBError
from taskdb.worker.job import Job

# A call for each job would cost more than a quick job does. So one call starts those that will run within this time.
_LOOK_AHEAD_SECONDS = 0.05
_MOST_AT_ONCE = 100
_RETRY_SECONDS = 0.25


class Starter:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = Lock()
        self._calling = Lock()
        # In the order that they will run.
        self._unstarted: dict[Job, None] = {}

    def expect(self, jobs: Sequence[Job]) -> None:
        """A task with no limit on its tries was started by its claim."""
        with self._lock:
            self._unstarted.update((job, None) for job in jobs if job.task["max_attempts"] is not None)

    def start(self, job: Job, last_took: float) -> None:
        """Return once the job has started or is stopped. `last_took` is the seconds of this thread's previous job."""
        others = int(min(_LOOK_AHEAD_SECONDS / max(last_took, 1e-6), _MOST_AT_ONCE - 1))
        while job in self._unstarted and not job.stop_reason:
            with self._calling:
                if job in self._unstarted and not self._call(job, others):
                    job.stopped.wait(_RETRY_SECONDS)
        self._forget([job])

    def _call(self, job: Job, others: int) -> bool:
        with self._lock:
            waiting = (other for other in self._unstarted if other is not job and not other.stop_reason)
            group = [job, *islice(waiting, others)]
        try:
            renewals = self._client.heartbeat_many([{"id": each.id, "attempt": each.attempt} for each in group])
        except TaskDBError:
            return False
        for each, renewal in zip(group, renewals, strict=True):
            if not renewal["held"]:
                each.stop(renewal["attempt_status"] or "gone")
        self._forget(group)
        return True

    def _forget(self, jobs: Sequence[Job]) -> None:
        with self._lock:
            for job in jobs:
                self._unstarted.pop(job, None)
