"""The worker behind `task-db worker`. It claims only while it has an agent that can work, and budget for it."""

from collections.abc import Callable
from typing import Any, Protocol

from taskdb.queue_types import Checking
from taskdb.worker.engine import Worker
from taskdb.worker.job import Job
from taskdb.worker.reporting import Ending
from taskdb.worker.runs import Runner


class Checker(Protocol):
    """What a shift asks of a handler that checks work before it completes."""

    out_of_reach: set[str]

    @property
    def halted(self) -> str | None:
        """Why the worker must stop for good."""

    @property
    def hindrance(self) -> str | None:
        """Why it takes fewer tasks than it might."""

    def terms(self, may_run_agents: bool, is_stopping: Callable[[], bool]) -> Checking | None:
        """For the next claim. None to make no claim for now."""

    def more_may_come(self) -> bool: ...


class Shift(Worker):
    def __init__(
        self, handler: Callable[[Job], object], runner: Runner, checker: Checker | None = None, **options: Any
    ) -> None:
        super().__init__(handler, **options)
        self._runner, self._checker = runner, checker
        self._was_parked = self._may_run = False
        self._why_it_ended = "It ran as many tasks as it was asked to."

    def run(self, *, until_empty: bool = False, max_tasks: int | None = None) -> dict[Ending, int]:
        try:
            return super().run(until_empty=until_empty, max_tasks=max_tasks)
        except Exception as error:
            self._why_it_ended = f"It met an error: {self._runner.secrets.masked(str(error))}"
            raise
        finally:
            self._runner.board.set_state("stopped", self._why_it_ended)

    def stop(self) -> None:
        self._why_it_ended = "It was told to stop."
        super().stop()

    def _next_claim(self, room: int) -> tuple[int, Checking | None] | None:
        runner, checker = self._runner, self._checker
        is_parked = self._was_parked = bool(runner.agents) and runner.free_agent() is None
        may_run = self._may_run = bool(runner.agents) and not is_parked and not runner.budget.why_spent()
        terms = checker.terms(may_run, lambda: bool(self._stop_requests)) if checker else None
        reason = runner.parking.reasons(runner.agents) if is_parked else checker.hindrance if checker else None
        runner.board.set_state("parked" if reason else "running", reason)
        # One at a time, so that each run has a session of its own, by which the store knows what its agent adds.
        return (1, terms) if terms or (may_run and not checker) else None

    def _passed_over(self) -> list[str]:
        # A task that the owner retries is pending at once, while its agent here may take a few seconds to stop.
        still_running = [slot.job.id for slot in self._runner.board.slots()]
        return [*still_running, *(self._checker.out_of_reach.copy() if self._checker and not self._may_run else ())]

    def _is_over(self, until_empty: bool) -> bool:
        runner, checker = self._runner, self._checker
        if reason := (checker and checker.halted) or runner.budget.why_spent():
            self._why_it_ended = reason
            return True
        if not until_empty or self._was_parked:
            return False
        if checker and checker.more_may_come():
            return False
        self._why_it_ended = (checker and checker.hindrance) or "Nothing was left to do."
        return True
