"""The transport for one-shot commands: one psql process, which starts faster than psycopg imports."""

from __future__ import annotations

import json
import os
import re
import select
import time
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
# psql's exit status.
_STATEMENT_FAILED = 3
_GLANCE_MILLISECONDS = 100
# A connection that has waited longer, as for standard input, may have been cut since.
_FRESH_SECONDS = 2


class PsqlTransport:
    def __init__(self, psql: str, params: Params) -> None:
        self._psql = psql
        self._params = params

    def run(self, statement: str, documents: list[str], role: str | None = None) -> Any:
        """Run a statement whose %s placeholders take JSON documents, and return its one value."""
        if role:
            raise Invalid("the psql transport can't act for another profile", "Use the psycopg transport.")
        status, output, report = self._outcome(_script(statement, documents))
        _, connected, value = output.partition(_CONNECTED)
        if status == 0:
            return json.loads(value)
        if not connected:
            raise failures.connect_failed(report)
        raise _refusal(report) if status == _STATEMENT_FAILED else failures.connection_lost()

    def send_ahead(self, statement: str, documents: list[str]) -> None:
        """A later `run` of the very same call, by any transport to this store and role, gets the answer."""
        script = _script(statement, documents)
        process = _started_ahead[format_dsn(self._params), script] = _Process(self._psql, self._params)
        process.send(script, is_last=True)

    def connect_ahead(self, warm_up: str) -> None:
        """The next `run`, by any transport to this store and role, gets the connection. `warm_up` must print little."""
        process = _started_ahead[format_dsn(self._params), None] = _Process(self._psql, self._params)
        # The deadline starts with psql's first output, and must cover the warm-up too.
        process.send(f"\\echo\n{warm_up}\n")

    def close(self) -> None:
        pass

    def _outcome(self, script: str) -> tuple[int, str, str]:
        address = format_dsn(self._params)
        if process := _started_ahead.pop((address, script), None):
            return process.finish()
        if process := _started_ahead.pop((address, None), None):
            is_fresh = time.monotonic() - process.started_at < _FRESH_SECONDS
            process.send(script if is_fresh else "", is_last=True)
            status, output, report = process.finish()
            # After a warm-up that failed, psql has stopped short of the call.
            if is_fresh and (_CONNECTED in output or status != _STATEMENT_FAILED):
                return status, output, report
        process = _Process(self._psql, self._params)
        process.send(script, is_last=True)
        return process.finish()


class _Process:
    """One psql. Importing subprocess would add 5 ms to every command."""

    def __init__(self, psql: str, params: Params) -> None:
        params = with_unique_name(params)
        self._watch = _Watch(params)
        self.started_at = time.monotonic()
        address = format_dsn({key: value for key, value in params.items() if key != "password"})
        command = [psql, "-XAtqw", "-vON_ERROR_STOP=1", "-vVERBOSITY=verbose", "-d", address]
        # The error report is parsed, so its labels must be in English.
        settings = {"LC_ALL": "C"} | ({"PGPASSWORD": params["password"]} if "password" in params else {})
        (their_input, self._stdin), (self._stdout, their_output) = os.pipe(), os.pipe()
        self._stderr, their_errors = os.pipe()
        theirs = (their_input, their_output, their_errors)
        streams = [(os.POSIX_SPAWN_DUP2, pipe, number) for number, pipe in enumerate(theirs)]
        try:
            self._pid = os.posix_spawn(psql, command, os.environ | settings, file_actions=streams)
        except OSError as error:
            _close(self._stdin, self._stdout, self._stderr)
            raise failures.connect_failed(f"{psql}: {error.strerror}") from None
        finally:
            _close(*theirs)

    def send(self, script: str, is_last: bool = False) -> None:
        # psql reads a whole statement before it answers, so writing first can't deadlock.
        with suppress(BrokenPipeError), open(self._stdin, "wb", closefd=is_last) as to_psql:
            to_psql.write(script.encode())

    def finish(self) -> tuple[int, str, str]:
        """The exit status, stdout and stderr."""
        try:
            output, report = _read_together(self._stdout, self._stderr, lambda: self._watch.check(self._pid))
        finally:
            _close(self._stdout, self._stderr)
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1]), output, report


# By connection string, and by the script that was sent, if any. One that is never used ends when this process does.
_started_ahead: dict[tuple[str, str | None], _Process] = {}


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


def _script(statement: str, documents: list[str]) -> str:
    return f"\\echo {_CONNECTED}{statement % tuple(map(_literal, documents))};\n"


def _literal(document: str) -> str:
    # Base64 has no quote, backslash or colon, so no text can leave its literal.
    return f"convert_from(decode('{b2a_base64(document.encode(), newline=False).decode()}', 'base64'), 'UTF8')"


def _close(*pipes: int) -> None:
    for pipe in pipes:
        os.close(pipe)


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
