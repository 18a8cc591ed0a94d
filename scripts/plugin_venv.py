"""The plugin's Python environment. It lives in the user's cache, since a host replaces its copy at each update.

    packages-HASH/   the dependencies: slow to install, and shared by every host and version that wants the same ones
    copy-HASH/       a virtual environment that only points at those and at one copy of the code: made in an instant

Run as a program, this builds both. It is kept readable by an old Python, so that it can say what is wrong.
"""

from __future__ import annotations

import os
import sys
import zlib

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_CACHE_HOME = os.environ.get("XDG_CACHE_HOME", "")
CACHE = os.path.join(_CACHE_HOME if os.path.isabs(_CACHE_HOME) else os.path.expanduser("~/.cache"), "task-db")
LOG = os.path.join(CACHE, "install.log")
_SITE = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"


def _read(*parts: str) -> str:
    with open(os.path.join(*parts), encoding="utf-8") as file:
        return file.read()


def _folder(kind: str, *key: str) -> str:
    return os.path.join(CACHE, f"{kind}-{zlib.crc32(repr(key).encode()):08x}")


# The text of the list stands for the list, since parsing the file would slow every hook.
_DEPENDENCIES = _read(ROOT, "pyproject.toml").partition("\ndependencies = [")[2].partition("\n]")[0]
_PACKAGES = _folder("packages", _DEPENDENCIES, _read(ROOT, "constraints.txt"), os.uname().machine, _SITE)
_COPY = _folder("copy", ROOT, _PACKAGES, sys.base_prefix)
PYTHON = os.path.join(_COPY, "bin", "python")


def is_ready() -> bool:
    return all(map(os.path.exists, (PYTHON, f"{_COPY}/ready", f"{_PACKAGES}/ready")))


class Build:
    """A process of its own, which goes on if the host gives up on us or quits."""

    def __init__(self) -> None:
        import subprocess

        self._problem = None
        if sys.hexversion < 0x030B0000:
            self._problem = f"task-db needs Python 3.11 or newer, and python3 is {sys.version.split()[0]}."
            return
        try:
            os.makedirs(CACHE, 0o700, exist_ok=True)
            with open(LOG, "ab") as log:
                command = [sys.executable, "-I", os.path.realpath(__file__)]
                self._process = subprocess.Popen(
                    command, cwd=CACHE, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )
        except OSError as error:
            self._problem = f"task-db can't write in {CACHE}: {error.strerror}."

    def wait(self, seconds: float | None) -> str | None:
        """Why the environment is not ready, if it isn't."""
        import subprocess

        if self._problem:
            return self._problem
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return "task-db is still installing its dependencies, which it does once. Call task_brief in a minute."
        if is_ready():
            return None
        return (
            f"task-db could not install its dependencies, and tries again in the next session. {LOG} says why. "
            "It needs the network, and Python's venv module (Debian: apt install python3-venv)."
        )


def _build() -> None:
    import fcntl
    import subprocess
    import tomllib
    import venv
    from pathlib import Path

    with open(os.path.join(CACHE, "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_ready():
            return
        os.truncate(LOG, 0)
        if not Path(_PACKAGES, "ready").exists():
            venv.create(_PACKAGES, clear=True, symlinks=True, with_pip=True)
            wanted = tomllib.loads(_read(ROOT, "pyproject.toml"))["project"]["dependencies"]
            # Python compiles what is used, on first use. Compiling it all would double the wait.
            pip = [f"{_PACKAGES}/bin/python", "-I", "-m", "pip", "install", "--no-compile", "--retries=2"]
            subprocess.run([*pip, "-c", os.path.join(ROOT, "constraints.txt"), *wanted], check=True)
            Path(_PACKAGES, "ready").touch()
        venv.create(_COPY, clear=True, symlinks=True)
        paths = [f"{ROOT}/lib", f"{ROOT}/mcp_servers", f"{_PACKAGES}/{_SITE}"]
        # Compiled files go here too, and not into the host's copy.
        caching = f"import sys; sys.pycache_prefix = {_PACKAGES + '/compiled'!a}; sys.dont_write_bytecode = False"
        Path(_COPY, _SITE, "task-db.pth").write_text("\n".join([*paths, caching, ""]), "utf-8")
        Path(_COPY, "ready").write_text(f"{ROOT}\n{_PACKAGES}", "utf-8")
        _delete_unused()


def _delete_unused() -> None:
    """A copy's environment goes once the host has deleted that copy, and packages once nothing points at them."""
    import shutil
    from pathlib import Path

    used = set()
    for stamp in Path(CACHE).glob("copy-*/ready"):
        root, _, packages = stamp.read_text("utf-8").rpartition("\n")
        if os.path.isdir(root):
            used |= {stamp.parent, Path(packages)}
    for folder in {*Path(CACHE).glob("copy-*"), *Path(CACHE).glob("packages-*")} - used:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _build()
