"""A host's JSON, TOML or YAML file, edited so that the rest of it stays as the user left it."""

import codecs
import io
import json
import os
import re
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedBase, CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent
from tomlkit.exceptions import TOMLKitError

from taskdb.base.textfile import read_text, write_atomically
from taskdb.errors import Invalid

Dump = Callable[[Any], str]
_PARSE_ERRORS = (ValueError, RecursionError, YAMLError, TOMLKitError)


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(str(path)) if path.exists() else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text.replace("\r\n", "\n")
        try:
            self.data, self._dump = _LOADERS[path.suffix](self._text)
        except _PARSE_ERRORS as error:
            raise self.refusal(f"can't be parsed{_position(error)}") from None
        if not isinstance(self.data, MutableMapping):
            raise self.refusal("doesn't hold settings")
        self._before = _plain(self.data)

    def refusal(self, why: str) -> Invalid:
        return Invalid(f"{self.path} {why}", "No file was changed. Fix it, or follow docs/guides/hosts.md by hand.")

    def section(self, *keys: str) -> Any:
        """The table under these keys, made if it is missing.

        Both libraries hang a comment on the entry above it, so a new entry goes where none can be parted
        from what it describes: at the end of a TOML file, and at the start of a nested YAML mapping.
        """
        if isinstance(self.data, tomlkit.TOMLDocument) and len(keys) > 1:
            # This fails, rightly, if the table exists or its parent is written inline.
            with suppress(TOMLKitError, tomllib.TOMLDecodeError):
                extended = f"{self._dump(self.data)}\n[{'.'.join(keys)}]\n".lstrip("\n")
                tomllib.loads(extended)
                self.data = tomlkit.parse(extended)
        section = self.data
        for key in keys:
            if key not in section and isinstance(section, CommentedMap) and section is not self.data:
                section.insert(0, key, {})
            elif section.get(key) is None:
                section[key] = {}
            section = self._unshared(section, key)
            if not isinstance(section, MutableMapping):
                raise self.refusal(f"has a {key} that is not a table of settings")
        return section

    def list_at(self, table: str, key: str) -> list[Any]:
        section = self.section(table)
        if key not in section and isinstance(section, CommentedMap):
            section.insert(0, key, [])
        elif section.get(key) is None:
            section[key] = []
        entries = self._unshared(section, key)
        if not isinstance(entries, list):
            raise self.refusal(f"has {table} for {key} that are not a list")
        return entries

    def is_changed(self) -> bool:
        return bool(_plain(self.data) != self._before)

    def _unshared(self, section: Any, key: str) -> Any:
        """Editing a YAML anchor, or what an alias or a merge points at, would change other settings too."""
        anchor = section[key].yaml_anchor() if isinstance(section[key], CommentedBase) else None
        is_merged = isinstance(section, CommentedMap) and key not in dict(section.non_merged_items())
        if is_merged or (anchor and anchor.value):
            raise self.refusal(f"shares its {key} through a YAML anchor")
        return section[key]

    def render(self) -> str:
        """The new text, which is read back to be sure that no value has changed on the way."""
        if not self.data:
            return self._with_lost_comments("")
        load = _LOADERS[self.path.suffix]
        # The second way gives up the file's own indent, which a YAML block of text may not survive.
        for dump in (self._dump, load("")[1]):
            text = self._with_lost_comments(dump(self.data))
            with suppress(*_PARSE_ERRORS):
                if _plain(load(text)[0]) == _plain(self.data):
                    return text
        raise self.refusal("can't be rewritten without changing it")

    def _with_lost_comments(self, text: str) -> str:
        """A comment that hung on an entry of ours, or on a table that we emptied, would go with it."""
        comments = [] if self.path.suffix == ".json" else re.findall(r"(?m)(?:^|(?<=\s))#.*$", self._text)
        return "".join(f"{comment}\n" for comment in comments if comment.strip() not in text) + text

    def write(self, text: str) -> None:
        if not text.strip() and not self.path.is_symlink():
            self.path.unlink()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        exists = self.path.exists()
        mark = "\ufeff" if exists and self.path.read_bytes().startswith(codecs.BOM_UTF8) else ""
        text = mark + (text or self._dump({})).replace("\n", self._newline)
        write_atomically(str(self.path), text, os.stat(self.path).st_mode & 0o777 if exists else 0o600)


def _load_json(text: str) -> tuple[Any, Dump]:
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    ending = "\n" if text.endswith("\n") or not text.strip() else ""

    def dump(data: Any) -> str:
        written = json.dumps(data, indent=indent[0] if indent else 2, ensure_ascii=False)
        # A lone surrogate in the user's own text goes back as the escape that it was.
        return written.encode(errors="backslashreplace").decode() + ending

    return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}, dump


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("writing it back would drop a repeated key")
    return dict(pairs)


def _load_toml(text: str) -> tuple[Any, Dump]:
    return tomlkit.parse(text), lambda data: tomlkit.dumps(data).rstrip("\n") + "\n"


def _load_yaml(text: str) -> tuple[Any, Dump]:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 1_000_000
    yaml.explicit_start = text.startswith("---")
    if re.search(r": null$", text, re.MULTILINE):
        yaml.representer.add_representer(
            type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null")
        )
    data, sequence_indent, dash_offset = load_yaml_guess_indent(text, yaml=yaml)
    nested = re.search(r"^\w.*:\n( +)\w", text, re.MULTILINE)
    yaml.indent(len(nested[1]) if nested else 2, sequence_indent or 4, 2 if sequence_indent is None else dash_offset)

    def dump(data: Any) -> str:
        stream = io.StringIO()
        yaml.dump(data, stream)
        return stream.getvalue()

    return {} if data is None else data, dump


_LOADERS = {".json": _load_json, ".toml": _load_toml, ".yaml": _load_yaml}


def _plain(data: Any) -> Any:
    if isinstance(data, MutableMapping):
        return {str(key): _plain(value) for key, value in data.items()}
    return [_plain(item) for item in data] if isinstance(data, list) else str(data)


def _position(error: Exception) -> str:
    """Only the line: the parser's own message may quote a secret from the file."""
    mark = getattr(error, "problem_mark", None)
    line = mark.line + 1 if mark else getattr(error, "lineno", None) or getattr(error, "line", None)
    return f" (line {line})" if line else ""
