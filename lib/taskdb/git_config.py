"""The few git settings that say which repository a clone is. Running git costs 5 ms, so the files are read directly."""

import os
import re
from collections.abc import Iterator

from taskdb.base.textfile import read_text
from taskdb.errors import TaskDBError

Settings = list[tuple[str, str]]
_WANTED = r"^(remote\.(origin|upstream)\.url|task-db\.repo|url\..*\.insteadof)$"


def settings_of(git_dir: str) -> Settings:
    """Keys and values as `git config --list` gives them, in its order."""
    settings: Settings = []
    needs_git = "GIT_CONFIG_COUNT" in os.environ or "GIT_CONFIG_PARAMETERS" in os.environ
    for path in [*_shared_files(), os.path.join(git_dir, "config")]:
        for key, value in _entries(path):
            settings.append((key, value))
            # Only git knows whether an include's condition holds. Most set no more than a name and an e-mail address.
            if _is_include(key):
                included = os.path.join(os.path.dirname(path), os.path.expanduser(value))
                needs_git |= any(_is_include(key) or re.match(_WANTED, key) for key, _ in _entries(included))
    return (_from_git(git_dir) if needs_git else None) or settings


def _shared_files() -> Iterator[str]:
    if not os.environ.get("GIT_CONFIG_NOSYSTEM"):
        yield os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")
    if "GIT_CONFIG_GLOBAL" in os.environ:
        yield os.environ["GIT_CONFIG_GLOBAL"]
    else:
        yield os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/config")
        yield os.path.expanduser("~/.gitconfig")


def _is_include(key: str) -> bool:
    return key.startswith(("include.", "includeif.")) and key.endswith(".path")


def _entries(path: str) -> Iterator[tuple[str, str]]:
    """As git reads it: a backslash joins lines, a value may follow its section, and # or ; starts a comment."""
    try:
        text = read_text(path, errors="replace") if os.path.isfile(path) else ""
    except (OSError, TaskDBError):
        return
    section = ""
    for line in map(str.strip, text.replace("\r\n", "\n").replace("\\\n", "").split("\n")):
        if line.startswith("["):
            header, _, line = line[1:].partition('"]' if '"]' in line else "]")
            name, quote, subsection = header.partition('"')
            section = name.strip().lower() + (f".{subsection}" if quote else "")
        key, found, value = line.partition("=")
        if found and section.startswith(("remote.", "url.", "task-db", "include")):
            if any(mark in value for mark in '"#;'):
                value = re.sub(r'"([^"]*)"|[#;].*', r"\1", value)
            yield f"{section}.{key.strip().lower()}", value.strip()


def _from_git(git_dir: str) -> Settings | None:
    import subprocess

    command = ["git", "--git-dir", git_dir, "config", "--null", "--get-regexp", _WANTED]
    try:
        listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    entries = (entry.partition("\n") for entry in listing.stdout.split("\0") if entry)
    return [(key, value) for key, _, value in entries]
