"""The handler of a worker that runs no checks: it runs an agent on one job, and takes its word for the result."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from taskdb.agents import Agent
from taskdb.base.scratch import scratch_folder
from taskdb.client import Client
from taskdb.client.task_types import checked_output
from taskdb.errors import Invalid, TaskDBError, TooLarge
from taskdb.worker.instructions import how_to_finish
from taskdb.worker.job import GiveBack, Job, Result
from taskdb.worker.runs import Assignment, Ran, Runner, denials_text, notice_own_end
from taskdb.worker.workspaces import Workspaces

log = logging.getLogger("taskdb.worker")

# An agent that is broken fails every task. It must not burn through the queue.
_FAILURES_BEFORE_PAUSING = 5
_LONGEST_PAUSE = 300
SUMMARY_SIZE = 4000


class CommandHandler:
    def __init__(self, runner: Runner, client: Client, workspace: str = ".") -> None:
        self._runner = runner
        self._client = client
        self._fruitless_runs = 0
        self._folder = Path(workspace).resolve()
        self._workspaces = Workspaces(self._folder, client.settings.home)

    def worktrees_for(self, types: Sequence[str]) -> Literal["none", "free"]:
        """The claim filter. Outside a repository, tasks that need a worktree are left for another worker."""
        if self._workspaces.has_repository:
            return "free"
        for definition in map(self._client.schema, types):
            if definition["policy"]["workspace"] == "dedicated_worktree":
                raise Invalid(
                    f"{definition['name']} tasks need a git worktree",
                    "Start the worker in a git repository that has a commit, or name one with --workspace.",
                )
        if not types:
            log.info("This is no git repository, so tasks that need a worktree are left for another worker.")
        return "none"

    def __call__(self, job: Job) -> Result | GiveBack:
        is_fruitless = True
        try:
            with self._runner.board.working_on(job):
                result = self._result_of(job)
            is_fruitless = job.stop_reason in ("failed", "released")
            return result
        finally:
            self._fruitless_runs = self._fruitless_runs + 1 if is_fruitless else 0
            if (excess := self._fruitless_runs - _FAILURES_BEFORE_PAUSING) >= 0:
                job.pause = min(1 << min(excess, 20), _LONGEST_PAUSE)

    def _result_of(self, job: Job) -> Result | GiveBack:
        if (agent := self._runner.free_agent()) is None:
            return GiveBack("usage_limit", "Every agent is parked.")
        try:
            assignment = Assignment.of(job, self._folder)
            ran = self._run(agent, assignment)
        except (OSError, TaskDBError) as error:
            raise job.mishap("worker_error", f"The agent could not be run: {error}") from None
        if denials := self._runner.secrets.masked(denials_text(ran.report)):
            log.warning("%s attempt %d: %s", job.id[:8], job.attempt, ascii(denials)[1:-1])
        notice_own_end(job)
        if job.stop_reason:
            return Result()
        if ran.code == "usage_limit":
            return GiveBack(ran.code, ran.reason)
        if ran.code:
            raise job.mishap(ran.code, ran.reason)
        # With --with, permissions are set up for the task, and a denial is the agent straying from it.
        if denials and agent.store_access == "shell":
            raise job.mishap("permission_denied", f"{denials} Allow that in the command, or use --with.")
        return self._printed_result(assignment, ran, denials)

    def _run(self, agent: Agent, assignment: Assignment) -> Ran:
        job, policy = assignment.job, assignment.definition and assignment.definition["policy"]
        with scratch_folder() as scratch, self._workspaces.prepare(job, assignment.task, policy, scratch) as workspace:
            if workspace.branch:
                self._runner.record(job, {"branch": workspace.branch})
            return self._runner.work(agent, assignment, workspace, how_to_finish(job, agent))

    def _printed_result(self, assignment: Assignment, ran: Ran, denials: str) -> Result:
        job, output = assignment.job, ran.report.output
        if assignment.definition is None:
            has_summary = output and isinstance(output.get("summary"), str)
            last_words = f"{self._runner.secrets.masked(ran.report.answer)}\n\n{denials}".strip()
            return Result(output or None, None if has_summary else last_words[-SUMMARY_SIZE:])
        if output is None:
            raise job.mishap("no_result", "The agent neither submitted a result nor printed one as JSON.")
        try:
            checked_output(assignment.definition, output, None)
        except (Invalid, TooLarge) as error:
            raise job.mishap("invalid_output", f"The result was refused: {error.message}") from None
        return Result(output)
