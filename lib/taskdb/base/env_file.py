"""Reading and updating env files, some of which belong to other programs."""

import io
import os
import re

from taskdb.base.textfile import read_text, write_atomically
from taskdb.errors import Invalid

_OUR_SETTING = r"(?m)^\s*(?:export\s+)?(AGENT_NAME|TASKS_\w+|TELEGRAM_\w+)\b"


def read(path: str) -> dict[str, str]:
    text = _text_of(path)
    values = parse_plain(text)
    if values is not None:
        return values
    from dotenv.parser import parse_stream

    entries = list(parse_stream(io.StringIO(text)))
    for entry in entries:
        # Ignoring a broken TASKS_DSN would quietly send tasks to another store.
        for name in re.findall(_OUR_SETTING, entry.original.string):
            if name != entry.key or entry.value is None:
                source = entry.original.string
                line = entry.original.line + source[: len(source) - len(source.lstrip())].count("\n")
                raise Invalid(f"{path}, line {line}: can't read {name}", 'Write NAME="value", and close every quote.')
    return {entry.key: entry.value or "" for entry in entries if entry.key}


def update(path: str, values: dict[str, str]) -> None:
    """Set these names, and keep the other lines."""
    from dotenv.parser import parse_stream

    entries = parse_stream(io.StringIO(_text_of(path)))
    kept = "".join(entry.original.string for entry in entries if entry.key not in values)
    added = "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())
    write_atomically(path, (kept.rstrip() + "\n" + added).lstrip())


def parse_plain(text: str) -> dict[str, str] | None:
    """Read a file of simple lines, or return None. Importing dotenv would add a tenth to every command."""
    values = {}
    for line in text.split("\n"):
        line = line.strip(" \t\r")
        if "\r" in line:
            return None
        if not line or line.startswith("#"):
            continue
        name, equals, value = line.removeprefix("export ").partition("=")
        if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            value = value[1:-1]
        elif "#" in value or value != value.strip():
            return None
        if not (equals and name.isidentifier()) or any(char in value for char in "'\"\\"):
            return None
        values[name] = value
    return values


def _text_of(path: str) -> str:
    # A stray byte in another program's comment is none of our business.
    return read_text(path, errors="surrogateescape") if os.path.isfile(path) else ""


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
