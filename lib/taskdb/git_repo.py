"""The name of the git repository that a folder is in. It reads .git itself; running git costs 5 ms."""

import os

from taskdb.base.settings import NAME_CHARACTERS


def current_repo(folder: str | None = None) -> str | None:
    """The last part of the origin's address, or else the name of the main worktree's folder."""
    try:
        git_dir = _common_git_dir(os.path.abspath(folder or os.getcwd()))
        if git_dir is None:
            return None
        address = _origin(os.path.join(git_dir, "config")) or git_dir
    except OSError:
        return None
    last_part = address.rstrip("/").removesuffix(".git").rstrip("/").replace(":", "/").rpartition("/")[2]
    name = "".join(char if char.isascii() and char.lower() in NAME_CHARACTERS else "-" for char in last_part)
    return name.strip("-")[:64] or None


def _common_git_dir(folder: str) -> str | None:
    while not os.path.exists(git_dir := os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    # A linked worktree or a submodule has a file that points at the real folder.
    if os.path.isfile(git_dir):
        git_dir = os.path.join(folder, _read(git_dir).removeprefix("gitdir:").strip())
    if os.path.isfile(pointer := os.path.join(git_dir, "commondir")):
        git_dir = os.path.join(git_dir, _read(pointer).strip())
    return os.path.normpath(git_dir)


def _origin(config: str) -> str | None:
    in_origin = False
    for line in _read(config).splitlines():
        key, _, value = line.strip().partition("=")
        if key.startswith("["):
            in_origin = key.lower().startswith('[remote "origin"]')
        elif in_origin and key.strip().lower() == "url":
            return value.strip().strip('"')
    return None


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
