"""A stored diff, file by file. Only the lines that a page shows are ever prepared."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from taskdb.base.terminal_text import one_line
from taskdb.queue_types import Diff

_LONGEST_LINE = 2000
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_HEADER = re.compile(
    r"^(new file mode|deleted file mode|old mode|new mode|rename from|rename to|index) (.*)", re.MULTILINE
)
_MODES = {"100644": "not executable", "100755": "executable", "120000": "symbolic link", "160000": "submodule"}


class Line(NamedTuple):
    kind: str
    number: int | None
    text: str
    # How many characters are left out of a very long one.
    more: int


@dataclass
class File:
    path: str
    body: str = ""
    status: str = "changed"
    old_path: str | None = None
    marks: list[str] = field(default_factory=list)
    # Of the content that was added or deleted.
    blob: str | None = None

    @property
    def added(self) -> int:
        return f"\n{self.body}".count("\n+")

    @property
    def removed(self) -> int:
        return f"\n{self.body}".count("\n-")

    @property
    def length(self) -> int:
        return self.body.count("\n") + bool(self.body)

    def lines(self, start: int = 0, most: int | None = None) -> Iterator[Line]:
        for kind, number, raw in islice(self._numbered(), start, most and start + most):
            text = one_line(raw[:_LONGEST_LINE].removesuffix("\r").expandtabs(4))
            yield Line(kind, number, text, max(len(raw) - _LONGEST_LINE, 0))

    def _numbered(self) -> Iterator[tuple[str, int | None, str]]:
        old = new = 1
        for raw in self.body.split("\n") if self.body else ():
            if hunk := _HUNK.match(raw):
                old, new = int(hunk[1]), int(hunk[2])
            kind = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}.get(raw[:1], "same")
            yield kind, {"hunk": None, "removed": old}.get(kind, new), raw
            old += kind in ("removed", "same")
            new += kind in ("added", "same")


@dataclass(frozen=True)
class Change:
    task_id: str
    # Names this very diff, so that a part which is fetched later is never of another one.
    mark: str
    files: list[File]
    is_cut: bool

    def opened(self, room: int) -> set[int]:
        """The files that are shown at once: the first ones that fit in `room` lines."""
        chosen = set()
        for place, file in enumerate(self.files):
            if 0 < file.length <= room and file.status != "deleted" and len(file.body) < 200 * room:
                chosen.add(place)
                room -= max(file.length, len(file.body) // 200)
        return chosen


def read_change(diff: Diff) -> Change:
    text = diff["diff"]
    files = [_file(part.rstrip("\n")) for part in _FILE_START.split(text) if part.strip()]
    if diff["is_cut"] and files:
        files[-1].marks.append("cut short")
    mark = sha256(text.encode(errors="replace")).hexdigest()[:12]
    return Change(diff["id"], mark, _with_renames(files), diff["is_cut"])


def _file(part: str) -> File:
    if not part.startswith("diff --git "):
        return File("(no name)", part)
    head, start, rest = part.partition("\n@@")
    facts = dict(_HEADER.findall(head))
    # Without a rename both names are the same, so the second half of the line is the name, whatever is in it.
    names = head.partition("\n")[0].removeprefix("diff --git ")
    file = File(_path(names[len(names) // 2 + 1 :]).removeprefix("b/"), (start + rest)[1:])
    before, _, after = facts.get("index", "").partition(" ")[0].partition("..")
    if "rename to" in facts:
        file.status, file.path, file.old_path = (
            "renamed",
            _path(facts["rename to"]),
            _path(facts.get("rename from", "")),
        )
    elif "new file mode" in facts:
        file.status, file.blob = "added", after
    elif "deleted file mode" in facts:
        file.status, file.blob = "deleted", before
    if mode := facts.get("new mode"):
        file.marks.append(f"now {_MODES.get(mode, mode[:6])}")
    elif (mode := facts.get("new file mode", "100644")) != "100644":
        file.marks.append(_MODES.get(mode, mode[:6]))
    if "\nBinary files " in head:
        file.marks.append("binary")
    return file


def _path(name: str) -> str:
    """Git puts a name with unusual characters in quotes, with C's escapes."""
    if name.startswith('"'):
        name = (
            codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
            .encode("latin-1", "replace")
            .decode(errors="replace")
        )
    return one_line(name[:1000])


def _with_renames(files: list[File]) -> list[File]:
    """The worker stores a rename as a deletion and an addition. Those of the same content are one file that moved."""
    deleted = {
        file.blob: file for file in files if file.status == "deleted" and file.blob and (file.body or file.marks)
    }
    moved = set()
    for file in files:
        if file.status == "added" and (old := deleted.pop(file.blob or "", None)):
            file.status, file.old_path, file.body = "renamed", old.path, ""
            moved.add(id(old))
    return [file for file in files if id(file) not in moved]
