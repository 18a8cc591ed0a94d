"""An agent's process, in a group that never outlives its attempt or its worker.

By hand, because a library's clean-up runs in the worker, and so not after a `kill -9` of it.
"""

import math
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

_SECONDS_TO_EXIT = 5
_READ_SECONDS = 0.1
# Its input closes when the worker dies, even by SIGKILL.
_GUARD = 'read -r _; kill -KILL "-$1"'
_GENTLE_GUARD = 'read -r _; kill -TERM "-$1" && sleep 2; kill -KILL "-$1"'


class AgentProcess:
    """`command` is the operator's own text. Nothing of a task's is ever joined to it.

    `prompt` is its standard input: a file, or a descriptor, which is closed here. A program that `tidies_up` runs its
    tools in groups of their own, which only it can end, so it gets two seconds for that even when the worker is killed.
    """

    def __init__(
        self, command: str, folder: Path, environment: Mapping[str, str], prompt: Path | int, *, tidies_up: bool = False
    ) -> None:
        self._kill_at: float | None = None
        with ExitStack() as stack, open(prompt, "rb") as stdin:
            self._child = stack.enter_context(
                subprocess.Popen(
                    ["/bin/sh", "-c", command],
                    cwd=folder,
                    env=environment,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            )
            stack.callback(self._signal, signal.SIGKILL)
            guard = stack.enter_context(
                subprocess.Popen(
                    ["/bin/sh", "-c", _GENTLE_GUARD if tidies_up else _GUARD, "guard", str(self._child.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            )
            stack.callback(guard.kill)
            self._cleanup = stack.pop_all()

    @property
    def exit_status(self) -> int:
        return self._child.wait()

    def output(self) -> Iterator[tuple[str, bytes]]:
        """Chunks of "stdout" and "stderr" until the process has exited, and an empty one ten times a second."""
        with selectors.DefaultSelector() as selector:
            for name in ("stdout", "stderr"):
                selector.register(getattr(self._child, name), selectors.EVENT_READ, name)
            while self._child.poll() is None:
                if self._kill_at and time.monotonic() > self._kill_at:
                    self._signal(signal.SIGKILL)
                if selector.get_map():
                    yield from _read(selector, _READ_SECONDS)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        self._child.wait(_READ_SECONDS)
                yield "stdout", b""
            # The shell may die of SIGTERM at once, while the agent under it is still saving its work.
            while self._kill_at and time.monotonic() < self._kill_at and selector.get_map():
                yield from _read(selector, _READ_SECONDS)
            self._signal(signal.SIGKILL)
            # A process that left the group may hold the pipes open, so this doesn't wait for their end.
            deadline = time.monotonic() + 1
            while time.monotonic() < deadline and (chunks := _read(selector, 0)):
                yield from chunks

    def terminate(self, within: float = math.inf, first: int = signal.SIGTERM) -> None:
        """The `first` signal now, and SIGKILL in five seconds, or in `within` if that is sooner."""
        if self._kill_at is None:
            self._signal(first)
        self._kill_at = min(self._kill_at or math.inf, time.monotonic() + min(within, _SECONDS_TO_EXIT))

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()


def _read(selector: selectors.BaseSelector, seconds: float) -> list[tuple[str, bytes]]:
    chunks = []
    for key, _ in selector.select(seconds):
        chunks.append((key.data, chunk := os.read(key.fd, 65536)))
        if not chunk:
            selector.unregister(key.fileobj)
    return chunks
