"""Markdown checklists and TODO files. In ours, a comment after each title holds what a second import must know."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from taskdb.base.terminal_text import lines, one_line
from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, skipped
from taskdb.exchange.formats import native, outline
from taskdb.exchange.source import Source

HEADING = "# Tasks"
_BOXES = {"": "pending", " ": "pending", "x": "completed", "/": "in_progress", "-": "cancelled"}
_BOXES |= dict.fromkeys("✓✔✅", "completed")
_OURS = re.compile(r"(?: — \*[^*]*\*)? <!-- task-db ((?:\w+=[\w.,:+-]+ )+)-->$")
_HIDDEN = ("id", "status", "priority", "kind", "source", "lifecycle", "project", "due", "tags", "depends_on")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|]")
_STRUCK = re.compile(r"[*_]*(?:~~.+?~~|<(?:s|del|strike)>)", re.IGNORECASE)
_TICKED = re.compile(r"[✓✔✅☑]|\W*DONE\b|.*(?:[✓✔✅☑]\ufe0f?|[(\[](?i:done)[)\]])$")
_TO_DO = re.compile(r"(?<![a-z])(?:to[ _-]?dos?|tasks|backlog)(?![a-z])", re.IGNORECASE)
# A plain bullet has no box, so its heading says what it is.
_SECTIONS = {
    "remarks": r"notes?|references?|links|resources|see also|legend|key|(?:table of )?contents|about|background",
    "completed": r"(?:recently )?(?:done|completed?|finished|shipped|fixed|released)(?: tasks| items)?",
    "in_progress": r"in progress|doing|wip",
    "cancelled": r"cancell?ed|dropped|rejected|abandoned|won ?t (?:do|fix)|not doing|out of scope|non goals",
    "on hold": r"on hold|blocked|waiting|someday(?: maybe)?|maybe|icebox|deferred|parked",
}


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


def is_to_do_list(source: Source) -> bool:
    """By its name or its first line. In any other document, a plain bullet may be anything."""
    first_line = source.head().partition("\n")[0]
    is_title = first_line.startswith("#") or len(first_line.split()) <= 2
    return bool(_TO_DO.search(os.path.basename(source.name)) or (is_title and _TO_DO.search(first_line)))


def read(source: Source) -> Iterator[Entry]:
    takes_bullets = is_to_do_list(source) or outline.first_box(source) is None
    front_matter = re.match(r"---\n(?=\w+:)(?:.*\n){1,50}?---\n", source.head())
    first_line = front_matter[0].count("\n") + 1 if front_matter else 0
    # The entries of the current item at the margin, and of those below it.
    family: dict[outline.Item, Entry] = {}
    struck: set[outline.Item] = set()
    is_empty = True
    for item in outline.items(source):
        if item.box is None and int(item.where.removeprefix("line ")) < first_line:
            continue
        is_empty = False
        if not item.parent:
            family.clear()
            struck.clear()
        entry = _bullet(item, takes_bullets) if item.box is None else _boxed(item, item.box)
        entry.parent = family[item.parent].ref if item.parent else ""
        if (_STRUCK.match(item.title) or item.parent in struck) and entry.is_task and not entry.is_ours:
            struck.add(item)
            if entry.fields["status"] != "completed":
                entry.fields["status"] = "cancelled"
        family[item] = entry
        yield entry
    if is_empty and not source.head().startswith(HEADING):
        raise Invalid(f"{source.name} has no checklist items", 'Start each task\'s line with "- [ ] ".')


def _bullet(item: outline.Item, takes_bullets: bool) -> Entry:
    headings = [" ".join(re.findall(r"[a-z]+", heading.text.lower())) for heading in reversed(item.heading.trail())]
    kind = next((kind for words in headings for kind, form in _SECTIONS.items() if re.fullmatch(form, words)), "")
    if kind == "remarks" or re.fullmatch(r"\[[^\]]*\]\(#[^)]*\)|\W*", item.title):
        return skipped(item.where, f"{item.title[:80]!r} has no box, and looks like a remark")
    if not (takes_bullets or not item.heading.text or any(map(_TO_DO.search, headings))):
        return skipped(item.where, f"{item.title[:80]!r} has no box, and is not in a list of tasks")
    return _entry(item, "completed" if _TICKED.match(item.title) else kind or "pending")


def _boxed(item: outline.Item, box: str) -> Entry:
    if not (ours := _OURS.search(item.title)):
        return _entry(item, _BOXES.get(box.lower(), f"[{box}]"))
    facts = dict(fact.split("=") for fact in ours[1].split())
    # The box wins, because a reader may have ticked or cleared it.
    if (box.lower() == "x") != (facts.get("status") == "completed"):
        facts["status"] = _BOXES.get(box.lower(), box)
    text = "\n".join(_unescaped(re.sub("^> ?", "", line.lstrip())) for line in item.lines).lstrip("\n")
    title = _unescaped(item.title[: ours.start()])
    entry = native.entry_of(item.where, {**facts, "content": title, "description": text})
    item.path = entry.ref = entry.ref or item.path
    return entry


def _entry(item: outline.Item, status: str) -> Entry:
    entry = Entry(item.where, item.path, fields={"content": item.title, "status": status, "description": item.text})
    if tags := re.findall(r"(?<!\S)#([^\W\d][\w/-]*)", item.title):
        entry.fields["tags"] = tags
    if due := re.search(r"(?:\bdue: ?|📅 ?)(\d[\d/.-]+\d)", item.title, re.IGNORECASE):
        entry.fields["due"] = due[1]
    if item.section:
        entry.keep("section", item.section)
    return entry
