"""The name of the git repository that a folder is in. It reads .git itself; running git costs 5 ms."""

import os
import re

from taskdb.base.settings import NAME_CHARACTERS
from taskdb.base.textfile import read_text
from taskdb.errors import TaskDBError


def current_repo(folder: str | None = None) -> str | None:
    """The last part of the origin's address, or else the name of the main worktree's folder."""
    try:
        git_dir = _common_git_dir(os.path.abspath(folder or os.getcwd()))
        if git_dir is None:
            return None
        address = _origin(os.path.join(git_dir, "config")) or git_dir
    except (OSError, TaskDBError):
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
    """As git reads it: a backslash joins lines, a value may follow its section, and # or ; starts a comment."""
    in_origin = False
    for line in map(str.strip, _read(config).replace("\r\n", "\n").replace("\\\n", "").split("\n")):
        if line.startswith("["):
            section, _, line = line[1:].partition("]")
            in_origin = bool(re.fullmatch(r'(?i:remote)\s+"origin"|(?i:remote\.origin)', section))
        key, _, value = line.partition("=")
        if in_origin and key.strip().lower() == "url":
            return re.sub(r'"([^"]*)"|[#;].*', r"\1", value).strip()
    return None


def _read(path: str) -> str:
    return read_text(path, errors="replace")
