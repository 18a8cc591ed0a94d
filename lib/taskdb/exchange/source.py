"""The file to import, as UTF-8 with plain line ends, on disk so that it can be read twice and in pieces."""

import io
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import ijson

from taskdb.base import textfile
from taskdb.base.json_limits import check_depth, too_deep
from taskdb.errors import Invalid

MAX_BYTES = 2**30
# The store keeps 64 levels of a value. This leaves room for the lists of tasks and subtasks around it.
MAX_FILE_DEPTH = 200
_FIX_JSON = "Fix the file there, or export it again."
_DEPTH_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# NaN is not JSON, so it becomes text.
_DECODER = json.JSONDecoder(parse_constant=str)


@dataclass
class Source:
    name: str
    file: IO[bytes]

    def head(self) -> str:
        self.file.seek(0)
        return self.file.read(textfile.CHUNK_BYTES).decode(errors="ignore").lstrip()

    def lines(self) -> Iterator[str]:
        self.file.seek(0)
        return (line.decode() for line in self.file)

    def json(self) -> Any:
        document = textfile.parse_json("".join(self.lines()), self.name, _FIX_JSON)
        check_depth(document, self.name, MAX_FILE_DEPTH)
        return document

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The objects of an array or of JSON Lines, one at a time, each with its place."""
        head = self.head()
        one_a_line = head.startswith("{") and head.partition("\n")[0].rstrip(", \t").endswith("}")
        for where, record in self._json_lines() if one_a_line else self._json_values(head.startswith("[")):
            if not isinstance(record, dict):
                raise Invalid(f"{self.name}, {where}: a task must be a JSON object", _FIX_JSON)
            yield where, record

    def _json_lines(self) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(self.lines(), 1):
            # Old Taskwarrior ends each line with a comma, and joined files keep their byte order marks.
            if line := line.strip("\ufeff, \t\n\x1a"):
                try:
                    record = _DECODER.decode(line)
                except RecursionError:
                    raise too_deep(f"{self.name}, line {number}") from None
                except ValueError as error:
                    cause = getattr(error, "msg", "it holds a huge number")
                    hint = "Resolve the merge conflict." if line.startswith("<<<<<<<") else _FIX_JSON
                    raise Invalid(f"{self.name}, line {number}: not valid JSON ({cause})", hint) from None
                if line.count("[") + line.count("{") > MAX_FILE_DEPTH:
                    check_depth(record, f"{self.name}, line {number}", MAX_FILE_DEPTH)
                yield f"line {number}", record

    def _json_values(self, is_array: bool) -> Iterator[tuple[str, Any]]:
        self.file.seek(0)
        number = 0
        try:
            for number, value in enumerate(self._streamed(is_array), 1):
                yield f"task {number}", value
        except (ijson.JSONError, UnicodeError) as error:
            cause = str(error).partition("\n")[0]
            # The streaming parser can't name a line.
            if self.file.seek(0, os.SEEK_END) <= textfile.MAX_BYTES:
                self.json()
            raise Invalid(f"{self.name}: task {number + 1} is not valid JSON ({cause})", _FIX_JSON) from None

    def _streamed(self, is_array: bool) -> Iterator[Any]:
        """`ijson.items` would do this, but its memory grows with the square of the depth, and it has no limit."""
        depth, builder = 0, ijson.ObjectBuilder()
        depth_of_tasks = 1 if is_array else 0
        for event, value in ijson.basic_parse(self.file, use_float=True, multiple_values=True):
            step = _DEPTH_STEPS.get(event, 0)
            if (depth := depth + step) > MAX_FILE_DEPTH:
                raise too_deep(self.name)
            # The brackets around the tasks are no part of any.
            if step and min(depth, depth - step) < depth_of_tasks:
                continue
            builder.event(event, value)
            if depth <= depth_of_tasks:
                yield builder.value
                builder = ijson.ObjectBuilder()


@contextmanager
def open_source(path: str, encoding: str | None) -> Iterator[Source]:
    name = textfile.name_of(path)
    with tempfile.TemporaryFile() as copy:
        for text in read_pieces(path, name, encoding):
            copy.write(text.encode(errors="replace"))
        yield Source(name, copy)


def read_pieces(path: str, name: str, encoding: str | None) -> Iterator[str]:
    """The file's text, piece by piece, with plain line ends."""
    try:
        # Also refuses a codec that is not for text.
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise Invalid(f"unknown encoding {encoding!r}", "Name one such as utf-8, cp1252 or shift_jis.") from None
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        yield from map(line_ends.decode, textfile.decode(textfile.read_chunks(path, name, MAX_BYTES), name, encoding))
    except textfile.Undecodable as error:
        raise Invalid(error.message, "Save it as UTF-8, or name its encoding, as in --encoding cp1252.") from None
    yield line_ends.decode("", final=True)
