"""One run of an agent on a job: its files and environment, its supervision, and the record of what it cost."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from taskdb.agents import Agent, Report, Run
from taskdb.base.scratch import scratch_folder
from taskdb.base.secrets import Secrets
from taskdb.client import Client
from taskdb.client.validation import validate
from taskdb.db.dsn import parse_dsn
from taskdb.errors import TaskDBError
from taskdb.git_repo import current_repo
from taskdb.queue_types import Background, ContextEntry, TaskType
from taskdb.types import TaskDetail
from taskdb.wording.background import background_text
from taskdb.wording.prompt import context_of, task_prompt
from taskdb.worker.board import Board
from taskdb.worker.budget import Budget, added
from taskdb.worker.job import Job
from taskdb.worker.launch import environment_for
from taskdb.worker.materials import CheckpointFile, write_context, write_input_artifacts
from taskdb.worker.parking import Parking
from taskdb.worker.supervision import Supervisor, in_the_background
from taskdb.worker.transcript import Transcript
from taskdb.worker.workspaces import Workspace

log = logging.getLogger("taskdb.worker")

USUAL_STALL_SECONDS = 15 * 60


@dataclass(frozen=True)
class Assignment:
    """All that the store says of a job's task."""

    job: Job
    task: TaskDetail
    definition: TaskType | None
    background: Background

    @classmethod
    def of(cls, job: Job, folder: Path) -> "Assignment":
        """`folder` is where the worker works."""
        task = job.patiently(lambda: job.client.show(job.id))
        name, version = task["type"], task["type_version"]
        definition = job.patiently(lambda: job.client.schema(name, version)) if name else None
        return cls(
            job, task, definition, job.patiently(lambda: job.client.background(job.id, current_repo(str(folder))))
        )


@dataclass(frozen=True)
class Ran:
    report: Report
    # If the run went wrong: a code for its attempt, and a sentence with secrets masked.
    code: str | None = None
    reason: str = ""


