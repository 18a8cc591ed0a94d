"""Running the operator's --prepare and --check commands."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from taskdb.agents.process import AgentProcess
from taskdb.base.secrets import Secrets
from taskdb.landing.git import REDIRECTING
from taskdb.landing.setback import Stopped

# As timeout(1) has it.
TIMED_OUT = 124
# The shell's statuses for a program that it can't run or can't find.
CANT_START = (126, 127)
_BYTES_READ, _CHARACTERS_KEPT = 64_000, 8000
# How many seconds a stopped command has to exit, or None while it may run.
StopWithin = Callable[[], float | None]


@dataclass(frozen=True)
class Finished:
    command: str
    exit_code: int
    # The end of both streams, with secrets masked.
    output: str
    # It exited 0, and fails all the same.
    changed_files: bool = False

    @property
    def has_failed(self) -> bool:
        return bool(self.exit_code) or self.changed_files

    def account(self, size: int = 3000) -> str:
        how = "changed tracked files" if self.changed_files else f"exited with status {self.exit_code}"
        return f"`{self.command[:300]}` {how}:\n\n{self.output[-size:].strip()}".strip().removesuffix(":")


class Commands:
    def __init__(self, secrets: Secrets, timeout: float | None) -> None:
        # Without TASKS_*, so that no check can speak for an attempt, or write to the store that holds it.
        self.environment: Mapping[str, str] = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TASKS_") and name not in REDIRECTING
        }
        self._secrets, self._timeout = secrets, timeout

    def run(self, command: str, folder: Path, stop_within: StopWithin) -> Finished:
        tail, began, has_timed_out = bytearray(), time.monotonic(), False
        with AgentProcess(command, folder, {**self.environment, "PWD": str(folder)}, Path(os.devnull)) as process:
            for _, chunk in process.output():
                tail += chunk
                del tail[:-_BYTES_READ]
                has_timed_out |= self._timeout is not None and time.monotonic() > began + self._timeout
                if (seconds := stop_within()) is not None or has_timed_out:
                    process.terminate(seconds or 5)
            status = process.exit_status
        if stop_within() is not None:
            raise Stopped
        output = self._secrets.masked(tail.decode(errors="replace"))[-_CHARACTERS_KEPT:]
        if has_timed_out:
            status, output = TIMED_OUT, f"{output}\n[Stopped after --timeout, {self._timeout:g} seconds.]"
        return Finished(self._secrets.masked(command), status if status >= 0 else 128 - status, output)
