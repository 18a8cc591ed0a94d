"""The difference that a task's work makes to a commit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256

from taskdb.landing.git import Git, GitFailed

_GITLINK = "160000"
_MARKER = re.compile(r"^\+(<{7}|>{7})( |\r?$)", re.MULTILINE)
# Without --no-renames, `git mv tests/t.py old.py` would not count as touching tests.
_PLAIN = ("-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


def merged_tree(git: Git, tip: str, work: str) -> tuple[str, list[str]]:
    """The tree of the two merged, and the files that conflict. No worktree is touched."""
    status, output, complaint = git.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", tip, work)
    if status not in (0, 1) or not output:
        raise GitFailed(f"git merge-tree failed: {complaint}")
    tree, *conflicts = filter(None, output.split("\0"))
    return tree, conflicts or ["(files that were moved)"] * status


def to_merge_with(git: Git, tip: str, earlier_tip: str | None) -> str:
    """The tip, or a stand-in for it if the owner has rewound or rewritten the branch since `earlier_tip`.

    Merging work with such a tip would bring back the dropped commits that the work was built on. The stand-in has the
    tip's files and descends from both, so the merge takes only what the agent changed.
    """
    if earlier_tip is None or git.contains(tip, earlier_tip) or git.commit_at(earlier_tip) is None:
        return tip
    return git("commit-tree", "-p", earlier_tip, "-p", tip, "-m", "The branch was rewritten", f"{tip}^{{tree}}")


@dataclass(frozen=True)
class Change:
    paths: list[str]
    new_gitlinks: list[str]
    patch: str

    @classmethod
    def between(cls, git: Git, before: str, after: str) -> "Change":
        words = git.paths("diff-tree", *_PLAIN, "-z", before, after)
        modes = {path: meta[1:].split()[:2] for meta, path in zip(words[::2], words[1::2], strict=True)}
        links = [path for path, (old, new) in modes.items() if new == _GITLINK != old]
        patch = (
            git("-c", "core.quotePath=false", "diff-tree", *_PLAIN, "-p", "--full-index", before, after)
            if modes
            else ""
        )
        return cls(list(modes), links, patch + "\n")

    def identity(self) -> str:
        """The same wherever the change applies cleanly, since line numbers and context are left out."""
        kept = []
        for part in self._parts():
            is_binary = "\nBinary files " in part
            kept += [line for line in part.split("\n") if is_binary or not line.startswith((" ", "@@", "index "))]
        return sha256("\n".join(kept).encode(errors="surrogateescape")).hexdigest()

    def with_markers(self) -> list[str]:
        named = (
            re.search(r'^\+\+\+ "?b/(.*?)"?\t?$', part, re.MULTILINE) for part in self._parts() if _MARKER.search(part)
        )
        return [name[1] for name in named if name]

    def touching(self, globs: Sequence[str]) -> list[str]:
        return [path for path in self.paths if any(_matches(path, glob) for glob in globs)]

    def _parts(self) -> list[str]:
        return re.split(r"^(?=diff --git )", self.patch, flags=re.MULTILINE)


def _matches(path: str, glob: str) -> bool:
    """Generous, since a miss would land without the owner: at any depth, and a folder stands for all that is in it."""
    glob = glob.removeprefix("./").strip("/").replace("**/", "*") or "*"
    return any(fnmatchcase(path, pattern) for pattern in (glob, f"{glob}/*", f"*/{glob}", f"*/{glob}/*"))


def named(paths: Sequence[str], most: int = 20) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if len(paths) > most else "")
