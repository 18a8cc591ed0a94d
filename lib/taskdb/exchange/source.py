"""The file to import, as UTF-8 with plain line ends, on disk so that it can be read twice and in pieces."""

import codecs
import io
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import IO, Any

import ijson

from taskdb.base import textfile
from taskdb.errors import Invalid, TooLarge

MAX_BYTES = 2**30
_CHUNK = 2**20
_FIX_JSON = "Fix the file there, or export it again."
# NaN is not JSON, so it becomes text.
_DECODER = json.JSONDecoder(parse_constant=str)


@dataclass
class Source:
    name: str
    file: IO[bytes]

    def head(self) -> str:
        self.file.seek(0)
        return self.file.read(_CHUNK).decode(errors="ignore").lstrip()

    def lines(self) -> Iterator[str]:
        self.file.seek(0)
        return (line.decode() for line in self.file)

    def json(self) -> Any:
        return textfile.parse_json("".join(self.lines()), self.name, _FIX_JSON)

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
                    yield f"line {number}", _DECODER.decode(line)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", "it nests too deeply or holds a huge number")
                    hint = "Resolve the merge conflict." if line.startswith("<<<<<<<") else _FIX_JSON
                    raise Invalid(f"{self.name}, line {number}: not valid JSON ({cause})", hint) from None

    def _json_values(self, is_array: bool) -> Iterator[tuple[str, Any]]:
        self.file.seek(0)
        number = 0
        try:
            values = ijson.items(self.file, "item" if is_array else "", use_float=True, multiple_values=True)
            for number, value in enumerate(values, 1):
                yield f"task {number}", value
        except (ijson.JSONError, UnicodeError) as error:
            cause = str(error).partition("\n")[0]
            # The streaming parser can't name a line.
            if self.file.seek(0, os.SEEK_END) <= textfile.MAX_BYTES:
                self.json()
            raise Invalid(f"{self.name}: task {number + 1} is not valid JSON ({cause})", _FIX_JSON) from None


@contextmanager
def open_source(path: str, encoding: str | None) -> Iterator[Source]:
    name = "standard input" if path == "-" else path
    with tempfile.TemporaryFile() as copy:
        for text in read_chunks(path, name, encoding):
            copy.write(text.encode(errors="replace"))
        yield Source(name, copy)


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"{name} is over the limit of 1 GiB", "Split it into smaller files.")


def read_chunks(path: str, name: str, encoding: str | None) -> Iterator[str]:
    line, size = 1, 0
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            check_size(name, 0 if path == "-" else os.fstat(file.fileno()).st_size)
            data = file.read(_CHUNK)
            if data.startswith(b"PK\x03\x04"):
                raise Invalid(f"{name} is a workbook or an archive", textfile.ZIP_HINT)
            encoding = encoding or json.detect_encoding(data)
            # Refuses a codec that is not for text.
            "".encode(encoding)
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
            while data:
                text = decoder.decode(data)
                yield text if size else text.lstrip("\ufeff")
                line, size = line + text.count("\n"), size + len(data)
                check_size(name, size)
                data = file.read(_CHUNK)
            yield decoder.decode(b"", final=True)
    except OSError as error:
        raise Invalid(f"can't read {name}: {error.strerror}", "Check the path and its permissions.") from None
    except LookupError:
        raise Invalid(f"unknown encoding {encoding!r}", "Name one such as utf-8, cp1252 or shift_jis.") from None
    except UnicodeError as error:
        line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise Invalid(
            f"{name}, line {line}: not valid {encoding} text",
            "Save the file as UTF-8, or name its encoding, as in --encoding cp1252.",
        ) from None