class Runner:
    """`agents` is the order to fall over in. `stall` is in seconds; 0 is off, and None leaves it to the agent."""

    def __init__(
        self,
        client: Client,
        board: Board,
        budget: Budget,
        *,
        context: Sequence[ContextEntry] = (),
        timeout: float | None = None,
        stall: float | None = None,
    ) -> None:
        self.agents: Sequence[Agent] = ()
        self.board, self.budget, self.parking, self.timeout = board, budget, Parking(), timeout
        self.environment = environment_for(client)
        settings = client.settings
        ours = (settings.get("TELEGRAM_BOT_TOKEN") or "", parse_dsn(settings.dsn or "").get("password", ""))
        self.secrets = Secrets(os.environ, ours)
        board.masked = self.secrets.masked
        self._context, self._stall = context, stall
        validate(context, client.schema("freeform")["input_schema"]["properties"]["context"], "--context", "freeform")

    def free_agent(self) -> Agent | None:
        return self.parking.first_free(self.agents)

    def work(
        self, agent: Agent, assignment: Assignment, workspace: Workspace, closing: str, commands: Sequence[str] = ()
    ) -> Ran:
        """`closing` ends the prompt, with how to hand the work in."""
        job, task, definition = assignment.job, assignment.task, assignment.definition
        with scratch_folder() as scratch:
            context = context_of(task, self._context)
            files = write_context(scratch / "context", context) + write_input_artifacts(scratch / "artifacts", job)
            checkpoint = CheckpointFile(scratch / "checkpoint", job, task, definition and definition["policy"])
            listing = "## Files\n\n" + "\n".join(f"- {path}" for path in files) if files else ""
            parts = (task_prompt(task, definition, context), background_text(assignment.background), listing, closing)
            environment = self.environment | _variables(job, workspace, scratch)
            earlier = assignment.background["unfinished_run"] or {}
            resume = earlier.get("session") if earlier.get("agent") == agent.name else None

            self.board.stage(job, f"{agent.name} {'resumes' if resume else 'works'}")
            prompt = "\n\n".join(filter(None, parts))
            ran = self._run(
                job, agent, prompt, workspace.folder, environment, scratch, checkpoint, resume=resume, commands=commands
            )
            if ran.report.ending == "no_session":
                ran = self._run(
                    job, agent, prompt, workspace.folder, environment, scratch, checkpoint, commands=commands
                )
            if job.stop_reason not in ("cancelled", "timed_out"):
                checkpoint.save()
        # A limit may have ended the run before the agent had named its session.
        self.record(job, {"agent": agent.name, "session": ran.report.session or resume})
        return ran

    def consult(self, agent: Agent, job: Job, prompt: str, folder: Path, environment: Mapping[str, str]) -> Ran:
        """Ask for a judgment, which changes nothing."""
        with scratch_folder() as scratch:
            ran = self._run(job, agent, prompt, folder, environment, scratch, None, is_judge=True)
        self.record(job)
        return ran

    def record(self, job: Job, runtime: Mapping[str, Any] | None = None) -> None:
        """The attempt may have ended by now, and still gets its usage."""
        args = {
            "id": job.id,
            "attempt": job.attempt,
            "usage": self.board.slot_of(job).usage or None,
            "runtime": runtime,
        }
        try:
            job.patiently(lambda: job.client.call("attempt_record", args))
        except TaskDBError as error:
            log.warning("%s attempt %d: its usage was not recorded: %s", job.id[:8], job.attempt, error.message)

    def _run(
        self,
        job: Job,
        agent: Agent,
        prompt: str,
        folder: Path,
        environment: Mapping[str, str],
        scratch: Path,
        checkpoint: CheckpointFile | None,
        **manner: Any,
    ) -> Ran:
        transcript = Transcript(job, self.secrets)
        stall = self._stall if self._stall is not None else USUAL_STALL_SECONDS if agent.streams else None
        supervisor = Supervisor(job, transcript, self.timeout, stall)

        def upload() -> None:
            transcript.send()
            if checkpoint and not job.stop_reason:
                checkpoint.save_now_and_then()

        with in_the_background(upload):
            report = agent.run(Run(prompt, folder, environment, scratch, supervisor, **manner))
        transcript.finish()
        self._account_for(job, agent, report)
        if supervisor.cut_short == "timed_out":
            return Ran(report, "agent_timed_out", f"The agent was stopped after --timeout, {self.timeout:g} seconds.")
        if supervisor.cut_short == "stalled":
            return Ran(report, "agent_stalled", f"The agent was stopped after {stall:g} seconds of silence.")
        return self._as_ran(agent, report)

    def _account_for(self, job: Job, agent: Agent, report: Report) -> None:
        slot = self.board.slot_of(job)
        slot.usage = added(slot.usage, report.usage)
        self.budget.spend(report.usage)
        for figure in self.budget.blind_to(report.usage) if report.ending == "finished" else ():
            self.board.alert(
                f"{figure} {agent.name}", f"{agent.name} reported no {figure}, so --max-{figure} misses it."
            )

    def _as_ran(self, agent: Agent, report: Report) -> Ran:
        problem = self.secrets.masked(report.problem)
        problem = problem if len(problem) <= 1100 else f"{problem[:100]}…{problem[-1000:]}"
        if report.ending == "logged_out":
            self.board.alert(f"login {agent.name}", f"{agent.name} is logged out, so it does no work. {problem}")
        elif report.ending == "finished":
            self.board.resolved(f"login {agent.name}")
        if parked := self.parking.note(agent, report):
            log.info("%s", parked)
            return Ran(report, "usage_limit", parked)
        return Ran(report) if report.ending == "finished" else Ran(report, "agent_failed", problem)


def notice_own_end(job: Job) -> None:
    """The agent may have ended the attempt with a call of its own, which wins over whatever it printed."""
    with suppress(TaskDBError):
        (attempt,) = job.client.heartbeat_many([{"id": job.id, "attempt": job.attempt}])
        if not attempt["held"]:
            job.stop(attempt["attempt_status"] or "gone")


def denials_text(report: Report) -> str:
    return f"It was not allowed to: {'; '.join(report.denials[:10])}."[:1500] if report.denials else ""


def _variables(job: Job, workspace: Workspace, scratch: Path) -> dict[str, str]:
    return {
        "PWD": str(workspace.folder),
        "TASKS_SESSION": job.session,
        "TASKS_TASK_ID": job.id,
        "TASKS_ATTEMPT": str(job.attempt),
        "TASKS_WORKSPACE": str(workspace.folder),
        "TASKS_BRANCH": workspace.branch or "",
        "TASKS_CONTEXT_DIR": str(scratch / "context"),
        "TASKS_ARTIFACTS_DIR": str(scratch / "artifacts"),
        "TASKS_CHECKPOINT": str(scratch / "checkpoint"),
    }
