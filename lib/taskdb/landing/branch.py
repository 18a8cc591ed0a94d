"""The branch that work lands on: its tip, and moving it only from where it was seen."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskdb.base.locks import locked
from taskdb.errors import Invalid
from taskdb.landing.git import GitFailed, Repository


class Blocked(Exception):
    """The branch can't be moved until a person does something."""


class Rejected(Blocked):
    """The remote refuses, so no other task would fare better."""


class LocalBranch:
    def __init__(self, repository: Repository, name: str) -> None:
        self.name = name
        self._repository, self._git = repository, repository.git
        self._ref = f"refs/heads/{name}"

    def check_name(self) -> None:
        status, expanded, _ = self._git.run("check-ref-format", "--branch", self.name)
        if status or expanded.strip() != self.name or self.name.startswith(("-", "task-db/")) or self.name == "task-db":
            raise Invalid(f"--land: {self.name[:80]!r} can't be the name of the branch", "Use one such as night.")

    def find(self) -> str | None:
        return self._git.commit_at(self._ref)

    def tip(self) -> str:
        """The owner may squash and delete the branch while a worker runs. It then starts again from HEAD."""
        if (commit := self.find()) is None and (head := self._git.commit_at("HEAD")):
            with suppress(Invalid):
                self.create(head)
            commit = self.find()
        if commit is None:
            raise Blocked(f"The branch {self.name} is gone, and can't be made from HEAD. Make it again.")
        return commit

    def create(self, start: str) -> None:
        status, _, complaint = self._git.run("update-ref", self._ref, start, "")
        if status and self.find() is None:
            raise Invalid(f"--land: git can't make the branch {self.name}: {complaint}", "Choose another name.")

    def move(self, tip: str, candidate: str) -> bool:
        """False if the branch is no longer at `tip`."""
        self._require_no_rebase()
        checkout = self._repository.checkout_of(self._ref)
        if self._git.commit_at(self._ref) != tip:
            return False
        if checkout is None:
            status, _, complaint = self._git.run("update-ref", "-m", "task-db: land", self._ref, candidate, tip)
        elif checkout.is_relative_to(self._repository.worktrees):
            raise Blocked(f"An agent has checked out {self.name} in {checkout}.")
        else:
            # update-ref would leave the reverse of the change staged there. Without these options, a merge may
            # leave conflict markers in the owner's files, or overwrite an ignored one such as .env.
            careful = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet")
            status, _, complaint = self._git.at(checkout).run("merge", *careful, candidate)
        if status and self._git.commit_at(self._ref) == tip:
            place = f", which is checked out in {checkout}" if checkout else ""
            raise Blocked(f"git won't move {self.name}{place}: {' '.join(complaint.split())}")
        return self._git.contains(self._git.commit_at(self._ref) or tip, candidate)

    def share(self, branch: str, commit: str) -> None:
        """Put a task's work where other hosts find it."""

    def fetch_shared(self, branch: str) -> str | None:
        return None

    def drop_shared(self, branch: str) -> None:
        pass

    def _require_no_rebase(self) -> None:
        """Such a worktree shows as detached, and moving its branch would break `git rebase --continue`."""
        for marker in self._markers_of_work_in_progress():
            with suppress(OSError):
                if marker.read_text(errors="replace").strip() in (self._ref, self.name):
                    raise Blocked(f"{self.name} is being rebased or bisected. Finish or abort that.")

    def _markers_of_work_in_progress(self) -> Iterator[Path]:
        common = self._repository.common
        for folder in (common, *common.glob("worktrees/*")):
            yield from (folder / name for name in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"))


class RemoteBranch(LocalBranch):
    """The branch of `origin` is the truth, and the local one follows it where it can."""

    def find(self) -> str | None:
        return self.fetch_shared(self.name)

    def create(self, start: str) -> None:
        status, _, complaint = self._git.run("push", "--quiet", "origin", f"{super().find() or start}:{self._ref}")
        if status and self.find() is None:
            raise Invalid(f"--push: can't make {self.name} on origin: {complaint}", "Check that `git push` works here.")

    def move(self, tip: str, candidate: str) -> bool:
        # After the owner has rewound the branch, a push would bring the dropped commits back.
        if self.tip() != tip:
            return False
        status, _, complaint = self._git.run("push", "--quiet", "origin", f"{candidate}:{self._ref}")
        # A push that lost its connection may have gone through.
        if status and not self._git.contains(now := self.tip(), candidate):
            if now != tip:
                return False
            raise Rejected(f"origin refuses {self.name}: {' '.join(complaint.split())}")
        with suppress(Blocked, Invalid, GitFailed):
            self._follow(candidate)
        return True

    def share(self, branch: str, commit: str) -> None:
        status, _, complaint = self._git.run("push", "--quiet", "origin", f"{commit}:refs/heads/{branch}")
        if status:
            raise Rejected(f"origin refuses {branch}: {' '.join(complaint.split())}")

    def fetch_shared(self, branch: str) -> str | None:
        tracking = f"refs/remotes/origin/{branch}"
        quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        with locked(str(self._repository.lock("fetch"))):
            status, _, complaint = self._git.run("fetch", *quietly, "origin", f"+refs/heads/{branch}:{tracking}")
            if status and "couldn't find remote ref" not in complaint:
                raise Rejected(f"Can't fetch from origin: {' '.join(complaint.split())}")
            return None if status else self._git.commit_at(tracking)

    def drop_shared(self, branch: str) -> None:
        self._git.run("push", "--quiet", "origin", f":refs/heads/{branch}")

    def _follow(self, landed: str) -> None:
        local = LocalBranch(self._repository, self.name)
        if (behind := local.find()) is None:
            local.create(landed)
        elif self._git.contains(landed, behind):
            local.move(behind, landed)


class OwnersHead(LocalBranch):
    """With --check alone nothing lands. Work starts from whatever the owner has checked out."""

    def __init__(self, repository: Repository) -> None:
        super().__init__(repository, "HEAD")
        self._ref = "HEAD"

    def check_name(self) -> None:
        pass
