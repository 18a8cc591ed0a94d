"""The first half of a checked attempt: the agent works in the task's worktree, and what it leaves is committed."""

import re
from contextlib import suppress
from typing import Any

from taskdb.agents import Agent
from taskdb.client.task_types import checked_output
from taskdb.errors import Invalid, TooLarge
from taskdb.landing.branch import Blocked
from taskdb.landing.change import Change, named, to_merge_with
from taskdb.landing.commands import Finished
from taskdb.landing.record import Record
from taskdb.landing.setback import Setback, Stopped
from taskdb.landing.site import Site
from taskdb.landing.worktree import TaskWorktree
from taskdb.queue_types import Prerequisite
from taskdb.types import Landing
from taskdb.worker.command import SUMMARY_SIZE
from taskdb.worker.instructions import other_ways_out
from taskdb.worker.runs import Assignment, Ran, denials_text, notice_own_end
from taskdb.worker.supervision import seconds_to_stop
from taskdb.worker.workspaces import BRANCH_NAME, Workspace


class AgentStep:
    def __init__(self, site: Site, assignment: Assignment, worktree: TaskWorktree, record: Record) -> None:
        self._site, self._assignment, self._worktree, self._record = site, assignment, worktree, record
        self._job, self._task = assignment.job, assignment.task
        self._failed_prepare: Finished | None = None

    def run(self) -> Landing:
        """Returns the task's state, with the work recorded."""
        site, job = self._site, self._job
        if (agent := site.runner.free_agent()) is None or site.runner.budget.why_spent():
            raise Setback("stopped", "No agent may run now.")
        start, conflicts = self._open_worktree(tip := site.tip())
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

    def _open_worktree(self, tip: str) -> tuple[str, list[str]]:
        """Returns the commit that the agent starts from, and the files that it must resolve."""
        site, worktree = self._site, self._worktree
        site.runner.board.stage(self._job, "making its worktree")
        head, shared = worktree.head(), site.branch.fetch_shared(worktree.branch)
        if is_new := not worktree.is_ready:
            worktree.create(shared or tip)
        elif head:
            # A worker that was killed left its agent's work uncommitted.
            worktree.save(head)
        if not (head or shared):
            self._record.step(tip=tip)
        if shared and worktree.merge(shared):
            worktree.save(shared)
        self._merge_prerequisites(tip)
        conflicts = self._merge_tip(tip) if head or shared else []
        if is_new:
            # Preparing ends with a reset, which would undo an open merge.
            if conflicts:
                worktree.save(worktree.git("rev-parse", "HEAD"))
            self._prepare(tip, has_work=bool(head or shared))
            worktree.mark_ready(was_prepared=bool(site.options.prepare))
        start = worktree.git("rev-parse", "HEAD")
        if head or shared:
            conflicts += Change.between(site.git, tip, start).with_markers()
        return start, list(dict.fromkeys(conflicts))

    def _merge_tip(self, tip: str) -> list[str]:
        git, earlier = self._site.git, self._task["landing"]["tip_commit"] if self._task["landing"] else None
        # With --check alone, an owner who has switched to another branch hasn't moved the task there.
        if self._site.options.branch is None and not (earlier and git.contains(tip, earlier)):
            return []
        conflicts = self._worktree.merge(to_merge_with(git, tip, earlier))
        self._record.step(tip=tip)
        return conflicts

    def _merge_prerequisites(self, tip: str) -> None:
        """One that landed counts as present, even if the owner has since squashed the branch."""
        base = tip
        for other in self._assignment.background["prerequisites"]:
            is_here = other["repo"] in (None, self._site.options.repo)
            if other["landed"] or not other["branches"] or not is_here or self._owner_went_on_without(other):
                continue
            about = (
                f"This task builds on task {other['id'][:8]}, whose branch {other['branches'][0][:200]} never landed"
            )
            if (commit := self._commit_of(other)) is None:
                raise Setback("missing_code", f"{about} and is not in this repository. Fetch it and answer, or choose:")
            if self._worktree.git.contains("HEAD", commit) or self._site.git.contains(tip, commit):
                continue
            is_fresh = self._worktree.git("rev-parse", "HEAD") in (tip, base)
            if conflicts := self._worktree.merge(commit):
                self._worktree.git("merge", "--abort")
                raise Setback(
                    "missing_code", f"{about} and conflicts in {named(conflicts)}. Merge it and answer, or choose:"
                )
            if is_fresh:
                self._record.step(base=(base := self._worktree.git("rev-parse", "HEAD")))

    def _owner_went_on_without(self, other: Prerequisite) -> bool:
        return any(
            asked["kind"] == "missing_code"
            and other["id"][:8] in asked["question"]
            and re.match("(?i)go on", asked["answer"] or "")
            for asked in self._task["questions"]
        )

    def _commit_of(self, other: Prerequisite) -> str | None:
        git = self._site.git
        for name in filter(BRANCH_NAME.fullmatch, other["branches"]):
            known = git.commit_at(f"refs/heads/{name}") or self._site.branch.fetch_shared(name)
            if commit := known or git.commit_at(f"refs/remotes/origin/{name}"):
                return commit
        return None

    def _prepare(self, tip: str, has_work: bool) -> None:
        site, job = self._site, self._job
        for command in site.options.prepare:
            site.runner.board.stage(job, f"preparing: {command}")
            finished = site.commands.run(command, self._worktree.folder, lambda: seconds_to_stop(job))
            if finished.has_failed:
                with site.landing_turn(lambda: job.stop_reason):
                    is_red = site.check_tip(tip, lambda: seconds_to_stop(job))
                if is_red and self._task["priority"] < 3:
                    raise Setback("red_tip", finished.account())
                if not (is_red or has_work):
                    raise Setback("no_workspace", finished.account())
                # The cause is the tip, which this task may repair, or the agent's own work. Only it can mend that.
                self._failed_prepare = finished
                return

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
        elif self._failed_prepare:
            parts.append(f"## Your earlier work breaks the set-up\n\n{self._failed_prepare.account()}")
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
