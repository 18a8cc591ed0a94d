"""Markdown checklists. In ours, a comment after each title holds what a second import must know.

Read line by line, not with markdown-it-py: to CommonMark, lists as people type them ("-[ ] a", "• [ ] a", a whole
list indented, a subtask indented too little) are prose, code or siblings, and their tasks would be lost.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from taskdb.base.terminal_text import lines, one_line
from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry
from taskdb.exchange.formats import native
from taskdb.exchange.source import Source

HEADING = "# Tasks"
_ITEM = re.compile(r"(\s*)(?:[-*+•]|\d+[.)])\s*\[([^\]]?)\](?![(\[])\s*(.*)")
_QUOTE = re.compile(r"^(?:> ?)+")
_PROSE = re.compile(r"(?!\d+[.)] )[\w(\"'].*(?<!:)")
_BOXES = {"": "pending", " ": "pending", "x": "completed", "✓": "completed", "/": "in_progress", "-": "cancelled"}
_OURS = re.compile(r"(?: — \*[^*]*\*)? <!-- task-db ((?:\w+=[\w.,:+-]+ )+)-->$")
_HIDDEN = ("id", "status", "priority", "kind", "source", "lifecycle", "project", "due", "tags", "depends_on")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|]")


def write(tasks: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield f"{HEADING}\n\n"
    story = None
    for task in tasks:
        story = task["id"] if task["kind"] == "story" else story
        indent = "  " if story and task["parent_id"] == story else ""
        facts = [
            task["status"].replace("_", " ") if task["status"] not in ("pending", "completed") else "",
            "untrusted" if task["untrusted"] else "",
            task["lifecycle"] if task["lifecycle"] != "plain" else "",
            f"due {task['due']}" if task["due"] else "",
            *(f"#{tag}" for tag in task["tags"]),
        ]
        shown = f" — *{', '.join(filter(None, facts))}*" if any(facts) else ""
        hidden = "".join(
            f"{key}={','.join(value) if isinstance(value, list) else value} " for key in _HIDDEN if (value := task[key])
        )
        box = "x" if task["status"] == "completed" else " "
        yield f"{indent}- [{box}] {_escaped(one_line(task['content']))}{shown} <!-- task-db {hidden}-->\n"
        notes = [f"Note by {note['author']}: {note['text']}" for note in task["notes"]]
        if text := "\n\n".join(filter(None, [task["description"], *notes])):
            yield "".join(f"{indent}  > {_escaped(line)}".rstrip() + "\n" for line in lines(text))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _unescaped(text: str) -> str:
    return re.sub(rf"\\({_MARKUP.pattern})", r"\1", text)


def first_item(source: Source) -> int | None:
    """Its line, from 0."""
    return next((number for number, line in enumerate(source.lines()) if _ITEM.match(_QUOTE.sub("", line))), None)


def _lines(source: Source) -> Iterator[tuple[str, bool]]:
    """Each without its quote marks, and whether it is in a code block or a comment."""
    fence, fence_is_quoted = "", False
    for raw in source.lines():
        line = _COLOUR.sub("", raw).replace("\u00a0", " ").rstrip()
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


def read(source: Source) -> Iterator[Entry]:
    # The items that enclose the current line, each with its indent.
    above: list[tuple[int, Entry]] = []
    # An item is complete only when the next one at the margin begins.
    waiting: list[Entry] = []
    # The plain bullets that enclose it, which count as headings.
    bullets: list[tuple[int, str]] = []
    heading, previous, seen = "", "", dict[str, int]()
    for number, (line, is_fenced) in enumerate(_lines(source), 1):
        indent = len(line) - len(text := line.lstrip())
        item = None if is_fenced else _ITEM.match(line)
        follows_text, previous = bool(previous), text
        # A wrapped line needs no indent. One that ends in a colon is more likely a label for what follows.
        if follows_text and above and above[-1][0] >= indent and not (item or is_fenced) and _PROSE.fullmatch(text):
            _describe(above[-1][1], text)
            continue
        while text and above and above[-1][0] >= indent:
            above.pop()
        while text and bullets and bullets[-1][0] >= indent:
            bullets.pop()
        if not above:
            yield from waiting
            waiting.clear()
        if item and item[3]:
            section = " > ".join(filter(None, [heading, *(words for _, words in bullets)]))
            entry = _entry(f"line {number}", item[2], item[3], section)
            entry.parent = above[-1][1].ref if above else ""
            if not entry.ref:
                # Not its line, which moves when the list is edited.
                path = f"{entry.parent or section} > {entry.fields['content']}".removeprefix(" > ")
                seen[path.casefold()] = nth = seen.get(path.casefold(), 0) + 1
                entry.ref = path if nth == 1 else f"{path} ({nth})"
            above.append((indent, entry))
            waiting.append(entry)
        elif above and not item:
            entry = above[-1][1]
            words = _unescaped(re.sub("^> ?", "", text)) if entry.is_ours else line[min(indent, above[-1][0] + 2) :]
            _describe(entry, words)
        elif not is_fenced and (found := re.match(r"#{1,6} +(.*)", text)):
            heading = found[1]
        elif not is_fenced and not item and (found := re.match(r"(?:[-*+•]|\d+[.)]) +(.*)", text)):
            bullets.append((indent, found[1]))
    yield from waiting
    if not source.head().startswith(HEADING) and first_item(source) is None:
        raise Invalid(f"{source.name} has no checklist items", 'Start each task\'s line with "- [ ] ".')


def _describe(entry: Entry, line: str) -> None:
    entry.fields["description"] = f"{entry.fields.get('description', '')}\n{line}".lstrip("\n")


def _entry(where: str, box: str, title: str, section: str) -> Entry:
    if ours := _OURS.search(title):
        facts = dict(fact.split("=") for fact in ours[1].split())
        # The box wins, because a reader may have ticked or cleared it.
        if (box.lower() == "x") != (facts.get("status") == "completed"):
            facts["status"] = _BOXES.get(box.lower(), box)
        return native.entry_of(where, {**facts, "content": _unescaped(title[: ours.start()])})
    entry = Entry(where, fields={"content": title, "status": _BOXES.get(box.lower(), f"[{box}]")})
    if tags := re.findall(r"(?<!\S)#([^\W\d][\w/-]*)", title):
        entry.fields["tags"] = tags
    if due := re.search(r"(?:\bdue: ?|📅 ?)(\d[\d/.-]+\d)", title, re.IGNORECASE):
        entry.fields["due"] = due[1]
    if section:
        entry.keep("section", section)
    return entry
