"""Reading the files that people bring, however their editor or shell saved them."""

import codecs
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Any

from taskdb.errors import Invalid, TooLarge

# A jsonb value ends at 256 MiB, and takes more room than its text.
MAX_BYTES = 128 * 2**20
# For a file with one value of at most 1 MiB, which indents and UTF-16 can make much larger.
MAX_VALUE_BYTES = 16 * 2**20
CHUNK_BYTES = 2**20
_ZIP_HINT = "Save a sheet as CSV, and unpack an archive. A backup goes to `task-db backup --restore`."


class Undecodable(Invalid):
    """The bytes are not text in the encoding that they were read with."""


def decode(
    chunks: Iterator[bytes], name: str, encoding: str | None = None, errors: str = "strict", is_prose: bool = False
) -> Iterator[str]:
    """The one place where a user's bytes become text: UTF-8, UTF-16 or UTF-32, unless `encoding` names another.

    chardet and charset-normalizer would also guess at Windows-1252, but both misread or refuse short UTF-8 texts,
    and loading either slows every command. So a file in a legacy encoding is refused, and never garbled.
    """
    first, line = next(chunks, b""), 1
    encoding = encoding or json.detect_encoding(first)
    # These are inferred from NUL bytes alone. Parsing a file shows a wrong guess, but prose would be stored garbled.
    if is_prose and encoding.endswith(("-le", "-be")):
        raise Undecodable(f"{name} holds a NUL byte, which can't be stored", "Remove it, or save the text as UTF-8.")
    try:
        for number, text in enumerate(codecs.iterdecode(chain([first], chunks), encoding, errors)):
            yield text if number else text.lstrip("\ufeff")
            line += text.count("\n")
    except UnicodeError as error:
        line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise Undecodable(f"{name}, line {line}: not valid {encoding.upper()} text", "Save it as UTF-8.") from None


def read_chunks(path: str, name: str, limit: int) -> Iterator[bytes]:
    """The bytes of a text file, or of standard input for `-`. A file that is too large is refused unread."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            check_size(name, 0 if path == "-" else os.fstat(file.fileno()).st_size, limit)
            size = 0
            for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
                if size == 0 and chunk.startswith(b"PK\x03\x04"):
                    raise Invalid(f"{name} is a workbook or an archive", _ZIP_HINT)
                check_size(name, size := size + len(chunk), limit)
                yield chunk
                # That was the end. A terminal would wait for a second Ctrl-D.
                if len(chunk) < CHUNK_BYTES:
                    break
    except OSError as error:
        raise Invalid(f"can't read {name}: {error.strerror}", "Check the path and its permissions.") from None


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        most = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
        raise TooLarge(f"{name} is over the limit of {most}", "Split it into smaller files.")


def read_text(path: str, errors: str = "strict", *, limit: int = MAX_BYTES, is_prose: bool = False) -> str:
    """The text of a file, or of standard input for `-`. Prose is stored as it is, without being parsed."""
    name = name_of(path)
    return "".join(decode(read_chunks(path, name, limit), name, errors=errors, is_prose=is_prose))


def read_json(path: str, unique_keys: bool = False, limit: int = MAX_BYTES) -> Any:
    text = read_text(path, limit=limit)
    if not text.strip():
        raise Invalid(f"{name_of(path)} is empty", "Check the command that wrote it.")
    return parse_json(text, name_of(path), "Fix the file there, or save it again.", unique_keys)


def parse_json(text: str, name: str, hint: str, unique_keys: bool = False) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """A reader may see the first value of a repeated key, where a program takes the last."""
        if len(members := dict(pairs)) < len(pairs):
            ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise Invalid(f"{name} has the same key twice in one object: {repeated[:60]!r}", hint)
        return members

    try:
        return json.loads(text, object_pairs_hook=without_repeats if unique_keys else None)
    except json.JSONDecodeError as error:
        raise Invalid(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})", hint
        ) from None
    except (RecursionError, ValueError):
        raise TooLarge(f"{name} nests too deeply or holds a huge number", "Flatten it, or quote the number.") from None


def write_atomically(path: str, text: str, mode: int = 0o600) -> None:
    """Readers see the old file or the new one, never a part. A symbolic link stays a link."""
    path = os.path.realpath(path)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    with open(
        os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode),
        "w",
        encoding="utf-8",
        errors="surrogateescape",
        newline="",
    ) as file:
        os.fchmod(file.fileno(), mode)
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path
