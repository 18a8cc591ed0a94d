"""The handler behind `task-db worker --exec`: it runs an agent's command line on one job."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Literal

from taskdb.agents.final_json import report_in
from taskdb.agents.process import AgentProcess
from taskdb.base.terminal_text import one_line
from taskdb.client import Client
from taskdb.client.task_types import checked_output
from taskdb.client.validation import validate
from taskdb.errors import Invalid, TaskDBError, TooLarge
from taskdb.queue_types import ContextEntry
from taskdb.wording.prompt import context_of, task_prompt
from taskdb.worker.job import Job, Result
from taskdb.worker.launch import environment_for, runnable
from taskdb.worker.leases import notice_seconds
from taskdb.worker.materials import CheckpointFile, write_context, write_input_artifacts
from taskdb.worker.transcript import Transcript, secrets_in
from taskdb.worker.workspaces import Workspaces

log = logging.getLogger("taskdb.worker")

# An agent that has submitted may still be writing its last words and its checkpoint.
_SECONDS_AFTER_THE_END = 60
# An agent that is logged out or rate-limited fails every task. It must not burn through the queue.
_FAILURES_BEFORE_PAUSING = 5
_LONGEST_PAUSE = 300
_SUMMARY_SIZE = 4000
_UPLOAD_SECONDS = 0.25


class CommandHandler:
    def __init__(
        self, command: str, client: Client, *, workspace: str = ".", context: Sequence[ContextEntry] | None = None
    ) -> None:
        self._environment = environment_for(client)
        self._command = runnable(command, self._environment["PATH"])
        self._secrets = secrets_in(os.environ, client.settings)
        self._client = client
        self._context = context or []
        entries_schema = client.schema("freeform")["input_schema"]["properties"]["context"]
        validate(self._context, entries_schema, "--context", "freeform")
        self._fruitless_runs = 0
        self._workspaces = Workspaces(Path(workspace).resolve(), client.settings.home)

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

    def __call__(self, job: Job) -> Result:
        log.info("%s attempt %d: started: %s", job.id[:8], job.attempt, one_line(job.task["content"][:80]))
        is_fruitless = True
        try:
            result = self._result_of(job)
            is_fruitless = job.stop_reason in ("failed", "released")
            return result
        finally:
            self._fruitless_runs = self._fruitless_runs + 1 if is_fruitless else 0
            if (excess := self._fruitless_runs - _FAILURES_BEFORE_PAUSING) >= 0:
                job.pause = min(1 << min(excess, 20), _LONGEST_PAUSE)

    def _result_of(self, job: Job) -> Result:
        try:
            with tempfile.TemporaryDirectory(prefix="task-db-", ignore_cleanup_errors=True) as scratch:
                transcript, status = self._run(job, Path(scratch))
        except (OSError, TaskDBError) as error:
            raise job.mishap("worker_error", f"The agent could not be run: {error}") from None
        # A submit call wins over whatever was printed.
        with suppress(TaskDBError):
            (attempt,) = job.client.heartbeat_many([{"id": job.id, "attempt": job.attempt}])
            if not attempt["held"]:
                job.stop(attempt["attempt_status"] or "gone")
        return Result() if job.stopped.is_set() else _printed_result(job, transcript, status)

    def _run(self, job: Job, scratch: Path) -> tuple[Transcript, int]:
        task = job.client.show(job.id)
        definition = job.client.schema(task["type"], task["type_version"]) if task["type"] else None
        policy = definition["policy"] if definition else None
        context = context_of(task, self._context)
        files = write_context(scratch / "context", context) + write_input_artifacts(scratch / "artifacts", job)
        transcript = Transcript(job, self._secrets)

        with self._workspaces.prepare(job, task, policy, scratch) as workspace:
            # Only now, because the task before it in this worktree saves its checkpoint last.
            checkpoint = CheckpointFile(scratch / "checkpoint", job, task, policy)
            if workspace.branch:
                job.client.heartbeat(job.id, attempt=job.attempt, runtime={"branch": workspace.branch})
            prompt = scratch / "prompt.md"
            prompt.write_text(f"{task_prompt(task, definition, context)}\n\n{_instructions(job, files)}", "utf-8")
            environment = self._environment | {
                "PWD": str(workspace.folder),
                "TASKS_SESSION": job.session,
                "TASKS_TASK_ID": job.id,
                "TASKS_ATTEMPT": str(job.attempt),
                "TASKS_WORKSPACE": str(workspace.folder),
                "TASKS_BRANCH": workspace.branch or "",
                "TASKS_CONTEXT_DIR": str(scratch / "context"),
                "TASKS_ARTIFACTS_DIR": str(scratch / "artifacts"),
                "TASKS_CHECKPOINT": str(checkpoint.path),
            }
            with AgentProcess(self._command, workspace.folder, environment, prompt) as process:
                _watch(job, process, transcript, checkpoint)
                return transcript, process.exit_status


def _printed_result(job: Job, transcript: Transcript, status: int) -> Result:
    report = report_in(transcript.tail("stdout"))
    result, reports_error = Result(report.output, report.answer, report.usage), report.ending != "finished"
    last_words = transcript.masked(result.summary or "")
    if status or reports_error:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        last_words = (transcript.masked(transcript.tail("stderr")).strip() or last_words)[-1000:]
        reason = f"The agent {how if status else 'reported an error'}. {last_words}".strip()
        raise job.mishap("agent_failed", reason, usage=result.usage)
    if not job.task["type"]:
        has_summary = result.output and isinstance(result.output.get("summary"), str)
        return Result(result.output or None, None if has_summary else last_words[-_SUMMARY_SIZE:], result.usage)
    if result.output is None:
        raise job.mishap(
            "no_result", "The agent neither submitted a result nor printed one as JSON.", usage=result.usage
        )
    try:
        checked_output(job.client.schema(job.task["type"], job.task["type_version"]), result.output, None)
    except (Invalid, TooLarge) as error:
        raise job.mishap("invalid_output", f"The result was refused: {error.message}", usage=result.usage) from None
    return Result(result.output, usage=result.usage)


def _watch(job: Job, process: AgentProcess, transcript: Transcript, checkpoint: CheckpointFile) -> None:
    """Nothing in this loop waits for the store, so the agent is stopped on time even if every call hangs."""

    def upload() -> None:
        transcript.send()
        if not job.stopped.is_set():
            checkpoint.save_now_and_then()

    last_wanted_at = time.monotonic()
    with _repeating(upload):
        for stream, chunk in process.output():
            transcript.add(stream, chunk)
            if not job.stopped.is_set():
                last_wanted_at = time.monotonic()
            elif job.stop_reason == "unreachable":
                process.terminate(within=notice_seconds(job.task["lease_seconds"]) / 2)
            elif not job.may_finish_up or time.monotonic() > last_wanted_at + _SECONDS_AFTER_THE_END:
                process.terminate()
    transcript.finish()
    if job.stop_reason not in ("cancelled", "timed_out"):
        checkpoint.save()


@contextmanager
def _repeating(step: Callable[[], None]) -> Iterator[None]:
    ended = Event()

    def repeat() -> None:
        while not ended.wait(_UPLOAD_SECONDS):
            step()

    thread = Thread(target=repeat, name="task-db uploads", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
    thread.join()


def _instructions(job: Job, files: Sequence[Path]) -> str:
    held = f"{job.id} --attempt {job.attempt}"
    option, answer = "--summary TEXT", "a summary"
    if job.task["type"]:
        option, answer = "--output JSON", "the output as one JSON object"
    elif job.task["terms"]:
        option, answer = "--summary TEXT [--output JSON]", 'the output as one JSON object that has a "summary"'
    listing = "## Files\n\n" + "".join(f"- {path}\n" for path in files) + "\n" if files else ""
    return (
        f"{listing}## When you have finished\n\n"
        f"Run `task-db submit {held} {option}`, which tells you if anything is wrong with the result. "
        f"If you can't run commands, end your answer with {answer}.\n"
        f"If the task can't be done, run `task-db fail {held} --reason TEXT`.\n"
        f"To hand in a file, first run `task-db artifacts upload {held} FILE`.\n"
    )
