"""Deciding when a running agent or check must stop. Nothing here waits for the store, so that happens on time."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Literal

from taskdb.queue_types import MessageKind
from taskdb.worker.job import Job
from taskdb.worker.leases import notice_seconds
from taskdb.worker.transcript import Transcript

# An agent that has submitted may still be writing its last words and its checkpoint.
_SECONDS_AFTER_THE_END = 60
_GRACE_SECONDS = 5
_UPLOAD_SECONDS = 0.25


def seconds_to_stop(job: Job) -> float | None:
    """How long a stopped job's processes have to go. Without the store, that must be before its lease ends."""
    if job.stop_reason == "unreachable":
        return notice_seconds(job.task["lease_seconds"]) / 2
    return _GRACE_SECONDS if job.stop_reason else None


class Supervisor:
    """The `Watch` of one run."""

    def __init__(self, job: Job, transcript: Transcript, timeout: float | None, stall: float | None) -> None:
        self.cut_short: Literal["timed_out", "stalled"] | None = None
        self._job = job
        self._transcript = transcript
        self._heard_at = self._wanted_at = time.monotonic()
        self._ends_at = self._heard_at + (timeout or math.inf)
        self._stall = stall or math.inf

    def printed(self, stream: str, chunk: bytes) -> None:
        self._transcript.printed(stream, chunk)

    def say(self, kind: MessageKind, text: str) -> None:
        self._transcript.say(kind, text)

    def heard(self) -> None:
        self._heard_at = time.monotonic()

    def stop_within(self) -> float | None:
        now = time.monotonic()
        if self._job.stop_reason:
            may_go_on = self._job.may_finish_up and now < self._wanted_at + _SECONDS_AFTER_THE_END
            return None if may_go_on else seconds_to_stop(self._job)
        self._wanted_at = now
        if self.cut_short is None and now > min(self._ends_at, self._heard_at + self._stall):
            self.cut_short = "timed_out" if now > self._ends_at else "stalled"
        return _GRACE_SECONDS if self.cut_short else None


@contextmanager
def in_the_background(upload: Callable[[], object]) -> Iterator[None]:
    ended = Event()

    def repeat() -> None:
        while not ended.wait(_UPLOAD_SECONDS):
            upload()

    thread = Thread(target=repeat, name="task-db uploads", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
    thread.join()
