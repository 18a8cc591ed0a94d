"""The transport for one-shot commands: one psql process, which starts faster than psycopg imports."""

import json
import os
import subprocess
from binascii import b2a_base64
from typing import Any

from taskdb.db import failures
from taskdb.db.dsn import Params, format_dsn
from taskdb.errors import TaskDBError

_CONNECTED = "connected\n"


class PsqlTransport:
    def __init__(self, psql: str, params: Params) -> None:
        public = {key: value for key, value in params.items() if key != "password"}
        self._command = [psql, "-XAtqw", "-vON_ERROR_STOP=1", "-vVERBOSITY=verbose", "-d", format_dsn(public)]
        # The error report is parsed, so its labels must be in English.
        self._settings = {"LC_ALL": "C"} | ({"PGPASSWORD": params["password"]} if "password" in params else {})

    def run(self, statement: str, documents: list[str]) -> Any:
        """Run a statement whose %s placeholders take JSON documents, and return its one value."""
        # Base64 has no quote, backslash or colon, so no text can leave its literal.
        literals = tuple(
            f"convert_from(decode('{b2a_base64(document.encode(), newline=False).decode()}', 'base64'), 'UTF8')"
            for document in documents
        )
        script = f"\\echo {_CONNECTED}{statement % literals};\n"
        try:
            done = subprocess.run(
                self._command, input=script.encode(), capture_output=True, env=os.environ | self._settings
            )
        except OSError as error:
            raise failures.connect_failed(f"{self._command[0]}: {error.strerror}") from None
        output, report = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        if done.returncode == 0:
            return json.loads(output.removeprefix(_CONNECTED))
        if not output.startswith(_CONNECTED):
            raise failures.connect_failed(report)
        raise _refusal(report) if done.returncode == 3 else failures.connection_lost()

    def close(self) -> None:
        pass


def _refusal(report: str) -> TaskDBError:
    import re

    # The severity's word is in the server's language. Classes 00 and 01 are notices and warnings.
    error = re.search(r"^(?:psql:\S+ )?[^:\n]+:  (?!0[01])([0-9A-Z]{5}): (.*)", report, re.MULTILINE)
    if error is None:
        return failures.connection_lost()
    hint = re.search(r"^HINT:  (.*)", report[error.end() :], re.MULTILINE)
    return failures.refusal(error[1], error[2], hint[1] if hint else None)
