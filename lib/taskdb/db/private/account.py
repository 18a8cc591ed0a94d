"""The OS account that runs PostgreSQL: the caller's own, or an unprivileged one for root."""

import os
import pwd
import subprocess
from dataclasses import dataclass
from typing import Any

from taskdb.errors import Unavailable


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int
    # A container may run under a uid that has no name.
    name: str | None

    @classmethod
    def for_cluster(cls, data: str) -> "Account":
        if os.geteuid() != 0:
            return cls.of(os.geteuid(), os.getegid())
        if os.path.exists(data) and (made_by := os.stat(data)).st_uid != 0:
            return cls.of(made_by.st_uid, made_by.st_gid)
        for name in ("postgres", "_postgres", "nobody"):
            try:
                entry = pwd.getpwnam(name)
            except KeyError:
                continue
            return cls(entry.pw_uid, entry.pw_gid, name)
        raise Unavailable(
            "PostgreSQL won't run as root, and there is no account to run it as",
            "Create one with `useradd --system postgres`, or run task-db as an ordinary user.",
        )

    @classmethod
    def of(cls, uid: int, gid: int) -> "Account":
        try:
            return cls(uid, gid, pwd.getpwuid(uid).pw_name)
        except KeyError:
            return cls(uid, gid, None)

    def process_options(self) -> dict[str, Any]:
        """For subprocess. The server gets none of the caller's secrets, PG* settings or open files."""
        kept = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
        environment = {name: os.environ[name] for name in kept if name in os.environ} | {"LC_ALL": "C"}
        switch = {} if self.uid == os.geteuid() else {"user": self.uid, "group": self.gid, "extra_groups": []}
        return {"env": environment, "cwd": "/", "stdin": subprocess.DEVNULL, **switch}

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", **self.process_options())

    def can_enter(self, folder: str) -> bool:
        return self.uid == os.geteuid() or self.run("/bin/sh", "-c", 'cd "$1"', "sh", folder).returncode == 0

    def make_folder(self, folder: str) -> None:
        """A folder that only this account can enter."""
        if not os.path.lexists(folder):
            os.mkdir(folder, 0o700)
        if os.path.islink(folder) or os.lstat(folder).st_uid not in (self.uid, os.geteuid()):
            raise Unavailable(f"{folder} belongs to another user", "Remove it, or set another TASKS_HOME.")
        os.chmod(folder, 0o700)
        if self.uid != os.geteuid():
            os.chown(folder, self.uid, self.gid)
