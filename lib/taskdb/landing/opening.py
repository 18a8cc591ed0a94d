"""Getting a task's worktree ready for its agent: its earlier work, its prerequisites, the tip, and --prepare."""

import re

from taskdb.landing.change import Change, named, to_merge_with
from taskdb.landing.commands import Finished
from taskdb.landing.record import Record
from taskdb.landing.setback import Setback
from taskdb.landing.site import Site
from taskdb.landing.worktree import TaskWorktree
from taskdb.queue_types import Prerequisite
from taskdb.worker.runs import Assignment
from taskdb.worker.supervision import seconds_to_stop
from taskdb.worker.workspaces import BRANCH_NAME


class Opening:
    def __init__(self, site: Site, assignment: Assignment, worktree: TaskWorktree, record: Record) -> None:
        self._site, self._assignment, self._worktree, self._record = site, assignment, worktree, record
        self._job, self._task = assignment.job, assignment.task
        # Set if the agent has to run all the same, to mend it.
        self.failed_prepare: Finished | None = None

    def run(self, tip: str) -> tuple[str, list[str]]:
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
            is_missing = other["is_here"] and other["branches"] and not other["landed"]
            if not is_missing or self._owner_went_on_without(other):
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
                if is_red and self._task["effective_priority"] < 3:
                    raise Setback("red_tip", finished.account())
                if not (is_red or has_work):
                    raise Setback("no_workspace", finished.account())
                # The cause is the tip, which this task may repair, or the agent's own work. Only it can mend that.
                self.failed_prepare = finished
                return
