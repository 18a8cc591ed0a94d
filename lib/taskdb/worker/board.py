"""What a worker is doing now: its state, and each slot's task. The terminal and the store are told from here."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Literal

from taskdb.agents import Usage
from taskdb.base.terminal_text import one_line
from taskdb.worker.job import Job

log = logging.getLogger("taskdb.worker")

State = Literal["running", "parked", "stopped"]


@dataclass
class Slot:
    job: Job
    stage: str = "started"
    began: float = field(default_factory=time.monotonic)
    # Of this attempt's runs so far.
    usage: Usage = field(default_factory=dict)


class Board:
    def __init__(self, logs_stages: bool = True) -> None:
        self.state: State = "running"
        self.reason: str | None = None
        # Each is called after a change, with the text for the owner if it is an alert. It must not wait.
        self.listeners: list[Callable[[str | None], None]] = []
        self.masked: Callable[[str], str] = str
        self._stage_level = logging.INFO if logs_stages else logging.DEBUG
        self._lock = Lock()
        self._slots: dict[Job, Slot] = {}
        self._alerts: set[str] = set()

    def slots(self) -> list[Slot]:
        with self._lock:
            return list(self._slots.values())

    def slot_of(self, job: Job) -> Slot:
        return self._slots[job]

    @contextmanager
    def working_on(self, job: Job) -> Iterator[None]:
        with self._lock:
            self._slots[job] = Slot(job)
        self.stage(job, f"started: {job.task['content'][:400]}")
        self._slots[job].stage = "started"
        try:
            yield
        finally:
            with self._lock:
                del self._slots[job]
            self._changed()

    def stage(self, job: Job, stage: str) -> None:
        self._slots[job].stage = stage = self.masked(stage)
        log.log(self._stage_level, "%s attempt %d: %s", job.id[:8], job.attempt, one_line(stage)[:200])
        self._changed()

    def set_state(self, state: State, reason: str | None = None) -> None:
        if (state, reason) != (self.state, self.reason):
            self.state, self.reason = state, reason
            log.info("%s", one_line(f"{state.capitalize()}: {reason}" if reason else "Running again."))
            self._changed()

    def alert(self, topic: str, text: str) -> None:
        """Tell the owner, once until the topic is `resolved`."""
        with self._lock:
            is_new = topic not in self._alerts
            self._alerts.add(topic)
        if is_new:
            log.warning("%s", one_line(text))
            self._changed(text)

    def resolved(self, topic: str) -> None:
        with self._lock:
            self._alerts.discard(topic)

    def _changed(self, alert: str | None = None) -> None:
        for listener in self.listeners:
            listener(alert)
