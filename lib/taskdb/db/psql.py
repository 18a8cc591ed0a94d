"""The transport for one-shot commands: one psql process, which starts faster than psycopg imports."""

import json
import os
import re
from binascii import b2a_base64
from contextlib import suppress
from typing import Any

from taskdb.db import failures
from taskdb.db.dsn import Params, format_dsn
from taskdb.errors import Invalid, TaskDBError

_CONNECTED = "task-db: connected\n"


class PsqlTransport:
    def __init__(self, psql: str, params: Params) -> None:
        public = {key: value for key, value in params.items() if key != "password"}
        self._command = [psql, "-XAtqw", "-vON_ERROR_STOP=1", "-vVERBOSITY=verbose", "-d", format_dsn(public)]
        # The error report is parsed, so its labels must be in English.
        self._settings = {"LC_ALL": "C"} | ({"PGPASSWORD": params["password"]} if "password" in params else {})

    def run(self, statement: str, documents: list[str], role: str | None = None) -> Any:
        """Run a statement whose %s placeholders take JSON documents, and return its one value."""
        if role:
            raise Invalid("the psql transport can't act for another profile", "Use the psycopg transport.")
        script = f"\\echo {_CONNECTED}{statement % tuple(map(_literal, documents))};\n"
        try:
            status, output = _run_program(self._command, os.environ | self._settings, script.encode())
        except OSError as error:
            raise failures.connect_failed(f"{self._command[0]}: {error.strerror}") from None
        before, connected, after = output.decode(errors="replace").partition(_CONNECTED)
        if status == 0:
            # A jsonb value is one line, and any notice comes before it.
            return json.loads(after.rstrip("\n").rpartition("\n")[2])
        if not connected:
            raise failures.connect_failed(before)
        raise _refusal(after) if status == 3 else failures.connection_lost()

    def close(self) -> None:
        pass


def _literal(document: str) -> str:
    # Base64 has no quote, backslash or colon, so no text can leave its literal.
    return f"convert_from(decode('{b2a_base64(document.encode(), newline=False).decode()}', 'base64'), 'UTF8')"


def _run_program(command: list[str], environment: dict[str, str], script: bytes) -> tuple[int, bytes]:
    """The exit status, and stdout with stderr. Importing subprocess would add 5 ms to every command."""
    (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, pipe, n) for n, pipe in enumerate((their_input, their_output, their_output))]
    with open(our_input, "wb") as to_psql, open(our_output, "rb") as from_psql:
        try:
            pid = os.posix_spawn(command[0], command, environment, file_actions=streams)
        finally:
            os.close(their_input)
            os.close(their_output)
        # psql reads the whole statement before it answers, so writing first can't deadlock.
        with suppress(BrokenPipeError), to_psql:
            to_psql.write(script)
        output = from_psql.read()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), output


def _refusal(report: str) -> TaskDBError:
    # The severity's word is in the server's language. Classes 00 and 01 are notices and warnings.
    error = re.search(r"^(?:psql:\S+ )?[^:\n]+:  (?!0[01])([0-9A-Z]{5}): (.*)", report, re.MULTILINE)
    if error is None:
        return failures.connection_lost()
    hint = re.search(r"^HINT:  (.*)", report[error.end() :], re.MULTILINE)
    return failures.refusal(error[1], error[2], hint[1] if hint else None)
