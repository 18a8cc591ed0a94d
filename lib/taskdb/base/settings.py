"""Settings: the environment first, then a fixed list of files. Never a file in the working folder."""

import os
import sys
from functools import cached_property

from taskdb.base import env_file
from taskdb.errors import Invalid

HOST_FILES = ("~/.hermes-cortex/agent.env", "~/hermes-cortex/.env", "~/.hermes-cortex/.env")
# What every process that uses the store on this machine should agree on.
SHARED = (
    "TASKS_DSN",
    "TASKS_NOTIFY_DIGEST",
    "TASKS_NOTIFY_MUTE",
    "TASKS_NOTIFY_QUIET",
    "TASKS_STALE_HOURS",
    "TELEGRAM_API_URL",
    "TELEGRAM_BOT_TOKEN",
    "TELEGRAM_CHAT_ID",
    "TELEGRAM_COMMANDS",
    "TELEGRAM_OWNER_ID",
    "TELEGRAM_THREAD_ID",
)
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789._-"


class Settings:
    """Keyword arguments, such as `TASKS_DSN="…"`, win over the environment."""

    def __init__(self, **overrides: str | None) -> None:
        self._overrides = overrides
        self._parsed: dict[str, dict[str, str]] = {}

    def get(self, name: str) -> str | None:
        return self.from_environment(name) or self.from_files(name)

    def from_files(self, name: str) -> str | None:
        return next(filter(None, (self._read(path).get(name) for path in self.files)), None)

    def is_the_hosts(self, name: str) -> bool:
        """Whether an agent host's own env file has the value that is in use."""
        return any(self._read(path).get(name, "") == self.get(name) for path in self.files[:-1])

    def from_environment(self, name: str) -> str | None:
        return (self._overrides.get(name) or os.environ.get(name) or "").strip() or None

    @cached_property
    def files(self) -> list[str]:
        return [*map(os.path.expanduser, HOST_FILES), self.config_file]

    @cached_property
    def home(self) -> str:
        if given := self.from_environment("TASKS_HOME"):
            return os.path.realpath(os.path.expanduser(given))
        for path in map(os.path.expanduser, HOST_FILES):
            if given := self._read(path).get("TASKS_HOME"):
                # Relative to the file, so that the store doesn't change with the working folder.
                return os.path.realpath(os.path.join(os.path.dirname(path), os.path.expanduser(given)))
        return os.path.realpath(_default_home())

    @property
    def config_file(self) -> str:
        return os.path.join(self.home, "config.env")

    @property
    def dsn(self) -> str | None:
        # A caller that names a home means that store, whatever the environment points at.
        if self._overrides.get("TASKS_HOME") and not self._overrides.get("TASKS_DSN"):
            return self._read(self.config_file).get("TASKS_DSN") or None
        return self.get("TASKS_DSN")

    @property
    def profile(self) -> str:
        name = self.from_environment("HERMES_PROFILE") or self.get("AGENT_NAME")
        if name is None:
            raise Invalid(
                "no agent name is set",
                "Set AGENT_NAME in the environment, or run `task-db init --agent NAME` once.",
            )
        return profile_name(name)

    @property
    def session(self) -> str | None:
        return self.from_environment("TASKS_SESSION") or self.from_environment("HERMES_SESSION_ID")

    @property
    def model_folder(self) -> str | None:
        """A relative one would run the code of whichever repository the command is started in."""
        folder = self.get("TASKS_MODEL_DIR")
        if folder and not os.path.isabs(folder := os.path.expanduser(folder)):
            raise Invalid("TASKS_MODEL_DIR is not an absolute path", "Write it in full, or pass --tasks-dir.")
        return folder

    def save(self, values: dict[str, str]) -> None:
        """Set these names in config.env, and keep its other lines."""
        path = self.config_file
        env_file.update(path, values)
        self._parsed.pop(path, None)

    def _read(self, path: str) -> dict[str, str]:
        if path not in self._parsed:
            self._parsed[path] = env_file.read(path)
        return self._parsed[path]


def profile_name(name: str) -> str:
    """Checked here as well as in SQL, because the name picks the role before there is a connection."""
    if not name.isascii() or not 0 < len(name) <= 40 or name.lower().strip(NAME_CHARACTERS):
        raise Invalid(
            f"{name[:60]!r} is not a valid agent name",
            "Use up to 40 letters, digits, dots, underscores and hyphens.",
        )
    return name.lower()


def _default_home() -> str:
    # PostgreSQL won't run as root, and the account that runs it instead can't enter root's home.
    if os.geteuid() == 0:
        return "/var/lib/task-db"
    data = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(data):
        data = os.path.expanduser("~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share")
    return os.path.join(data, "task-db")
