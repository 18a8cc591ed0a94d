"""todo.txt, with the keys that its apps share: due, t, rec, h, pri, and topydo's id and p."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from taskdb.exchange.entry import Entry, skipped
from taskdb.exchange.formats.outline import COLOUR
from taskdb.exchange.source import Source

_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_LINE = re.compile(rf"(?:(x) (?:\(([A-Z])\) )?(?:({_DAY}) )?)?(?:\(([A-Z])\) )?(?:({_DAY}) )?(.*)")
_KEY = re.compile(r"(?<!\S)(due|t|rec|h|pri|id|p):(\S+)", re.IGNORECASE)
_NAME = re.compile(r"(?<!\S)([+@])([^\W\d]\S*?|\d+[^\W\d]\S*?)[,.;:!?]?(?!\S)")
# A date alone is no sign, since each line of a log starts with one.
_SIGN = re.compile(rf"^\([A-Z]\) |^x {_DAY} |\s[+@][^\W\d][\w-]*$|(?<!\S)(?:due|t):{_DAY}")
_NAMED_SO = re.compile(r"(?:.*[._ -])?(?:todo|done)(?:[._ -].*)?\.txt", re.IGNORECASE)
_UNITS = {"d": "days", "w": "weeks", "m": "months", "y": "years"}
_PRIORITIES = {"": 0, "A": 3, "B": 2}


def is_list(source: Source) -> bool:
    """Any text is valid here, so it takes the file's name, or the format's marks on half of the lines."""
    lines = [line for _, line in islice(_lines(source), 200)]
    marked = sum(bool(_SIGN.search(line[:2000])) for line in lines)
    if marked and 2 * marked >= len(lines):
        return True
    has_bullets = any(re.match(r"[-*•] \S", line) for line in lines)
    return bool(_NAMED_SO.fullmatch(os.path.basename(source.name))) and not has_bullets


def read(source: Source) -> Iterator[Entry]:
    # In topydo, the task with id:1 waits for each that has p:1.
    blockers: dict[str, list[str]] = {}
    for where, line in _lines(source):
        for key, value in _KEY.findall(line):
            if key.lower() == "p":
                blockers.setdefault(value, []).append(where)
    for where, line in _lines(source):
        keys = {key.lower(): value for key, value in _KEY.findall(line)}
        if keys.get("h") == "1":
            yield skipped(where, f"it is hidden: {line[:80]!r}")
        elif re.match(r"#+ |\W+$", line):
            yield skipped(where, f"it is a heading or a rule: {line[:80]!r}")
        else:
            entry = _entry(where, line, keys)
            entry.depends_on = blockers.pop(keys.get("id", ""), [])
            yield entry


def _lines(source: Source) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(source.lines(), 1):
        if text := " ".join(COLOUR.sub("", line).replace("\ufeff", "").strip("\x1a").split()):
            yield f"line {number}", text


def _entry(where: str, line: str, keys: dict[str, str]) -> Entry:
    parts = _LINE.fullmatch(line)
    assert parts
    is_done, old_letter, finished, letter, created, text = parts.groups()
    letter = letter or old_letter or keys.get("pri", "").upper()[:1]
    words = _KEY.sub("", text).split()
    names = [found.groups() for word in words if (found := _NAME.fullmatch(word))]
    # Within the sentence, a project or a context is one of its words.
    while len(words) > 1 and _NAME.fullmatch(words[-1]):
        words.pop()
    projects = [name for sign, name in names if sign == "+"]
    entry = Entry(where, alias=where, rank=ord(letter or "A"))
    given = {
        "content": " ".join(words),
        "status": "completed" if is_done else "pending",
        "priority": _PRIORITIES.get(letter, 1),
        "project": projects[0] if projects else None,
        "tags": [*projects[1:], *(name for sign, name in names if sign == "@")],
        "due": keys.get("due"),
        "not_before": keys.get("t"),
        "created_at": created,
        "finished_at": finished,
    }
    entry.fields = {name: value for name, value in given.items() if value}
    if letter:
        entry.keep("priority", letter)
    if recurrence := keys.get("rec"):
        entry.keep("rec", recurrence)
        if is_done:
            # An earlier turn, which must not pass for the open one of the same title.
            entry.ref = f"done {finished or keys.get('due', '')}"
        else:
            _recur(entry, recurrence)
    return entry


def _recur(entry: Entry, recurrence: str) -> None:
    step = re.fullmatch(r"(\+?)(\d*)([dwmy])", recurrence.lower())
    entry.fields["every"] = f"{step[2] or 1} {_UNITS[step[3]]}" if step else f"rec:{recurrence}"
    if step and not step[1]:
        entry.repairs.append("It recurred from the day it was done, and now keeps to a timetable.")
