"""Telling the store how jobs ended. Results go in batches, and an outage is waited out."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, TypeVar

from taskdb.base.terminal_text import one_line
from taskdb.client import Client
from taskdb.errors import Invalid, TaskDBError, TooLarge, Unavailable
from taskdb.queue_types import Submission
from taskdb.types import Written
from taskdb.worker.job import NO_RESULT, SHUTDOWN, Ended, Failure, GiveBack, Job, Result

log = logging.getLogger("taskdb.worker")

Ending = Literal["completed", "failed", "released", "cancelled", "lost"]
ENDINGS: tuple[Ending, ...] = ("completed", "failed", "released", "cancelled", "lost")
# None: the job was stopped, so whatever its handler did doesn't count.
Outcome = Result | Failure | GiveBack | Ended | None
# None: its order is suspended, so the report has to wait.
Reported = Ending | None
Answer = TypeVar("Answer")

_RETRY_SECONDS = 0.25


class Reporter:
    def __init__(self, client: Client, no_notify: bool) -> None:
        self._client = client
        self._no_notify = no_notify
        self.gives_up_at = math.inf

    def report(self, finished: Sequence[tuple[Job, Outcome]]) -> Iterator[tuple[Job, Reported]]:
        if results := [(job, outcome) for job, outcome in finished if isinstance(outcome, Result)]:
            yield from self._submit(results)
        for job, outcome in finished:
            match outcome:
                case Failure():
                    yield job, self._fail(job, outcome)
                case GiveBack(code, reason):
                    yield job, self._release(job, reason, counts=False, code=code)
                case Ended(ending):
                    yield job, ending
                case None:
                    yield job, self._stopped(job)

    def _submit(self, results: Sequence[tuple[Job, Result]]) -> Iterator[tuple[Job, Reported]]:
        jobs = [job for job, _ in results]
        items: list[Submission] = [
            {"id": job.id, "attempt": job.attempt}
            if r is NO_RESULT
            else {"id": job.id, "attempt": job.attempt, "summary": r.summary, "output": r.output, "usage": r.usage}
            for job, r in results
        ]
        try:
            batch = self._patiently(
                jobs, lambda: self._client.submit_many(items, unless_asked=True, no_notify=self._no_notify)
            )
        except TaskDBError as error:
            yield from ((job, self._refused(job, error.message)) for job in jobs)
            return
        for (job, result), outcome in zip(results, batch["items"], strict=True):
            if "error" not in outcome:
                yield job, "released" if outcome.get("waits") else "completed"
            elif outcome["error"]["code"] in ("invalid", "too_large"):
                reason = f"The result was refused: {outcome['error']['message']}"
                yield job, self._fail(job, job.mishap("invalid_output", reason, usage=result.usage))
            else:
                yield job, self._refused(job, outcome["error"]["message"])

    def _fail(self, job: Job, failure: Failure) -> Reported:
        reason = failure.reason[:4000].replace("\0", "\ufffd").encode(errors="replace").decode()

        def send(failure: Failure) -> Written:
            return self._client.fail(
                job.id,
                reason,
                code=failure.code,
                retryable=failure.retryable,
                usage=failure.usage,
                unless_asked=True,
                attempt=job.attempt,
                no_notify=self._no_notify,
            )

        try:
            try:
                task = self._patiently([job], lambda: send(failure))
            except (Invalid, TooLarge):
                # A bad code or usage record must not leave the task waiting for its lease to end.
                task = self._patiently([job], lambda: send(Failure(reason, retryable=failure.retryable)))
        except TaskDBError as error:
            return self._refused(job, error.message)
        if task.get("waits"):
            return "released"
        job.is_setback = task["status"] == "pending" and task["max_attempts"] is None
        log.warning("%s attempt %d: %s", job.id[:8], job.attempt, one_line(reason)[:300])
        return "failed"

    def _stopped(self, job: Job) -> Reported:
        if job.stop_reason == SHUTDOWN:
            return self._release(job, "its worker was stopped", counts=False)
        if job.stop_reason == "unreachable":
            return self._release(job, "its worker lost touch with the store", counts=not job.is_checked)
        return _ended_elsewhere(job, job.stop_reason)

    def _release(self, job: Job, reason: str, counts: bool, code: str | None = None) -> Reported:
        release = partial(
            self._client.release, counts=counts, code=code, attempt=job.attempt, no_notify=self._no_notify
        )
        try:
            self._patiently([job], lambda: release(job.id, reason))
        except TaskDBError as error:
            return self._refused(job, error.message)
        return "released"

    def _refused(self, job: Job, message: str) -> Reported:
        """The attempt may have ended already, perhaps by the handler's own call."""
        status = None
        with suppress(TaskDBError):
            (renewal,) = self._client.heartbeat_many([{"id": job.id, "attempt": job.attempt}])
            if renewal["held"] and job.task["terms"] and self.gives_up_at == math.inf:
                return None
            status = renewal["attempt_status"]
        if _ending(status) == "lost":
            log.warning("%s attempt %d: %s", job.id[:8], job.attempt, one_line(message))
        return _ended_elsewhere(job, status)

    def _patiently(self, jobs: Sequence[Job], call: Callable[[], Answer]) -> Answer:
        """Ending an attempt is safe to repeat, and worth repeating while a lease may still hold."""
        while True:
            try:
                return call()
            except Unavailable:
                if time.monotonic() > self.gives_up_at or all(j.stop_reason not in (None, SHUTDOWN) for j in jobs):
                    raise
                time.sleep(_RETRY_SECONDS)


def _ended_elsewhere(job: Job, attempt_status: str | None) -> Ending:
    job.is_setback = attempt_status == "released" or (attempt_status == "failed" and job.task["max_attempts"] is None)
    return _ending(attempt_status)


def _ending(attempt_status: str | None) -> Ending:
    return next((ending for ending in ENDINGS if ending == attempt_status), "lost")
