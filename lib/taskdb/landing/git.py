"""Running git so that no hook, prompt or missing identity gets in the way."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from taskdb.base.locks import try_lock
from taskdb.errors import Invalid
from taskdb.landing.setback import Stopped

OLDEST = (2, 39)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=true",
    "commit.gpgSign=false",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
    "merge.verifySignatures=false",
)
# Set in a hook or by a wrapper, these would point every command at the owner's checkout.
REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_LONGEST_SECONDS = 600


class GitFailed(Exception):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: dict[str, str]

    def at(self, folder: Path) -> "Git":
        # If a worktree has lost its .git, git must not go looking for a repository above it.
        return Git(folder, self.environment | {"GIT_CEILING_DIRECTORIES": str(folder.parent)})

    def run(self, *arguments: str, stdin: str = "") -> tuple[int, str, str]:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", *settings, "-C", self.folder, *arguments],
                input=os.fsencode(stdin),
                capture_output=True,
                env=self.environment,
                timeout=_LONGEST_SECONDS,
                # Ctrl-C is for the worker, which lets git finish.
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            return 128, "", f"git {arguments[0]} gave no answer in {_LONGEST_SECONDS} seconds"
        return done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr).strip()

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        status, output, complaint = self.run(*arguments, stdin=stdin)
        if status:
            raise GitFailed(f"git {arguments[0]} failed: {complaint or output}")
        return output.removesuffix("\n")

    def paths(self, *arguments: str) -> list[str]:
        """For a command that was given -z."""
        return self(*arguments).split("\0")[:-1]

    def commit_at(self, revision: str) -> str | None:
        status, output, _ = self.run("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")
        return None if status else output.strip()

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.run("merge-base", "--is-ancestor", ancestor, commit)[0] == 0


def plain_git(folder: Path) -> Git:
    environment = {name: value for name, value in os.environ.items() if name not in REDIRECTING}
    return Git(folder, environment | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"})


@dataclass(frozen=True)
class Repository:
    git: Git
    # The git folder that all of its worktrees share.
    common: Path
    # Where the worker keeps its own worktrees.
    worktrees: Path

    @classmethod
    def at(cls, folder: str, tasks_home: str) -> "Repository":
        git = plain_git(Path(folder).resolve())
        _require_version(git)
        status, common, complaint = git.run("rev-parse", "--path-format=absolute", "--git-common-dir")
        if status:
            raise Invalid(
                f"--land and --check need a git repository: {complaint.partition(chr(10))[0]}",
                "Start the worker in one, or name it with --workspace.",
            )
        for role in ("AUTHOR", "COMMITTER"):
            if git.run("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT")[0]:
                git.environment.update({f"GIT_{role}_NAME": "task-db", f"GIT_{role}_EMAIL": "task-db@localhost"})
        return cls(git, Path(common.strip()), Path(tasks_home, "workspaces", f"landing-{digest(common.strip())}"))

    def checkout_of(self, ref: str) -> Path | None:
        for record in self.git("worktree", "list", "--porcelain", "-z").split("\0\0"):
            lines = record.split("\0")
            if f"branch {ref}" in lines and (folder := Path(lines[0].removeprefix("worktree "))).exists():
                return folder
        return None

    def lock(self, name: str) -> Path:
        """In the git folder, so that workers with different homes take turns too."""
        return self.common / f"task-db-{digest(name)}.lock"


@contextmanager
def turn(lock: Path, is_stopped: Callable[[], object] = lambda: False) -> Iterator[None]:
    while (held := try_lock(str(lock))) is None:
        if is_stopped():
            raise Stopped
        time.sleep(0.02)
    try:
        yield
    finally:
        os.close(held)


def digest(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:12]


def _require_version(git: Git) -> None:
    try:
        found = re.search(r"(\d+)\.(\d+)", git("--version"))
    except FileNotFoundError:
        found = None
    if found is None or (int(found[1]), int(found[2])) < OLDEST:
        raise Invalid(
            f"landing needs git 2.39 or newer, and this machine has {found[0] if found else 'none'}", "Install it."
        )
