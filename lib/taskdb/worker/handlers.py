"""Calling a handler, and reading what it returned or raised as an outcome."""

import logging
from collections.abc import Callable, Coroutine, Mapping

from taskdb.worker.job import NO_RESULT, Ended, Failure, GiveBack, Job, Result
from taskdb.worker.reporting import Outcome

log = logging.getLogger("taskdb.worker")

Handler = Callable[[Job], object]
Handlers = Handler | Mapping[str, Handler]


def outcome_of(handlers: Handlers, job: Job) -> Outcome:
    if job.stop_reason:
        return None
    outcome: Outcome
    try:
        handler = handlers if callable(handlers) else handlers[job.task["type"] or ""]
        outcome = _as_result(handler(job))
    except Failure as failure:
        outcome, job.pause = failure, job.pause or failure.pause
    # Even SystemExit, which would otherwise end the thread and leave the lease renewed forever.
    except BaseException as error:
        if not job.stop_reason:
            log.exception("%s attempt %d: the handler raised", job.id[:8], job.attempt)
        outcome = job.mishap("handler_error", f"{type(error).__name__}: {error}")
    return None if job.stop_reason and not isinstance(outcome, Ended) else outcome


def _as_result(returned: object) -> Result | GiveBack | Ended:
    if returned is None:
        return NO_RESULT
    if isinstance(returned, Coroutine):
        import asyncio

        returned = asyncio.run(returned)
    if isinstance(returned, Result | GiveBack | Ended):
        return returned
    return Result(summary=returned) if isinstance(returned, str) else Result(output=returned)
