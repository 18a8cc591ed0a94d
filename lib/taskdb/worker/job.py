"""What a handler gets, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from taskdb.errors import Unavailable

if TYPE_CHECKING:
    from taskdb.client import Client
    from taskdb.queue_types import BatchClaim, MessageKind

Answer = TypeVar("Answer")

SHUTDOWN = "shutdown"
_RETRY_SECONDS = 0.25
_MAKING_AN_EVENT = Lock()


@dataclass(frozen=True)
class Result:
    output: Any = None
    summary: str | None = None
    usage: Mapping[str, Any] | None = None


NO_RESULT = Result()


@dataclass(frozen=True)
class GiveBack:
    """The task goes back to the queue at no cost, because the trouble is not its own."""

    code: str
    reason: str


@dataclass(frozen=True)
class Ended:
    """The handler has told the store itself how the attempt ended."""

    ending: Literal["completed", "failed", "released"]


class Failure(Exception):
    """Raise this to fail the attempt. With `pause`, the worker claims nothing for that many seconds."""

    def __init__(
        self,
        reason: object,
        *,
        code: str = "failed",
        retryable: bool = False,
        usage: Mapping[str, Any] | None = None,
        pause: float = 0,
    ) -> None:
        super().__init__(reason)
        self.reason = str(reason)
        self.code = code
        self.retryable = retryable
        self.usage = usage
        self.pause = pause


class Job:
    """One attempt at a task. A long handler should return once `stopped` is set; its result is then dropped."""

    def __init__(self, task: BatchClaim, session: str, client: Client) -> None:
        self.task = task
        self.id = task["id"]
        self.attempt = task["attempt"]
        self.input = task["input"]
        self.session = session
        self.client = client
        # "shutdown", or how the attempt ended in the store: "cancelled", "timed_out", "completed" and so on.
        self.stop_reason: str | None = None
        # For how many seconds after this job its worker claims nothing.
        self.pause: float = 0
        # Its handler gave it back or failed it, and it may be first in the queue again.
        self.is_setback = False
        # Only proof completes it, and no trouble of its worker's costs it a try.
        self.is_checked = False
        self._is_shut_down = False
        self._stopped: Event | None = None

    @property
    def stopped(self) -> Event:
        # Made on first use, because it would be a third of what a short job costs in this process.
        with _MAKING_AN_EVENT:
            self._stopped = self._stopped or Event()
        return self._stopped

    @property
    def may_finish_up(self) -> bool:
        """The handler ended the attempt with a call of its own, and nobody is waiting for it to return."""
        return self.stop_reason in ("completed", "failed", "released") and not self._is_shut_down

    def progress(self, share: float | None = None, message: str | None = None) -> None:
        self.client.heartbeat(self.id, attempt=self.attempt, progress=share, message=message)

    def say(self, text: str, kind: MessageKind = "info") -> None:
        self.client.add_messages(self.id, [{"kind": kind, "text": text}], attempt=self.attempt)

    def patiently(self, call: Callable[[], Answer]) -> Answer:
        """Repeat a call that is safe to repeat through an outage, until the job is stopped."""
        while True:
            try:
                return call()
            except Unavailable:
                if self.stopped.wait(_RETRY_SECONDS):
                    raise

    def stop(self, reason: str) -> None:
        self._is_shut_down |= reason == SHUTDOWN
        if self.stop_reason in (None, SHUTDOWN):
            self.stop_reason = reason
        self.stopped.set()

    def mishap(self, code: str, reason: str, *, usage: Mapping[str, Any] | None = None) -> Failure:
        """A failure that nobody chose. It is retried only within a budget, or it would be forever."""
        return Failure(reason, code=code, retryable=self.task["max_attempts"] is not None, usage=usage)
