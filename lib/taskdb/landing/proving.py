"""Running the checks on one commit, in a worktree that holds that commit and nothing else."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from taskdb.landing import checkouts
from taskdb.landing.change import named
from taskdb.landing.commands import Commands, Finished, StopWithin
from taskdb.landing.git import GitFailed, Repository
from taskdb.landing.options import Options


class Prover:
    """Its callers take turns, through the landing's lock."""

    def __init__(self, repository: Repository, folder: Path, commands: Commands, options: Options) -> None:
        self.folder = folder
        self._repository, self._commands, self._options = repository, commands, options
        self._git = repository.git.at(folder)

    def prove(
        self,
        commit: str,
        stop_within: StopWithin,
        announce: Callable[[str], None] = lambda _: None,
        note: Callable[[Finished], None] = lambda _: None,
    ) -> Finished | None:
        """Returns the command that failed, if one did. `note` gets every check that ran, and a failed --prepare."""
        self._reset_to(commit)
        for command in self._options.prepare:
            announce(f"preparing: {command}")
            if (finished := self._commands.run(command, self.folder, stop_within)).has_failed:
                note(finished)
                return finished
        if self._options.prepare:
            self._git("reset", "--quiet", "--hard", commit)
        for command in self._options.checks:
            announce(f"checking: {command}")
            note(finished := self._check(command, commit, stop_within))
            # Once more, since a flaky test should not cost a try.
            if finished.exit_code and not finished.changed_files:
                note(finished := self._check(command, commit, stop_within))
            if finished.has_failed:
                return finished
        return None

    def remove(self) -> None:
        if self.folder.exists():
            checkouts.remove(self._repository, self.folder)

    def _check(self, command: str, commit: str, stop_within: StopWithin) -> Finished:
        finished = self._commands.run(command, self.folder, stop_within)
        # A formatter that fixes the files has passed something other than the commit.
        if changed := self._git.paths(
            "diff", "-z", "--name-only", "--no-ext-diff", "--ignore-submodules=untracked", commit
        ):
            return replace(finished, changed_files=True, output=f"{finished.output}\n[It changed: {named(changed)}]")
        return finished

    def _reset_to(self, commit: str) -> None:
        try:
            self._git("checkout", "--quiet", "--force", "--detach", commit)
            self._git("clean", "--quiet", "-ffdx")
        except GitFailed:
            # There is none yet, or a check or a crash has broken it.
            checkouts.add(self._repository, self.folder, "--detach", str(self.folder), commit)("reset", "-q", "--hard")
        checkouts.fill_submodules(self._git, "--force")
