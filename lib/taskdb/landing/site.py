"""What all of a worker's slots share: the repository, the branch, and what is known of its tip."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from taskdb.client import Client
from taskdb.errors import NotFound
from taskdb.landing import checkouts
from taskdb.landing.branch import LocalBranch, OwnersHead, RemoteBranch
from taskdb.landing.commands import Commands, Finished, StopWithin
from taskdb.landing.git import Repository, digest, turn
from taskdb.landing.options import Options
from taskdb.landing.proving import Prover
from taskdb.landing.setback import Setback
from taskdb.landing.worktree import TaskWorktree
from taskdb.types import TaskDetail
from taskdb.worker.runs import Runner

log = logging.getLogger("taskdb.worker")

RECHECK_SECONDS = 600


class Site:
    def __init__(self, client: Client, runner: Runner, repository: Repository, options: Options) -> None:
        self.client, self.runner, self.repository, self.options = client, runner, repository, options
        self.git = repository.git
        self.branch: LocalBranch = OwnersHead(repository)
        if options.branch:
            self.branch = (RemoteBranch if options.push else LocalBranch)(repository, options.branch)
        self.commands = Commands(runner.secrets, runner.timeout)
        self.prover = Prover(
            repository, repository.worktrees / f"check-{digest(self.branch.name)}", self.commands, options
        )
        # It never leaves this process, so the agent can't pass for its worker.
        self.token = secrets.token_hex(16)
        self.halted: str | None = None
        # The tip whose checks fail, and how.
        self.red: tuple[str, Finished] | None = None
        self.checked_at = 0.0
        self._trusted_tip: str | None = None

    @contextmanager
    def landing_turn(self, is_stopped: Callable[[], object]) -> Iterator[None]:
        with turn(self.repository.lock(f"land {self.branch.name}"), is_stopped):
            yield

    def tip(self) -> str:
        """Halts the worker if an agent has put its own commits on the branch, with `git push . x:night` or the like."""
        tip, trusted = self.branch.tip(), self._trusted_tip
        if self.options.branch and trusted and tip != trusted:
            arrived = self._arrivals(tip, trusted)
            for worktree in TaskWorktree.all_in(self.repository):
                if worktree.is_in_use and arrived & worktree.commits_made_here():
                    self._halt(worktree, trusted)
        if self.halted:
            raise Setback("stopped", self.halted)
        self._trusted_tip = tip
        return tip

    def look_after_killed_runs(self) -> None:
        """Their agents may have moved the branch while no worker was watching."""
        for worktree in TaskWorktree.all_in(self.repository):
            began_on = None if worktree.is_in_use else worktree.take_interrupted_run()
            if began_on and self._arrivals(self.branch.tip(), began_on) & worktree.commits_made_here():
                self._halt(worktree, began_on)

    def _arrivals(self, tip: str, since: str) -> set[str]:
        return set(self.git.run("rev-list", tip, f"^{since}")[1].split())

    def note_landed(self, commit: str) -> None:
        self._trusted_tip = commit
        self._note_health(commit, None)

    def check_tip(self, tip: str, stop_within: StopWithin) -> Finished | None:
        """For a caller that has the landing's turn. Returns what fails."""
        self._note_health(tip, failure := self.prover.prove(tip, stop_within))
        return failure

    def outlook(self) -> dict[str, Any]:
        found: dict[str, Any] = self.client.call(
            "landing_outlook", {"repo": self.options.repo, "branch": self.options.branch}
        )
        return found

    def settle(self, task_id: str, commit: str) -> None:
        args = {"id": task_id, "commit": commit, "no_notify": self.options.no_notify}
        self.client.call("landing_settle", args, announce=True)

    def settle_candidates(self, tip: str) -> set[str]:
        """Finish each landing whose worker died after it had moved the branch. Returns those tasks."""
        settled = set()
        for task_id, candidates in self.outlook()["candidates"].items():
            if landed := next((commit for commit in candidates if self.git.contains(tip, commit)), None):
                self.settle(task_id, landed)
                settled.add(task_id)
        return settled

    def tidy(self, worktree: TaskWorktree) -> None:
        """For a caller that holds the worktree's lock. An ended task's worktree goes, and a landed one's branch too."""
        try:
            task = self.client.show(worktree.folder.name)
        except NotFound:
            return
        if not (task["finished_at"] or task["status"] == "review"):
            return
        head, unsaved = worktree.head(), None
        if head and worktree.is_ready:
            head, unsaved = worktree.save(head)
        if unsaved or (worktree.folder.exists() and not (head and checkouts.git_folder(worktree.folder))):
            log.warning("Kept %s, which may hold work that is on no branch.", worktree.folder)
            return
        work = task["landing"] and task["landing"]["work_commit"]
        is_spent = task["landed"] or _changed_nothing(task)
        has_nothing_more = bool(is_spent and work and head and self.git.contains(work, head))
        worktree.remove(and_branch_at=head if has_nothing_more else None)
        if is_spent:
            self.branch.drop_shared(worktree.branch)

    def _note_health(self, tip: str, failure: Finished | None) -> None:
        self.red, self.checked_at = (tip, failure) if failure else None, time.monotonic()
        if failure:
            text = f"The checks fail on {self.branch.name} itself, at {tip[:12]}, so only urgent tasks are taken."
            self.runner.board.alert("red tip", f"{text} {failure.account(500)}")
        else:
            self.runner.board.resolved("red tip")

    def _halt(self, worktree: TaskWorktree, trusted: str) -> None:
        self.halted = (
            f"The agent of task {worktree.folder.name[:8]} put unchecked commits on {self.branch.name}. "
            f"Look at them, or drop them by moving the branch back to {trusted[:12]}, and start the worker again."
        )
        self.runner.board.alert("halted", self.halted)


def _changed_nothing(task: TaskDetail) -> bool:
    """A recurring task would otherwise leave an empty branch with each turn."""
    landing = task["landing"]
    is_proven = task["status"] == "completed" and task["checked"]
    return bool(is_proven and landing and not landing["has_diff"] and not landing["base_commit"])
