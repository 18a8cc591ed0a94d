"""The transport for one-shot commands: one psql process, which starts faster than psycopg imports."""

from __future__ import annotations

import json
import os
import re
import select
from binascii import b2a_base64
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from taskdb.db import failures
from taskdb.db.deadline import Deadline, allowed_silence, with_unique_name
from taskdb.db.dsn import Params, format_dsn
from taskdb.errors import Invalid, TaskDBError

if TYPE_CHECKING:
    from taskdb.db.watched import Inquiry

_CONNECTED = "task-db: connected\n"
_GLANCE_MILLISECONDS = 100


class PsqlTransport:
    def __init__(self, psql: str, params: Params) -> None:
        self._params = params
        self._command = [psql, "-XAtqw", "-vON_ERROR_STOP=1", "-vVERBOSITY=verbose"]
        # The error report is parsed, so its labels must be in English.
        self._settings = {"LC_ALL": "C"} | ({"PGPASSWORD": params["password"]} if "password" in params else {})

    def run(self, statement: str, documents: list[str], role: str | None = None) -> Any:
        """Run a statement whose %s placeholders take JSON documents, and return its one value."""
        if role:
            raise Invalid("the psql transport can't act for another profile", "Use the psycopg transport.")
        script = f"\\echo {_CONNECTED}{statement % tuple(map(_literal, documents))};\n"
        params = with_unique_name(self._params)
        command = [*self._command, "-d", format_dsn({key: value for key, value in params.items() if key != "password"})]
        try:
            status, output, report = _run_program(command, os.environ | self._settings, script.encode(), _Watch(params))
        except OSError as error:
            raise failures.connect_failed(f"{self._command[0]}: {error.strerror}") from None
        _, connected, value = output.partition(_CONNECTED)
        if status == 0:
            return json.loads(value)
        if not connected:
            raise failures.connect_failed(report)
        raise _refusal(report) if status == 3 else failures.connection_lost()

    def close(self) -> None:
        pass


class _Watch:
    """The deadline of one psql process. What it needs is imported only once a call has been silent for a while."""

    def __init__(self, params: Params) -> None:
        self._params = params
        self._seconds = allowed_silence()
        self._deadline: Deadline | None = None
        self._inquiry: Inquiry | None = None
        self._wakings: int | None = None

    def check(self, pid: int) -> None:
        self._deadline = self._deadline or Deadline(self._seconds, lambda: self._is_at_work(pid))
        if self._deadline.has_passed():
            import signal

            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            if self._inquiry:
                self._inquiry.end_backend()
            raise failures.no_answer(self._seconds)

    def _is_at_work(self, pid: int) -> bool:
        import psutil

        from taskdb.db.watched import Inquiry

        # psql prints nothing while a large request or result crosses a slow network, but each packet wakes it.
        before = self._wakings
        with suppress(psutil.Error):
            self._wakings = sum(psutil.Process(pid).num_ctx_switches())
        self._inquiry = self._inquiry or Inquiry(self._params, self._seconds)
        return before not in (None, self._wakings) or self._inquiry.is_at_work()


def _literal(document: str) -> str:
    # Base64 has no quote, backslash or colon, so no text can leave its literal.
    return f"convert_from(decode('{b2a_base64(document.encode(), newline=False).decode()}', 'base64'), 'UTF8')"


def _run_program(command: list[str], environment: dict[str, str], script: bytes, watch: _Watch) -> tuple[int, str, str]:
    """The exit status, stdout and stderr. Importing subprocess would add 5 ms to every command."""
    (their_input, stdin), (stdout, their_output), (stderr, their_errors) = os.pipe(), os.pipe(), os.pipe()
    theirs = (their_input, their_output, their_errors)
    streams = [(os.POSIX_SPAWN_DUP2, pipe, number) for number, pipe in enumerate(theirs)]
    with open(stdin, "wb") as to_psql, open(stdout, "rb"), open(stderr, "rb"):
        try:
            pid = os.posix_spawn(command[0], command, environment, file_actions=streams)
        finally:
            for pipe in theirs:
                os.close(pipe)
        # psql reads the whole statement before it answers, so writing first can't deadlock.
        with suppress(BrokenPipeError), to_psql:
            to_psql.write(script)
        output, report = _read_together(stdout, stderr, lambda: watch.check(pid))
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), output, report


def _read_together(stdout: int, stderr: int, on_silence: Callable[[], None]) -> list[str]:
    """Each to its end. One after the other would leave psql stuck on the pipe that is full."""
    pipes = (stdout, stderr)
    received = {pipe: bytearray() for pipe in pipes}
    poller, still_open = select.poll(), len(pipes)
    for pipe in pipes:
        poller.register(pipe, select.POLLIN)
    while still_open:
        ready = poller.poll(_GLANCE_MILLISECONDS)
        # Until psql says that it is connected, the limit is libpq's connect_timeout for each host.
        if not ready and received[stdout]:
            on_silence()
        for pipe, _ in ready:
            if chunk := os.read(pipe, 1 << 16):
                received[pipe] += chunk
            else:
                poller.unregister(pipe)
                still_open -= 1
    return [content.decode(errors="replace") for content in received.values()]


def _refusal(report: str) -> TaskDBError:
    # The severity's word is in the server's language. Classes 00 and 01 are notices and warnings.
    error = re.search(r"^(?:psql:\S+ )?[^:\n]+:  (?!0[01])([0-9A-Z]{5}): (.*)", report, re.MULTILINE)
    if error is None:
        return failures.connection_lost()
    hint = re.search(r"^HINT:  (.*)", report[error.end() :], re.MULTILINE)
    return failures.refusal(error[1], error[2], hint[1] if hint else None)
