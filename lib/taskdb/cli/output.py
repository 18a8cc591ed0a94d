"""Results go to stdout; warnings and errors to stderr."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import TextIO, TypeVar

from taskdb.base.terminal_text import one_line, safe_json
from taskdb.errors import TaskDBError

Result = TypeVar("Result")

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe gets UTF-8, as JSON requires; a terminal gets what it can show.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def paint(text: str, style: str | None, stream: TextIO | None = None) -> str:
    if style and text and (stream or sys.stdout).isatty() and _wants_colour():
        return f"\033[{_STYLES[style]}m{text}\033[0m"
    return text


def show(result: Result, as_json: bool, render: Callable[[Result], Iterable[str]]) -> None:
    warnings = _take_warnings(result)
    print(json_text(result) if as_json else "\n".join(render(result)), flush=True)
    for warning in dict.fromkeys(warnings):
        warn(warning)


def json_text(result: object) -> str:
    return safe_json(json.dumps(result, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


def warn(message: str) -> None:
    print(paint("warning:", "yellow", sys.stderr), one_line(message), file=sys.stderr)


def fail(error: TaskDBError, as_json: bool) -> None:
    if as_json:
        print(json.dumps(error.as_json()), file=sys.stderr)
    else:
        print(paint("error:", "red", sys.stderr), one_line(error.message), file=sys.stderr)
        print(paint("hint:", "cyan", sys.stderr), one_line(error.hint), file=sys.stderr)


def log_to_stderr() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("taskdb").setLevel(logging.INFO)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _wants_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _take_warnings(result: object) -> list[str]:
    if not isinstance(result, dict):
        return []
    return [warning for part in (result, *result.get("items", ())) for warning in part.pop("warnings", ())]
