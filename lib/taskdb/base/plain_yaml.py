"""YAML that means what it looks like. Every value is read as its text, and what would change the text is refused."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from taskdb.base.json_limits import MAX_DEPTH, too_deep
from taskdb.errors import Invalid

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_QUOTE_IT = "Put the text in quotes."
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
# As in "Fix bug #12". A comment has a space after its sign.
_CUT_OFF = re.compile(r"[ \t]+#[^\s#]")
# Mistakes that are hard to see, and that the parser's own words don't name.
_SLIPS = (
    (r"\A\s*```", "Remove the lines with ``` around it."),
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r"(^ *-?|:)\xa0", "Replace its no-break spaces with plain ones."),
)
_USUAL_SLIPS = 'Check the indents, and put quotes around text that has ": " or starts with a sign.'
_JSON_VALUE = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


class Unquoted(str):
    """A value without quotes, which may stand for a number or a boolean."""


def parse_yaml(text: str, name: str) -> Any:
    """Dicts, lists, text and None. So `no`, `12:30`, `010` and a date stay as they were written."""
    try:
        return _Reader(text, name).document()
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = next((hint for pattern, hint in _SLIPS if re.search(pattern, text, re.MULTILINE)), _USUAL_SLIPS)
        raise Invalid(f"{name}{line}: not valid YAML ({error.problem})", hint) from None
    except yaml.YAMLError:
        raise Invalid(f"{name} holds a control character, which YAML forbids", "Remove it.") from None


def with_json_types(value: Any) -> Any:
    """Makes numbers and booleans of the unquoted values that JSON would read as such."""
    if isinstance(value, dict):
        return {key: with_json_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_json_types(item) for item in value]
    if isinstance(value, Unquoted) and _JSON_VALUE.fullmatch(value.lower()):
        return json.loads(value.lower())
    return value


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._lines = _LINE_BREAK.split(text)
        self._events: Iterator[Any] = yaml.parse(text, _LOADER)

    def document(self) -> Any:
        documents = [
            self._value(next(self._events), 0) for event in self._events if isinstance(event, yaml.DocumentStartEvent)
        ]
        documents = [document for document in documents if document is not None]
        if len(documents) > 1:
            raise Invalid(f"{self._name} has several YAML documents", "Remove the --- between them.")
        return documents[0] if documents else None

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise too_deep(self._name)
        if event.anchor or event.tag:
            hint = "Write the value out in full, and put quotes around text that starts with &, * or !."
            raise self._refusal(event, "YAML anchors, aliases and tags are not read", hint)
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, depth + 1) for item in self._members()]
        members = {}
        for start in self._members():
            if not isinstance(key := self._value(start, depth + 1), str):
                raise self._refusal(start, "a key is not text", _QUOTE_IT)
            if key in members:
                raise self._refusal(start, f"{key[:60]!r} is given twice", "Remove one, or begin the next item with -.")
            members[str(key)] = self._value(next(self._events), depth + 1)
        return members

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any) -> str | None:
        if event.style:
            return str(event.value)
        line, column = event.end_mark.line, event.end_mark.column
        if line < len(self._lines) and _CUT_OFF.match(self._lines[line], column):
            hint = f"{_QUOTE_IT} If it is a comment, put a space after the #."
            raise self._refusal(event, "YAML would drop the text from # on", hint)
        return None if event.value in ("", "~", "null", "Null", "NULL") else Unquoted(event.value)

    def _refusal(self, event: Any, cause: str, hint: str) -> Invalid:
        return Invalid(f"{self._name}, line {event.start_mark.line + 1}: {cause}", hint)
