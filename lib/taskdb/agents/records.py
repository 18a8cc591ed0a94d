"""Reading an agent's output of one JSON record a line, into a transcript and a report."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from taskdb.agents.agent import Ending, Report, Run, Usage
from taskdb.agents.last_object import last_object
from taskdb.queue_types import MessageKind

Record = dict[str, Any]

LONGEST_LINE = 8 * 2**20
# What reading a record raises if a newer agent has given it another shape.
_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
_BRIEF_SIZE = 600
_MOST_DENIALS = 50
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_OPENINGS = {
    "limited": "The agent is at a usage limit.",
    "logged_out": "The agent is not logged in.",
    "no_session": "The agent could not resume its session.",
    "failed": "The agent reported an error.",
}


class Reader(ABC):
    """What is known of one run so far. With no `run`, it reads output that has already ended."""

    def __init__(self, run: Run | None = None) -> None:
        self.run = run
        self.earlier: Mapping[str, Any] = (run and run.resume) or {}
        self.session_id: str | None = None
        self.answer = ""
        self.output: Record | None = None
        # None until a record says how the run ended.
        self.ending: Ending | None = None
        self.problem = ""
        self.resets_at: datetime | None = None
        # The agent would go on retrying for minutes, so it is to be stopped.
        self.is_hopeless = False
        self.stderr = bytearray()
        self._denials: dict[str, None] = {}
        self._line: bytearray | None = bytearray()

    @abstractmethod
    def take(self, record: Record) -> None: ...

    @abstractmethod
    def figures(self) -> tuple[Usage, Usage]:
        """The usage of this run, and the totals that a resumed run will have to subtract."""

    def feed(self, stream: str, chunk: bytes) -> list[Record]:
        """Takes the records that this chunk completes, and returns them."""
        if stream == "stderr":
            self.stderr = (self.stderr + chunk)[-65536:]
            if self.run:
                self.run.watch.printed(stream, chunk)
            return []
        records = []
        for line in self._lines(chunk):
            if record := record_in(line):
                records.append(record)
                with suppress(*_ODD_SHAPE):
                    self.take(record)
            elif line.strip() and not line.startswith(("{", "[{")):
                self.say("info", self.brief(line))
        return records

    def read_all(self, records: Iterable[Record]) -> Report:
        for record in records:
            with suppress(*_ODD_SHAPE):
                self.take(record)
        return self.report(0)

    def report(self, status: int) -> Report:
        usage: Usage = {}
        totals = self.earlier.get("totals")
        with suppress(*_ODD_SHAPE):
            usage, totals = self.figures()
        ending, answer = self.ending or "failed", _storable(self.answer).strip()
        if self.ending is None:
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            problem = f"The agent {how} before it had answered. {self.brief(self.problem or self.last_stderr())}"
        else:
            problem = "" if ending == "finished" else f"{_OPENINGS[ending]} {self.brief(self.problem)}"
        can_resume = self.session_id and ending != "no_session"
        return Report(
            ending,
            answer,
            (last_object(answer) if self.output is None else self.output) if ending == "finished" else None,
            usage or None,
            {"id": self.session_id, "totals": totals or {}} if can_resume else None,
            problem.strip(),
            self.resets_at if ending == "limited" else None,
            list(self._denials),
        )

    def last_stderr(self) -> str:
        return "\n".join(self.stderr.decode(errors="replace").strip().split("\n")[-3:])

    def heard(self) -> None:
        if self.run:
            self.run.watch.heard()

    def say(self, kind: MessageKind, text: str, end: str = "\n") -> None:
        if self.run and text:
            self.run.watch.say(kind, _storable(text) + end)

    def say_call(self, tool: str, arguments: object = "") -> None:
        self.say("tool_call_start", f"> {self._call(tool, arguments)}")

    def say_result(self, content: object, has_failed: bool) -> None:
        text = self.brief(text_in(content))
        self.say("tool_call_end", f"< failed: {text or 'no output'}" if has_failed else f"< {text or 'done'}")

    def deny(self, tool: str, arguments: object) -> None:
        if len(self._denials) < _MOST_DENIALS:
            self._denials[self._call(tool, arguments)] = None

    def brief(self, text: str) -> str:
        """Its start. Secrets are masked later and only when whole, so no word and no variable's value is cut in two."""
        if len(text := text.strip()) <= _BRIEF_SIZE:
            return _storable(text)
        cut = max(text.rfind(space, 0, _BRIEF_SIZE) for space in ' \n"')
        for value in self.run.environment.values() if self.run else ():
            if len(value) >= 8 and (start := text.find(value, max(cut - len(value) + 1, 0), cut + len(value))) >= 0:
                cut = min(cut, start)
        return _storable(f"{text[: max(cut, 0)]} […]".lstrip())

    def _call(self, tool: str, arguments: object) -> str:
        if isinstance(arguments, dict):
            subject = arguments.get("command") or arguments.get("file_path")
            arguments = subject or ", ".join(f"{name}={value}" for name, value in arguments.items())
        return self.brief(f"{tool}: {arguments}" if arguments else tool)

    def _lines(self, chunk: bytes) -> Iterator[str]:
        for number, piece in enumerate(chunk.split(b"\n")):
            if number:
                if self._line is None:
                    self.heard()
                    self.say("info", f"[A record of over {LONGEST_LINE >> 20} MiB was left out.]")
                else:
                    yield self._line.decode(errors="replace")
                self._line = bytearray()
            if self._line is not None and len(self._line) + len(piece) <= LONGEST_LINE:
                self._line += piece
            else:
                self._line = None


def record_in(line: str) -> Record | None:
    with suppress(ValueError, RecursionError):
        if line.lstrip().startswith("{"):
            return dict(json.loads(line))
    return None


def text_in(content: object) -> str:
    """The text of content blocks, which MCP, ACP and Anthropic nest in much the same way."""
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case {"content": inner}:
            return text_in(inner)
        case list(blocks):
            return "\n".join(filter(None, map(text_in, blocks)))
    return ""


def known(**figures: object) -> Usage:
    """Those that are amounts."""
    return {name: round(n, 9) for name, n in figures.items() if isinstance(n, int | float) and 0 <= n < math.inf}


def added(usages: Iterable[Usage]) -> Usage:
    total: Usage = {}
    for usage in usages:
        total |= {name: total.get(name, 0) + n for name, n in usage.items()}
    return known(**total)


def since(totals: Usage, earlier: Mapping[str, Any]) -> Usage:
    """What a session's totals have grown by. If one fell, the agent has counted from zero again."""
    before = known(**earlier.get("totals") or {})
    grown = {name: n - before.get(name, 0) for name, n in totals.items()}
    return known(**grown) if all(n >= 0 for n in grown.values()) else totals


def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)
