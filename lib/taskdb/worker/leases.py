"""Renewing leases in the background, and saying when one has ended."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Lock, Thread

from taskdb.client import Client
from taskdb.errors import TaskDBError
from taskdb.queue_types import Held

log = logging.getLogger("taskdb.worker")

_TICK_SECONDS = 0.1
_BATCH = 1000


def notice_seconds(lease: float) -> float:
    """How long before its end an unrenewed lease is given up, so that its work has stopped when another may begin."""
    return min(lease / 5, 6)


@dataclass
class _Lease:
    seconds: int
    renewed_at: float
    on_end: Callable[[str], None]


class LeaseKeeper:
    """Renews each lease after a third of its length, or after `at_least_every` seconds if that is sooner."""

    def __init__(self, client: Client, at_least_every: float) -> None:
        self._client = client
        self._at_least_every = at_least_every
        self._leases: dict[tuple[str, int], _Lease] = {}
        self._lock = Lock()
        self._closed = Event()
        # With no lease to keep, the threads sleep, so an idle worker or MCP server costs nothing here.
        self._is_needed = Event()
        # Two threads, because a renewal can hang for longer than its lease.
        for step in (self._renew, self._give_up_lapsed):
            Thread(target=self._repeat, args=[step], name="task-db leases", daemon=True).start()

    def hold(
        self, task_id: str, attempt: int, seconds: int, on_end: Callable[[str], None], since: float | None = None
    ) -> None:
        """`on_end` gets the attempt's last status, or "unreachable" just before the lease runs out during an outage."""
        with self._lock:
            self._leases[task_id, attempt] = _Lease(seconds, since or time.monotonic(), on_end)
            if not self._is_needed.is_set():
                self._is_needed.set()

    def drop(self, task_id: str, attempt: int) -> None:
        with self._lock:
            self._leases.pop((task_id, attempt), None)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._is_needed.set()

    def _repeat(self, step: Callable[[], None]) -> None:
        while self._is_needed.wait() and not self._closed.wait(_TICK_SECONDS):
            step()
            with self._lock:
                if not (self._leases or self._closed.is_set()):
                    self._is_needed.clear()

    def _older_than(self, age: Callable[[int], float]) -> list[tuple[tuple[str, int], _Lease]]:
        now = time.monotonic()
        with self._lock:
            return [(key, lease) for key, lease in self._leases.items() if now - lease.renewed_at >= age(lease.seconds)]

    def _renew(self) -> None:
        due = self._older_than(lambda seconds: min(seconds / 3, self._at_least_every))
        for start in range(0, len(due), _BATCH):
            batch, sent_at = due[start : start + _BATCH], time.monotonic()
            try:
                held: list[Held] = [{"id": task, "attempt": number} for (task, number), _ in batch]
                renewals = self._client.heartbeat_many(held, start=False)
            except TaskDBError as error:
                log.debug("Renewing leases failed: %s", error)
                self._closed.wait(0.25)
                return
            for (key, lease), renewal in zip(batch, renewals, strict=True):
                if renewal["held"]:
                    lease.renewed_at, lease.seconds = sent_at, renewal["lease_seconds"] or lease.seconds
                else:
                    self._end(key, renewal["attempt_status"] or "gone")

    def _give_up_lapsed(self) -> None:
        for key, _ in self._older_than(lambda seconds: seconds - notice_seconds(seconds)):
            self._end(key, "unreachable")

    def _end(self, key: tuple[str, int], status: str) -> None:
        with self._lock:
            lease = self._leases.pop(key, None)
        if lease:
            lease.on_end(status)
