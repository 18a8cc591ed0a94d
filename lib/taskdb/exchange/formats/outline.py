"""The list items of a Markdown file, for the checklist, spec-kit and Kiro readers.

Read line by line, not with markdown-it-py: to CommonMark, lists as people type them ("-[ ] a", "• [ ] a", a whole
list indented, a subtask indented too little) are prose, code or siblings, and their tasks would be lost.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from taskdb.exchange.source import Source

_BOX = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s*\[([^\]]?)\](?![(\[])\s*(.*)")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]) +(.*)")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_QUOTE = re.compile(r"^(?:> ?)+")
_PROSE = re.compile(r"(?!\d+[.)] )[\w(\"'].*(?<!:)")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RULE = re.compile(r"[-*_= ]{3,}")
# Each task under a heading may repeat its text, so only so much of that is kept.
_MOST_PROSE = 2000


@dataclass(slots=True, eq=False)
class Heading:
    level: int
    text: str
    above: Heading | None
    prose: str = ""

    def trail(self) -> list[Heading]:
        """Those that enclose it, outermost first, and then itself."""
        return [*(self.above.trail() if self.above else []), self]


@dataclass(slots=True, eq=False)
class Item:
    where: str
    indent: int
    # What stands in its box, or None for a plain bullet.
    box: str | None
    title: str
    heading: Heading
    # The heading and the plain bullets that enclose it.
    section: str
    parent: Item | None = None
    lines: list[str] = field(default_factory=list)
    # What a second run knows it by. Not its line, which moves when the list is edited.
    path: str = ""
    # A plain bullet with boxes below it only names them, as a heading does.
    is_label: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip("\n")


def first_box(source: Source) -> int | None:
    """Its line, from 0."""
    return next((number for number, line in enumerate(source.lines()) if _BOX.match(_QUOTE.sub("", line))), None)


def lines_of(source: Source) -> Iterator[tuple[str, bool]]:
    """Each without its quote marks, and whether it is in a code block or a comment."""
    fence, fence_is_quoted = "", False
    for raw in source.lines():
        line = COLOUR.sub("", raw).replace("\u00a0", " ").rstrip()
        is_quoted = line.startswith(">")
        if fence_is_quoted and not is_quoted:
            fence = ""
        if fence_is_quoted or not fence:
            line = _QUOTE.sub("", line)
        text, was_fenced = line.lstrip(), bool(fence)
        if fence:
            fence = "" if text.startswith(fence) or (fence == "-->" and fence in text) else fence
        elif text.startswith("<!--") and "-->" not in text:
            fence, fence_is_quoted = "-->", is_quoted
        elif opening := re.match(r"(`{3,})[^`]*$|(~{3,})", text):
            fence, fence_is_quoted = opening[1] or opening[2], is_quoted
        yield line.expandtabs(4), was_fenced or bool(fence)


def items(source: Source) -> Iterator[Item]:
    """Every box, and every outermost plain bullet with no box around it or below it."""
    seen: dict[tuple[bool, str], int] = {}
    for block in _blocks(source):
        for item in _folded(block):
            path = f"{item.parent.path if item.parent else item.section} > {item.title}".removeprefix(" > ")
            counted = (item.box is None, path.casefold())
            seen[counted] = nth = seen.get(counted, 0) + 1
            item.path = path if nth == 1 else f"{path} ({nth})"
            yield item


def spec_of(source: Source, item: Item) -> tuple[str, str]:
    """The title of a feature's task list, and the folder of its other documents if the file's place tells that."""
    title = next((heading.text for heading in item.heading.trail() if heading.level == 1), "")
    folder = re.search(r"(?<=/)(?:\.kiro/)?specs/[^/]+/(?=[^/]+$)", os.path.abspath(source.name))
    return title, folder[0] if folder else ""


def _folded(block: list[Item]) -> Iterator[Item]:
    """A plain bullet below another becomes a part of its text."""
    owners: dict[Item, Item] = {}
    for item in block:
        if item.box is None and item.parent and not item.parent.is_label:
            owners[item] = owner = owners.get(item.parent, item.parent)
            margin = " " * (item.indent - owner.indent - 2)
            owner.lines += [f"{margin}- {item.title}", *(f"{margin}  {line}".rstrip() for line in item.lines)]
        elif item.box is None:
            item.parent = None
    return (item for item in block if not item.is_label and item not in owners)


def _blocks(source: Source) -> Iterator[list[Item]]:
    """Each item at the margin with all that is below it."""
    # The boxes and the plain bullets that enclose the current line.
    boxes: list[Item] = []
    bullets: list[Item] = []
    block: list[Item] = []
    heading, previous = Heading(0, "", None), ""
    for number, (line, is_fenced) in enumerate(lines_of(source), 1):
        indent = len(line) - len(text := line.lstrip())
        box = None if is_fenced else _BOX.match(line)
        follows_text, previous = bool(previous), text
        # A wrapped line needs no indent. One that ends in a colon is more likely a label for what follows.
        open_items = boxes or bullets
        may_be_wrapped = follows_text and open_items and open_items[-1].indent >= indent and not (box or is_fenced)
        if may_be_wrapped and _PROSE.fullmatch(text):
            open_items[-1].lines.append(text)
            if not boxes:
                _close(bullets, indent)
            continue
        if text:
            _close(boxes, indent)
            _close(bullets, indent)
        if block and not (boxes or bullets):
            yield block
            block = []
        bullet = None if is_fenced or box or boxes else _BULLET.match(text)
        if (box and box[2]) or bullet:
            section = " > ".join(filter(None, [heading.text, *(label.title for label in bullets)]))
            item = Item(f"line {number}", indent, None, bullet[1] if bullet else "", heading, section)
            # "* * *" is a line across the page.
            item.is_label = bool(_RULE.fullmatch(text))
            if box:
                item.box, item.title = box[1], box[2]
                for label in bullets:
                    label.is_label = True
            peers = boxes if box else bullets
            item.parent = peers[-1] if peers else None
            peers.append(item)
            block.append(item)
        elif box:
            continue
        elif not (boxes or is_fenced) and (found := _HEADING.match(text)):
            above = next(other for other in reversed(heading.trail()) if other.level < len(found[1]))
            heading = Heading(len(found[1]), found[2], above)
        elif open_items := boxes or bullets:
            open_items[-1].lines.append(line[min(indent, open_items[-1].indent + 2) :])
        elif text and not (is_fenced or _RULE.fullmatch(text)) and len(heading.prose) + len(text) < _MOST_PROSE:
            heading.prose = f"{heading.prose}\n{text}".lstrip()
    yield block


def _close(open_items: list[Item], indent: int) -> None:
    while open_items and open_items[-1].indent >= indent:
        open_items.pop()
