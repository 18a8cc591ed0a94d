"""The folder that an agent runs in: an empty one, the operator's own, or a git worktree."""

import logging
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from taskdb.base.locks import locked, try_lock
from taskdb.db.private import home
from taskdb.errors import NotFound
from taskdb.queue_types import Policy
from taskdb.types import TaskDetail
from taskdb.worker.job import Job

log = logging.getLogger("taskdb.worker")

# Another agent reported the name, so it must not pass for an option or a revision expression.
BRANCH_NAME = re.compile(r"(?!.*\.\.)\w[\w./+-]{0,199}")


@dataclass(frozen=True)
class Workspace:
    folder: Path
    branch: str | None = None


class Workspaces:
    def __init__(self, shared: Path, tasks_home: str) -> None:
        self._shared = shared
        self._home = tasks_home
        repository = self._ask_git("rev-parse", "--path-format=absolute", "--git-common-dir")
        self._worktrees = Path(tasks_home, "workspaces", _digest(repository))

    @property
    def has_repository(self) -> bool:
        return self._ask_git("rev-parse", "--verify", "HEAD") is not None

    @contextmanager
    def prepare(self, job: Job, task: TaskDetail, policy: Policy | None, scratch: Path) -> Iterator[Workspace]:
        if task["workspace"] == "none":
            (scratch / "work").mkdir()
            yield Workspace(scratch / "work")
        elif task["workspace"] != "dedicated_worktree" or policy is None:
            yield Workspace(self._shared)
        else:
            branch, start = self._branch_for(job, task, policy)
            folder = self._folder_of(branch)
            with self._turn_in(job, folder):
                self._check_out(job, folder, branch, start)
                try:
                    yield Workspace(folder, branch)
                finally:
                    if policy["workspace_scope"] == "attempt" and not policy["continuable"]:
                        self._remove(folder, branch, start, is_judge=policy["judge"])

    def _branch_for(self, job: Job, task: TaskDetail, policy: Policy) -> tuple[str, str]:
        """The branch to work on, and the commit that it starts from if it is new."""
        if (head := self._ask_git("rev-parse", "--verify", "HEAD")) is None:
            raise job.mishap("no_workspace", "The task needs a git worktree, and its worker is in no repository.")
        own = f"task-db/{task['id'][:8]}"
        if origin := task["input"].get("continueFrom"):
            if (parent := self._work_of(job, origin["taskId"])) is None:
                raise job.mishap("no_workspace", "The task that this one continues reported no branch.")
            return (own, parent[1]) if origin.get("mode") == "fork" else parent
        if policy["workspace_scope"] == "session":
            # So that nobody gets into another's worktree by guessing a correlation id.
            poster = f"#{task['team']}" if task["team"] else task["created_by"]
            is_grouped = task["correlation_id"] and not task["untrusted"]
            branch = f"task-db/{_digest(poster, task['correlation_id'])}" if is_grouped else own
            return branch, self._tip(branch) or head
        target = self._work_of(job, task["input"]["targetTaskId"]) if policy["target_type"] else None
        return f"{own}-{job.attempt}", target[1] if target else head

    def _work_of(self, job: Job, task_id: str) -> tuple[str, str] | None:
        """The branch and the latest commit of a completed task, whose agent may have changed branches."""
        branches = _branches_of(job, task_id)
        for branch in branches:
            folder = self._folder_of(branch)
            if (folder / ".git").exists() and (head := self._ask_git("-C", str(folder), "rev-parse", "HEAD")):
                return branch, head
        for branch in reversed(branches):
            if tip := self._tip(branch):
                return branch, tip
        if branches:
            raise job.mishap("no_workspace", f"The branch {branches[-1]} is not in this repository. Push and fetch it.")
        return None

    def _folder_of(self, branch: str) -> Path:
        return self._worktrees / folder_name(branch)

    def _tip(self, branch: str) -> str | None:
        references = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        return next(filter(None, (self._ask_git("rev-parse", "--verify", name) for name in references)), None)

    @contextmanager
    def _turn_in(self, job: Job, folder: Path) -> Iterator[None]:
        """A claim passes over a busy worktree, but two may race, and an agent may outlast its attempt."""
        with home.usable(self._home):
            self._worktrees.parent.mkdir(mode=0o700, exist_ok=True)
            self._worktrees.mkdir(exist_ok=True)
        while (lock := try_lock(f"{folder}.lock")) is None:
            if job.stopped.wait(0.1):
                raise job.mishap("no_workspace", "It was stopped while it waited for its worktree.")
        try:
            yield
        finally:
            # The sweep goes by this time to tell how long the worktree has been idle.
            os.utime(lock)
            os.close(lock)

    def _check_out(self, job: Job, folder: Path, branch: str, start: str) -> None:
        if (folder / ".git").exists():
            return
        is_new = self._ask_git("rev-parse", "--verify", f"refs/heads/{branch}") is None
        # Git's own bookkeeping of worktrees is not safe against two changes at once.
        with locked(str(self._worktrees / "git.lock")):
            # This forgets the folder if someone has deleted it by hand.
            self._git("worktree", "remove", str(folder))
            added = self._git(
                "worktree", "add", "-q", *(["-b", branch, str(folder), start] if is_new else [str(folder), branch])
            )
        if added.returncode:
            raise job.mishap("no_workspace", f"git could not make a worktree: {added.stderr.strip()}")

    def _remove(self, folder: Path, branch: str, start: str, is_judge: bool) -> None:
        """Commits and a producer's uncommitted files are kept."""
        with locked(str(self._worktrees / "git.lock")):
            if self._git("worktree", "remove", *["--force"] * is_judge, str(folder)).returncode:
                log.warning("Kept %s, which has uncommitted files.", folder)
                return
            self._git("update-ref", "-d", f"refs/heads/{branch}", start)
            os.unlink(f"{folder}.lock")

    def _ask_git(self, *arguments: str) -> str | None:
        with suppress(FileNotFoundError):
            answer = self._git(*arguments)
            return None if answer.returncode else answer.stdout.strip()
        return None

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["git", "-C", self._shared, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            # Ctrl-C is for the worker, which lets git finish.
            start_new_session=True,
        )


def folder_name(branch: str) -> str:
    return f"{branch.rpartition('/')[2][:40]}-{_digest(branch)}"


def _branches_of(job: Job, task_id: str) -> list[str]:
    """The one that its worker gave it, and the one that its agent reported."""
    try:
        (attempt,) = job.client.attempts(task_id, accepted_only=True)["items"]
    except NotFound:
        return []
    reports = [report.get("branch") for report in (attempt["runtime"], attempt["output"]) if isinstance(report, dict)]
    return [name for name in reports if isinstance(name, str) and BRANCH_NAME.fullmatch(name)]


def _digest(*parts: str | None) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:12]
