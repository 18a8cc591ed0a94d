"""Tasks that this worker's agent gave back. They are first in the queue again, and must not starve the rest."""

import time
from dataclasses import dataclass
from threading import Lock

from taskdb.worker.job import Job

_MOST_REMEMBERED = 1000
# Another worker may have finished it long since.
_FORGET_SECONDS = 3600


def back_off_seconds(times: int) -> float:
    """Ten seconds the first time, doubling up to fifteen minutes."""
    return float(min(10 << min(times - 1, 10), 900))


@dataclass(frozen=True)
class _Setback:
    times: int
    rests_until: float


class Setbacks:
    """Such a task goes behind every other. If nothing limits its tries, it also rests from its second return on."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._by_task: dict[str, _Setback] = {}

    def note(self, job: Job) -> None:
        if not (job.is_setback or job.id in self._by_task):
            return
        with self._lock:
            earlier = self._by_task.pop(job.id, None)
            if job.is_setback:
                times = earlier.times if earlier else 0
                rest = back_off_seconds(times) if times and job.task["max_attempts"] is None else 0
                self._by_task[job.id] = _Setback(times + 1, time.monotonic() + rest)
            if len(self._by_task) > _MOST_REMEMBERED:
                del self._by_task[next(iter(self._by_task))]

    def exclusions(self) -> list[list[str]]:
        """The ids for each claim to pass over, in the order to try: all of them, and then only those that rest."""
        now = time.monotonic()
        with self._lock:
            self._by_task = {task: s for task, s in self._by_task.items() if now < s.rests_until + _FORGET_SECONDS}
            everything = list(self._by_task)
            resting = [task for task, setback in self._by_task.items() if setback.rests_until > now]
        return [everything] if resting == everything else [everything, resting]
