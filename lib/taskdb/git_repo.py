"""Which repository a folder is in."""

import os
import re

from taskdb import git_address, git_config
from taskdb.base.settings import NAME_CHARACTERS
from taskdb.base.textfile import read_text
from taskdb.errors import TaskDBError
from taskdb.repo_name import RepoName

# How many clones of a local checkout are followed, which also ends a circle of them.
_MAX_HOPS = 4


def current_repo(folder: str | None = None) -> str | None:
    """The repository's short name. Given to a client as `repo` or `default_repo`, it stands for the whole path.

    That comes from `git config task-db.repo`, else the remote `upstream`, else `origin`. A repository with none of
    these has only a name: that of its main folder.
    """
    try:
        git_dir = _common_git_dir(os.path.abspath(folder or os.getcwd()))
        words = list(dict.fromkeys(filter(None, _known_as(git_dir, _MAX_HOPS)))) if git_dir else []
    except (OSError, TaskDBError):
        return None
    if not words:
        return None
    repo = RepoName(_name_in(words[0]))
    names = {_name_in(word) for word in words if "/" in word}
    repo.whole = "|".join([words[0], *(word for word in words[1:] if word not in names)])
    # In a query, ALL would mean every repository. Letter case counts nowhere else.
    repo.whole = "All" if repo.whole == "ALL" else repo.whole
    return repo


def _known_as(git_dir: str, hops: int) -> list[str | None]:
    """First the path or name that new tasks get, and then those under which earlier ones may be stored."""
    settings = git_config.settings_of(git_dir)
    first = dict(reversed(settings))
    origin, upstream = first.get("remote.origin.url"), first.get("remote.upstream.url")
    # Release 0.1.0 knew only this name.
    earlier = _last_part(origin or git_dir)
    if chosen := dict(settings).get("task-db.repo"):
        is_path = "/" in chosen or ":" in chosen
        return [git_address.repo_path(chosen) if is_path else _last_part(chosen), earlier]

    rewrites = [(value, key[4:-10]) for key, value in settings if key.startswith("url.") and key.endswith(".insteadof")]
    holder = os.path.dirname(git_dir) if os.path.basename(git_dir) in (".git", ".bare") else git_dir
    words: list[str | None] = []
    for address in filter(None, (upstream, origin)):
        words += _remote_known_as(git_address.expanded(address, rewrites), holder, hops)
    return [*words, earlier] if any(words) else [_last_part(holder), earlier]


def _remote_known_as(address: str, holder: str, hops: int) -> list[str | None]:
    host, path = git_address.split(address)
    if host is not None:
        return [git_address.repo_path(address)]
    path = os.path.realpath(os.path.join(holder, os.path.expanduser(path)))
    # A clone of somebody's checkout belongs where that checkout does. A bare repository stands for itself.
    checkout = path.removesuffix("/.git")
    if hops and os.path.exists(os.path.join(checkout, ".git")):
        words = _known_as(_common_git_dir(checkout) or checkout, hops - 1)
        if "/" in (words[0] or ""):
            return words
    return [git_address.repo_path(path)]


def _name_in(word: str) -> str:
    """The same as `repo_name` in 10_base/repositories.sql."""
    name = word.rpartition("/")[2]
    if name.lower().strip(NAME_CHARACTERS):
        name = re.sub(r"(%[0-9a-fA-F]{2})+|[~+%]", "-", name)
    return name.strip("-")[:64] or "unnamed" if "/" in word else word


def _last_part(address: str) -> str | None:
    last_part = address.rstrip("/").removesuffix(".git").rstrip("/").replace(":", "/").rpartition("/")[2]
    name = "".join(char if char.isascii() and char.lower() in NAME_CHARACTERS else "-" for char in last_part)
    return name.strip("-")[:64] or None


def current_branch(folder: str) -> str | None:
    """None outside a repository, and where no branch is checked out."""
    try:
        head = _read(os.path.join(git_dir, "HEAD")) if (git_dir := _git_dir(os.path.abspath(folder))) else ""
    except (OSError, TaskDBError):
        return None
    name = head.strip().partition("ref: refs/heads/")[2]
    # A repository with git's reftable format keeps this placeholder there.
    return name if 0 < len(name) <= 200 and name != ".invalid" else None


def checkout_folder(folder: str) -> str | None:
    """The top of the checkout. Not a home that is kept in git: most of what is in there is no project's."""
    top = _top_of(os.path.abspath(folder))
    is_fit = top and top.isprintable() and len(top) <= 1000 and top != os.path.realpath(os.path.expanduser("~"))
    return top if is_fit else None


def _top_of(folder: str) -> str | None:
    # An empty .git folder is no repository. Codex's sandbox leaves those behind, even in /tmp.
    while not any(os.path.isfile(os.path.join(folder, name)) for name in (".git/HEAD", ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def _git_dir(start: str) -> str | None:
    if (folder := _top_of(start)) is None:
        return None
    git_dir = os.path.join(folder, ".git")
    # A linked worktree or a submodule has a file that points at the real folder.
    if os.path.isfile(git_dir):
        git_dir = os.path.join(folder, _read(git_dir).removeprefix("gitdir:").strip())
    return git_dir


def _common_git_dir(folder: str) -> str | None:
    if (git_dir := _git_dir(folder)) is None:
        return None
    if os.path.isfile(pointer := os.path.join(git_dir, "commondir")):
        git_dir = os.path.join(git_dir, _read(pointer).strip())
    return os.path.normpath(git_dir)


def _read(path: str) -> str:
    return read_text(path, errors="replace")
