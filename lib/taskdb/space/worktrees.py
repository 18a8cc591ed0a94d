"""Removing the worktrees of ended tasks and dead workers.

One goes only if its branch has all that it holds, and the branch stays. So no work is lost, and a worker that needs the
worktree after all makes it again.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from taskdb.base.locks import try_lock
from taskdb.client.base import Caller
from taskdb.landing import checkouts
from taskdb.landing.git import GitFailed, Repository, plain_git
from taskdb.landing.worktree import CACHES
from taskdb.worker.workspaces import folder_name

Kind = Literal["session", "landing", "check"]

_DAY = 24 * 3600
# A session's worktree is there for later tasks to build on. A check's is only slow to make again.
_IDLE_SECONDS = {"session": 7 * _DAY, "landing": 0, "check": _DAY}
_BUILD_FOLDERS = ("target/", "build/", "dist/", ".next/", "venv/")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "BISECT_LOG")


@dataclass(frozen=True)
class Worktree:
    folder: Path

    @property
    def kind(self) -> Kind:
        if not self.folder.parent.name.startswith("landing-"):
            return "session"
        return "check" if self.folder.name.startswith("check-") else "landing"

    @property
    def branch(self) -> str:
        """The one that its worker gave it."""
        return f"task-db/{self.folder.name[:8] if self.kind == 'landing' else self.folder.name.rpartition('-')[0]}"

    @property
    def lock(self) -> Path:
        return Path(f"{self.folder}.lock")

    def is_idle(self) -> bool:
        marks = [self.folder, self.lock]
        if git_folder := checkouts.git_folder(self.folder):
            marks += [git_folder / "HEAD", git_folder / "logs/HEAD"]
        return time.time() - max(map(_changed_at, marks)) >= _IDLE_SECONDS[self.kind]


def worktrees_in(home: str) -> Iterator[Worktree]:
    folders = sorted(Path(home, "workspaces").glob("*/*"))
    return (Worktree(folder) for folder in folders if folder.is_dir() and not folder.is_symlink())


def remove_spent_worktrees(store: Caller) -> tuple[list[str], dict[str, str]]:
    """Returns the folders that it removed, and those that it had to keep, each with the reason."""
    removed, kept = [], {}
    idle = (worktree for worktree in worktrees_in(store.settings.home) if worktree.is_idle())
    while some := list(islice(idle, 1000)):
        busy = store.call("branches_in_use", {"branches": [worktree.branch for worktree in some]})["busy"]
        for worktree in (worktree for worktree in some if worktree.branch not in busy):
            try:
                if _remove_if_spent(worktree):
                    removed.append(str(worktree.folder))
            except (_Keep, GitFailed, OSError) as reason:
                kept[str(worktree.folder)] = str(reason)
    return removed, kept


class _Keep(Exception):
    """Something would be lost."""


def _remove_if_spent(worktree: Worktree) -> bool:
    """False if a worker is using it."""
    with ExitStack() as held:
        if worktree.kind != "check" and not _hold(held, worktree.lock):
            return False
        if (git_folder := checkouts.git_folder(worktree.folder)) is None:
            if not worktree.folder.exists():
                return False
            raise _Keep("its repository is gone, or no longer knows it")
        common = (git_folder / (git_folder / "commondir").read_text().strip()).resolve()
        repository = Repository(plain_git(common), common, worktree.folder.parent)
        if worktree.kind == "check":
            # It holds nothing but a commit. Whoever uses it has the turn to land on one of the branches.
            turns = set(common.glob("task-db-*.lock")) - {repository.lock("worktrees")}
            if not all(_hold(held, turn) for turn in turns):
                return False
        else:
            _require_all_on_branch(worktree, repository, git_folder)
        if worktree.kind == "session" and not _hold(held, worktree.folder.parent / "git.lock"):
            return False
        checkouts.remove(repository, worktree.folder)
        if worktree.folder.exists():
            raise _Keep("some of its files can't be removed")
        # By a landing's lock file, the next worker finds the branch, which it deletes if that has landed.
        if worktree.kind == "session":
            worktree.lock.unlink(missing_ok=True)
    return True


def _require_all_on_branch(worktree: Worktree, repository: Repository, git_folder: Path) -> None:
    git = repository.git.at(worktree.folder)
    if worktree.kind == "session" and folder_name(worktree.branch) != worktree.folder.name:
        raise _Keep("it was not made for a branch of task-db's")
    if (git_folder / "locked").exists():
        raise _Keep("it is locked with `git worktree lock`")
    if (git_folder / "task-db-running").exists():
        raise _Keep("its worker was killed, and the next one has yet to look at it")
    if any((git_folder / name).exists() for name in _UNFINISHED):
        raise _Keep("a merge or a rebase is under way")
    if (head := git.commit_at("HEAD")) is None or head != git.commit_at(f"refs/heads/{worktree.branch}"):
        raise _Keep(f"it is not at the tip of {worktree.branch}")
    links = [line.partition("\t")[2] for line in git.paths("ls-files", "-z", "--stage") if line.startswith("160000")]
    if any((worktree.folder / link / ".git").exists() for link in links):
        raise _Keep("it holds a submodule or another repository")
    if git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"):
        raise _Keep("it has uncommitted changes")

    others = ("ls-files", "-z", "--others", "--directory", "--no-empty-directory")
    caches = [f"--exclude={pattern}" for pattern in CACHES]
    # A landing's worktree has a list of what --prepare made.
    if (prepared := git_folder / "task-db-left-out").exists():
        caches.append(f"--exclude-from={prepared}")
    found = git.paths(*others, *caches, "--exclude-standard")
    # An ignored file may be a result or somebody's settings. Only what a build makes again doesn't count.
    if found := found or git.paths(*others, *caches, *(f"--exclude={name}" for name in _BUILD_FOLDERS)):
        raise _Keep(f"it has files that are in no commit, such as {found[0]}")


def _hold(held: ExitStack, lock: Path) -> bool:
    with suppress(FileNotFoundError):
        if (descriptor := try_lock(str(lock))) is not None:
            held.callback(os.close, descriptor)
            return True
    return False


def _changed_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
