"""Running a function in a helper process that the kernel ends once it has used up its processor time.

A thread can't be stopped, and while it matches a regular expression no other thread of its process runs.
"""

from __future__ import annotations

import atexit
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from taskdb import errors

_MOST_HELPERS = 4


class OutOfTime(Exception):
    pass


class _Helpers:
    """Started on demand and kept, since starting one takes far longer than a usual check."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        self._slots = threading.BoundedSemaphore(_MOST_HELPERS)

    def ask(self, request: bytes) -> bytes:
        with self._slots:
            helper, answer = self._take_idle() or _start(), b""
            assert helper.stdin
            assert helper.stdout
            try:
                with suppress(BrokenPipeError):
                    helper.stdin.write(request)
                    helper.stdin.flush()
                answer = helper.stdout.readline()
            finally:
                if answer:
                    self._idle.append(helper)
                else:
                    _end(helper)
        if answer:
            return answer
        if helper.returncode == -signal.SIGPROF:
            raise OutOfTime
        raise errors.Unavailable(f"the process that checks schemas ended with status {helper.returncode}", "Try again.")

    def close(self) -> None:
        while helper := self._take_idle():
            _end(helper)

    def _take_idle(self) -> subprocess.Popen[bytes] | None:
        with suppress(IndexError):
            while (helper := self._idle.pop()).poll() is not None:
                _end(helper)
            return helper
        return None


_helpers = _Helpers()
atexit.register(_helpers.close)
os.register_at_fork(after_in_child=_helpers.forget)


def run_bounded(seconds: float, function: Callable[..., None], *arguments: object) -> None:
    """Call a module's function with JSON values. Raises the TaskDBError that it raised, or OutOfTime."""
    request = json.dumps([seconds, function.__module__, function.__name__, arguments])
    if refusal := json.loads(_helpers.ask(f"{request}\n".encode())):
        kind, message, hint = refusal
        raise getattr(errors, kind)(message, hint)


def _start() -> subprocess.Popen[bytes]:
    # The same modules as here, even where a launcher or an application has changed the path.
    program = "import sys; sys.path[:] = sys.argv[1:]; from taskdb.client.bounded import serve; serve()"
    command = [sys.executable, "-P", "-c", program, *map(str, sys.path)]
    try:
        # In a session of its own, so that Ctrl-C doesn't end a check that a worker is still waiting for.
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    except OSError as error:
        raise errors.Unavailable(f"can't start a process to check the schema: {error}", "Try again.") from None


def _end(helper: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), helper:
        helper.kill()


def serve() -> None:
    """The helper's loop. It ends with its input, and so with the process that started it."""
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    for line in sys.stdin.buffer:
        seconds, module, name, arguments = json.loads(line)
        function, refusal = getattr(importlib.import_module(module), name), None
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            function(*arguments)
        except errors.TaskDBError as error:
            refusal = [type(error).__name__, error.message, error.hint]
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(refusal), flush=True)
