"""A task's own worktree and branch. Whatever its agent leaves there is committed, and stays until it has landed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskdb.base.locks import is_locked
from taskdb.landing import checkouts
from taskdb.landing.change import named
from taskdb.landing.git import GitFailed, Repository

# What running a project's tools leaves behind. It would defeat "no change", and land as junk.
_CACHES = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".tox/", ".nox/", ".venv/", ".coverage", ".coverage.*", "node_modules/", ".eslintcache", ".gradle/"),
    *(".DS_Store", ".aider*", "/.claude/settings.local.json"),
)
# A line of the reflog for a commit that was made here, and not merely checked out.
_MADE_HERE = re.compile(
    r"^\w+ (\w+) [^\t\n]*\t(?:commit|cherry-pick|revert|am|rebase[^:\n]*\((?:pick|reword|squash|fixup|continue)\)"
    r"|[^\n]*: Merge made)",
    re.MULTILINE,
)


class TaskWorktree:
    def __init__(self, repository: Repository, task_id: str) -> None:
        self.branch = f"task-db/{task_id[:8]}"
        self.folder = repository.worktrees / task_id
        self.lock = repository.worktrees / f"{task_id}.lock"
        self.git = repository.git.at(self.folder)
        self._repository = repository
        self._ref = f"refs/heads/{self.branch}"

    @classmethod
    def all_in(cls, repository: Repository) -> Iterator["TaskWorktree"]:
        return (cls(repository, lock.stem) for lock in repository.worktrees.glob("*.lock"))

    @property
    def is_ready(self) -> bool:
        """An agent has run only in a worktree that got this far."""
        return checkouts.git_folder(self.folder) is not None and self._left_out.exists()

    @property
    def is_in_use(self) -> bool:
        with suppress(FileNotFoundError):
            return is_locked(str(self.lock))
        return False

    def head(self) -> str | None:
        return self._repository.git.commit_at(self._ref)

    def create(self, tip: str) -> None:
        """On its branch, which starts from `tip` if there is none yet."""
        if checkouts.git_folder(self.folder) is None and self.folder.exists() and any(self.folder.iterdir()):
            raise GitFailed(f"{self.folder} has files but is no worktree any more. Save what you need, and remove it.")
        place = (str(self.folder), self.branch) if self.head() else ("-b", self.branch, str(self.folder), tip)
        checkouts.add(self._repository, self.folder, *place)("reset", "--quiet", "--hard")
        checkouts.fill_submodules(self.git)

    def mark_ready(self, was_prepared: bool) -> None:
        """What --prepare made is never committed, and what it changed is put back."""
        made = self.git.paths("ls-files", "-z", "--others", "--exclude-standard", "--directory") if was_prepared else []
        if was_prepared:
            self.git("reset", "--quiet", "--hard")
        patterns = ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in made if "\n" not in path]
        self._left_out.write_text("\n".join([*_CACHES, *patterns]) + "\n", errors="surrogateescape")

    def merge(self, commit: str) -> list[str]:
        """Returns the files that conflict. They keep their markers, with the merge still open for the agent."""
        if self.git.contains("HEAD", commit):
            return []
        plainly = ("--quiet", "--no-edit", "--no-autostash", "--no-squash", "--commit", "--ff")
        status, output, complaint = self.git.run("merge", *plainly, commit)
        conflicts = self.git.paths("diff", "-z", "--name-only", "--diff-filter=U") if status else []
        if status and not conflicts:
            raise GitFailed(f"git merge failed: {complaint or output}")
        checkouts.fill_submodules(self.git)
        return conflicts

    def save(self, start: str) -> tuple[str, str | None]:
        """Commit the files as they are, whatever was done with git since the commit `start`.

        Returns the commit, and a sentence if some of the work can't be in it.
        """
        # Whoever held this lock was killed with the agent.
        (self._git_folder / "index.lock").unlink(missing_ok=True)
        left_out = f"--exclude-from={self._left_out}"
        touched = self.git.paths("ls-files", "-z", "--others", "--modified", "--exclude-standard", left_out)
        if files := "".join(f"{path}\0" for path in touched if not path.endswith("/")):
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=files)
        if junk := set(self.git.paths("ls-files", "-z", "--cached", "--ignored", left_out)):
            junk &= set(self.git.paths("diff-index", "-z", "--cached", "--name-only", "--diff-filter=A", start))
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin="".join(f"{path}\0" for path in junk))
        commit = self._commit(self.git("write-tree"), start)
        return commit, self._out_of_reach([path for path in touched if path.endswith("/")])

    def _out_of_reach(self, nested: list[str]) -> str | None:
        """Work that lives in another repository inside this one, and so in no commit of ours."""
        linked = re.findall(r"(?:^|\0)160000 [^\t]*\t([^\0]*)", self.git("ls-files", "-z", "--stage"))
        if nested := nested + [path for path in linked if (self.folder / path / ".git").is_dir()]:
            return f"These are git repositories of their own, which can't land: {named(nested)}"
        changes = "git status --porcelain; git log --walk-reflogs --grep-reflog=^commit --oneline"
        if linked and self.git.run("submodule", "foreach", "--quiet", "--recursive", changes)[1]:
            return "There are changes inside a submodule, which can't land from here."
        return None

    def commits_made_here(self) -> set[str]:
        with suppress(OSError, GitFailed):
            return set(_MADE_HERE.findall((self._git_folder / "logs/HEAD").read_text(errors="replace")))
        return set()

    def remove(self, and_branch_at: str | None = None) -> None:
        """The branch goes only if it still is at that commit."""
        checkouts.remove(self._repository, self.folder)
        if and_branch_at:
            self._repository.git.run("update-ref", "-d", self._ref, and_branch_at)
        self.lock.unlink(missing_ok=True)

    def _commit(self, tree: str, start: str) -> str:
        """The agent may have switched branches, amended or left a merge open. Every line of its history is kept."""
        head, head_tree = self.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        is_on_branch = (self._git_folder / "HEAD").read_text().strip() == f"ref: {self._ref}"
        is_merging = (self._git_folder / "MERGE_HEAD").exists()
        others = (is_merging and self.git.commit_at("MERGE_HEAD"), not is_on_branch and self.head(), start)
        parents = [head, *(other for other in dict.fromkeys(others) if other and not self.git.contains(head, other))]
        commit = head
        if tree != head_tree or parents[1:]:
            lineage = [word for parent in parents for word in ("-p", parent)]
            commit = self.git("commit-tree", *lineage, "-m", "Save the agent's work", tree)
        if not is_on_branch:
            self.git.run("rebase", "--quit")
            self.git("symbolic-ref", "HEAD", self._ref)
        if is_merging:
            self.git("merge", "--quit")
        if commit != head or not is_on_branch:
            self.git("update-ref", "-m", "commit: the agent's work" if commit != head else "moved back", "HEAD", commit)
        return commit

    @property
    def _git_folder(self) -> Path:
        if (folder := checkouts.git_folder(self.folder)) is None:
            raise GitFailed(f"{self.folder} is no worktree any more.")
        return folder

    @property
    def _left_out(self) -> Path:
        return self._git_folder / "task-db-left-out"
