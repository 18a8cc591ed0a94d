"""A task's own worktree and branch. Whatever its agent leaves there is committed, and stays until it has landed."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from taskdb.base.locks import is_locked
from taskdb.landing import checkouts
from taskdb.landing.branch import Blocked
from taskdb.landing.change import merged_tree, named
from taskdb.landing.git import GitFailed, Repository

# What running a project's tools leaves behind. It would defeat "no change", and land as junk.
CACHES = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".tox/", ".nox/", ".venv/", ".coverage", ".coverage.*", "node_modules/", ".eslintcache", ".gradle/"),
    *(".DS_Store", ".aider*", "/.claude/settings.local.json"),
)
# A folder that --prepare filled with more files than this is left out whole. Otherwise an agent may add files to it.
_MOST_PREPARED_FILES = 1000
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
        return checkouts.git_folder(self.folder) is not None and self._mark("ready").exists()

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
        if elsewhere := self._checked_out_elsewhere():
            raise Blocked(f"{self.branch} is checked out in {elsewhere}. Switch that to another branch.")
        place = (str(self.folder), self.branch) if self.head() else ("-b", self.branch, str(self.folder), tip)
        checkouts.add(self._repository, self.folder, *place)("reset", "--quiet", "--hard")
        checkouts.fill_submodules(self.git)
        self._left_out.write_text("\n".join(CACHES) + "\n")

    def mark_ready(self, was_prepared: bool) -> None:
        """What --prepare made is never committed, and what it changed is put back."""
        if was_prepared:
            self.git("reset", "--quiet", "--hard")
            with self._left_out.open("a", errors="surrogateescape") as patterns:
                patterns.writelines(
                    "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) + "\n" for path in self._prepared_paths()
                )
        self._mark("ready").touch()

    def _prepared_paths(self) -> list[str]:
        untracked = ("ls-files", "-z", "--others", "--exclude-standard", f"--exclude-from={self._left_out}")
        files = [path for path in self.git.paths(*untracked) if "\n" not in path]
        folders = tuple(path for path in self.git.paths(*untracked, "--directory") if path.endswith("/"))
        sizes = Counter(folder for path in files for folder in folders if path.startswith(folder))
        large = tuple(folder for folder, size in sizes.items() if size > _MOST_PREPARED_FILES)
        return [*large, *(path for path in files if not path.startswith(large))]

    @contextmanager
    def agent_at_work(self, tip: str) -> Iterator[None]:
        """If the worker is killed meanwhile, the next one finds this note, and looks at what the agent did."""
        (note := self._mark("running")).write_text(tip)
        try:
            yield
        finally:
            note.unlink(missing_ok=True)

    def take_interrupted_run(self) -> str | None:
        """The tip that a run began on, if its worker never saw it end."""
        with suppress(OSError, GitFailed):
            tip = (note := self._mark("running")).read_text()
            note.unlink()
            return tip
        return None

    def merge(self, commit: str) -> list[str]:
        """Returns the files that conflict. They keep their markers, with the merge still open for the agent."""
        if self.git.contains("HEAD", commit):
            return []
        plainly = ("--quiet", "--no-edit", "--no-autostash", "--no-squash", "--commit", "--ff")
        status, output, complaint = self.git.run("merge", *plainly, commit)
        conflicts = self.git.paths("diff", "-z", "--name-only", "--diff-filter=U") if status else []
        if status and not conflicts:
            raise GitFailed(f"git merge failed: {complaint or output}")
        # This fails where it would overwrite the agent's edits in one, which `save` then reports.
        with suppress(GitFailed):
            checkouts.fill_submodules(self.git)
        return conflicts

    def save(self, start: str, tip: str | None = None) -> tuple[str, str | None]:
        """Commit the files as they are, whatever was done with git since the commit `start`, which had `tip`.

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
        commit = self._commit(self.git("write-tree"), start, tip or start)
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
        """The branch goes only if it still is at that commit, and the owner hasn't checked it out."""
        checkouts.remove(self._repository, self.folder)
        if and_branch_at and not self._checked_out_elsewhere():
            self._repository.git.run("update-ref", "-d", self._ref, and_branch_at)
        self.lock.unlink(missing_ok=True)

    def _checked_out_elsewhere(self) -> Path | None:
        folder = self._repository.checkout_of(self._ref)
        return None if folder == self.folder else folder

    def _commit(self, tree: str, start: str, tip: str) -> str:
        """The agent may have switched branches, amended or left a merge open. Every line of its history is kept."""
        head, head_tree = self.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        is_on_branch = (self._git_folder / "HEAD").read_text().strip() == f"ref: {self._ref}"
        is_merging = (self._git_folder / "MERGE_HEAD").exists()
        parents = [head, *filter(None, [self.git.commit_at("MERGE_HEAD") if is_merging else None])]
        commit = self._commit_tree(tree, *parents) if tree != head_tree or is_merging else head
        for other in filter(None, (None if is_on_branch else self.head(), start)):
            if self.git.contains(commit, other):
                continue
            # After an amend, the files are what the agent meant. After a switch to an older commit they lack what has
            # landed since, and would undo it: that needs a real merge.
            is_amended = is_on_branch and self.git.contains(commit, tip)
            merged = tree if is_amended else merged_tree(self.git, commit, other)[0]
            commit = self._commit_tree(merged, commit, other)
            if merged != tree:
                self.git("read-tree", "--reset", "-u", tree := merged)
        if not is_on_branch:
            self.git.run("rebase", "--quit")
            self.git("symbolic-ref", "HEAD", self._ref)
        if is_merging:
            self.git("merge", "--quit")
        if commit != head or not is_on_branch:
            self.git("update-ref", "-m", "commit: the agent's work" if commit != head else "moved back", "HEAD", commit)
        return commit

    def _commit_tree(self, tree: str, *parents: str) -> str:
        lineage = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", *lineage, "-m", "Save the agent's work", tree)

    def _mark(self, name: str) -> Path:
        return self._git_folder / f"task-db-{name}"

    @property
    def _git_folder(self) -> Path:
        if (folder := checkouts.git_folder(self.folder)) is None:
            raise GitFailed(f"{self.folder} is no worktree any more.")
        return folder

    @property
    def _left_out(self) -> Path:
        return self._mark("left-out")
