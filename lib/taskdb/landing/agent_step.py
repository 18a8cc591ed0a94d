"""The first half of a checked attempt: the agent works in the task's worktree, and what it leaves is committed."""

from contextlib import suppress
from typing import Any

from taskdb.agents import Agent
from taskdb.client.task_types import checked_output
from taskdb.errors import Invalid, TooLarge
from taskdb.landing.branch import Blocked
from taskdb.landing.change import named
from taskdb.landing.opening import Opening
from taskdb.landing.record import Record
from taskdb.landing.setback import Setback, Stopped
from taskdb.landing.site import Site
from taskdb.landing.worktree import TaskWorktree
from taskdb.types import Landing
from taskdb.worker.command import SUMMARY_SIZE
from taskdb.worker.instructions import other_ways_out
from taskdb.worker.runs import Assignment, Ran, denials_text, notice_own_end
from taskdb.worker.workspaces import Workspace


class AgentStep:
    def __init__(self, site: Site, assignment: Assignment, worktree: TaskWorktree, record: Record) -> None:
        self._site, self._assignment, self._worktree, self._record = site, assignment, worktree, record
        self._job, self._task = assignment.job, assignment.task
        self._opening = Opening(site, assignment, worktree, record)

    def run(self) -> Landing:
        """Returns the task's state, with the work recorded."""
        site, job = self._site, self._job
        if (agent := site.runner.free_agent()) is None or site.runner.budget.why_spent():
            raise Setback("stopped", "No agent may run now.")
        start, conflicts = self._opening.run(tip := site.tip())
        self._record.step(run=True)
        commands = [*site.options.prepare, *site.options.checks]
        workspace = Workspace(self._worktree.folder, self._worktree.branch)
        with self._worktree.agent_at_work(tip):
            try:
                ran = site.runner.work(agent, self._assignment, workspace, self._closing(agent, conflicts), commands)
            finally:
                work, unsaved = self._worktree.save(start, tip)
            # Trouble with the remote must not cost the run. The landing meets it again, once the work is recorded.
            with suppress(Blocked):
                site.tip()
                site.branch.share(self._worktree.branch, work)
        notice_own_end(job)
        if job.stop_reason:
            raise Stopped

        proposed = self._record.step()
        if self._record.has_asked or ran.code:
            # A run that a limit turned away at the door is none of the ten that a task gets.
            was_turned_away = ran.code == "usage_limit" and work == start
            code = "asked" if self._record.has_asked else ran.code or ""
            raise Setback(code, ran.reason or "Its agent asked a question.", ran=not was_turned_away)
        if unsaved:
            raise Setback("bad_change", unsaved)
        return self._propose(work, proposed, ran)

    def _closing(self, agent: Agent, conflicts: list[str]) -> str:
        options, red = self._site.options, self._site.red
        parts = []
        if conflicts:
            parts.append(
                f"## Conflicts to resolve first\n\nYour earlier work is here, with the newer tip merged in. "
                f"They conflict in: {named(conflicts, 100)}. Keep what both sides meant, and leave no conflict markers."
            )
        if red:
            parts.append(f"## The checks already fail without your change\n\n{red[1].account()}")
        elif self._opening.failed_prepare:
            parts.append(f"## Your earlier work breaks the set-up\n\n{self._opening.failed_prepare.account()}")
        checks = "".join(f"\n- `{self._site.runner.secrets.masked(check)}`" for check in options.checks)
        answer = "the output as one JSON object" if self._task["type"] else "a short summary of what you changed"
        parts.append(
            "## When you have finished\n\n"
            "Edit the files in this folder, and leave them there. You need not commit: the worker does that. "
            "Don't switch branches, and don't push.\n"
            + (f"The task is done only if these pass on your change, so run them first:{checks}\n" if checks else "")
            + f"End your answer with {answer}.\n{other_ways_out(self._job, agent)}"
        )
        return "\n\n".join(parts)

    def _propose(self, work: str, proposed: Landing, ran: Ran) -> Landing:
        masked = self._site.runner.secrets.masked
        output = self._site.runner.secrets.masked_json(proposed["output"] or ran.report.output)
        printed = output.get("summary") if isinstance(output, dict) else None
        words = proposed["summary"] or (printed if isinstance(printed, str) else ran.report.answer[-2 * SUMMARY_SIZE :])
        summary = masked(f"{words}\n\n{denials_text(ran.report)}").strip()[-SUMMARY_SIZE:] or "The agent said nothing."
        try:
            output = with_commit(self._task["type"], output, self._worktree.branch, work, summary)
            output = checked_output(self._assignment.definition, output, summary)
            return self._record.step(work=work, result={"summary": summary, "output": output})
        except (Invalid, TooLarge) as error:
            raise Setback("invalid_output", f"The result was refused: {error.message}") from None


def with_commit(task_type: str | None, output: Any, branch: str, commit: str, message: str) -> Any:
    """Where a brief's work is comes from git, and never from the agent's report."""
    if task_type != "fulfill_brief":
        return output
    return {**(output or {}), "branch": branch, "commits": [{"sha": commit, "message": message.partition("\n")[0]}]}
