"""Reading the files that people bring, however their editor or shell saved them."""

import codecs
import json
import os
import sys
from typing import Any

from taskdb.errors import Invalid, TooLarge

# A jsonb value ends at 256 MiB, and takes more room than its text.
MAX_BYTES = 128 * 2**20
ZIP_HINT = "Save a sheet as CSV, and unpack an archive. A backup goes to `task-db backup --restore`."


def decode(data: bytes, name: str, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 or UTF-32 with or without a byte order mark."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding, errors).lstrip(codecs.BOM_UTF8.decode())
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{name}, line {line}: not valid UTF-8 or UTF-16 text", "Save the file as UTF-8.") from None


def read_text(path: str, errors: str = "strict") -> str:
    """The text of a file, or of standard input for `-`."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"can't read {path}: {error.strerror}", "Check the path and its permissions.") from None
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{_label(path)} is over the limit of 128 MiB", "Split it into smaller files.")
    if data.startswith(b"PK\x03\x04"):
        raise Invalid(f"{_label(path)} is a workbook or an archive", ZIP_HINT)
    return decode(data, _label(path), errors)


def read_json(path: str, unique_keys: bool = False) -> Any:
    text = read_text(path)
    if not text.strip():
        raise Invalid(f"{_label(path)} is empty", "Check the command that wrote it.")
    return parse_json(text, _label(path), "Fix the file there, or save it again.", unique_keys)


def parse_json(text: str, name: str, hint: str, unique_keys: bool = False) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """A reader may see the first value of a repeated key, where a program takes the last."""
        if len(members := dict(pairs)) < len(pairs):
            raise Invalid(f"{name} has the same key twice in one object", hint)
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


def _label(path: str) -> str:
    return "standard input" if path == "-" else path
