"""Making and removing the worker's worktrees."""

import logging
import shutil
from pathlib import Path

from taskdb.base.locks import locked
from taskdb.landing.git import Git, Repository

log = logging.getLogger("taskdb.worker")


def add(repository: Repository, folder: Path, *what: str) -> Git:
    """Its files are still to be checked out. That is the slow part, and needs no lock."""
    remove(repository, folder)
    # Git's own bookkeeping of worktrees is not safe against two changes at once.
    with locked(str(repository.lock("worktrees"))):
        repository.git("worktree", "add", "--quiet", "--no-checkout", *what)
    return repository.git.at(folder)


def remove(repository: Repository, folder: Path) -> None:
    """Whatever it holds. This also makes git forget one that was deleted by hand, or left half made."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        log.warning("Some files in %s could not be removed.", folder)
    with locked(str(repository.lock("worktrees"))):
        repository.git.run("worktree", "remove", "--force", "--force", str(folder))


def git_folder(folder: Path) -> Path | None:
    """Where git keeps the worktree's index and HEAD. None if this is no worktree."""
    try:
        place = folder / (folder / ".git").read_text().removeprefix("gitdir:").strip()
    except OSError:
        return None
    return place if (place / "HEAD").exists() else None


def fill_submodules(git: Git, *options: str) -> None:
    """They are empty in a new worktree."""
    if (git.folder / ".gitmodules").exists():
        # Git refuses to clone from a local path unless told to. That is safe for those that the owner has set up.
        git.run("-c", "protocol.file.allow=always", "submodule", "update", *options)
        git("submodule", "update", "--init", "--recursive", *options)
