"""spec-kit's tasks.md. Tasks run in order, but [P] neighbours together, and user stories side by side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, skipped
from taskdb.exchange.formats import outline
from taskdb.exchange.formats.steps import follow
from taskdb.exchange.source import Source

_ID = r"T\d{3,}[a-z]?(?:\.\d+)?"
_TASK = re.compile(rf"(?:~~)?[*`\[]*({_ID})\b[*`\]:.]*\s*(.*)", re.IGNORECASE)
_PARALLEL = re.compile(r"(?<!\w)[*`]{0,2}\[P\][*`]{0,2}\s?", re.IGNORECASE)
_STORY_MARK = re.compile(r"\[(US\d+)\]\s?", re.IGNORECASE)
_STORY_HEADING = re.compile(r"\b(?:user story|US) ?(\d+)", re.IGNORECASE)
_DEPENDS = re.compile(
    rf"\b(?:depends(?: on)?|dependencies|blocked by|requires|after)[*: ]+((?:{_ID}(?:[-\u2013, &+]|\band\b|\bto\b)*)+)",
    re.IGNORECASE,
)
_BOXES = {"x": "completed", "✓": "completed", "/": "in_progress", "~": "in_progress", "-": "cancelled"}
_LONGEST_RANGE = 200


@dataclass(slots=True)
class _Task:
    item: outline.Item
    entry: Entry
    is_parallel: bool
    stories: list[str]


def is_task(item: outline.Item) -> bool:
    return item.box is not None and bool(_TASK.match(item.title))


def read(source: Source) -> Iterator[Entry]:
    tasks: dict[outline.Item, _Task] = {}
    # The task that each box stands under, at any depth.
    owners: dict[outline.Item | None, _Task] = {}
    for item in outline.items(source):
        owner = owners.get(item.parent)
        if item.box is not None and (found := _TASK.match(item.title)):
            owners[item] = tasks[item] = _task(source, item, found[1].upper(), found[2])
            tasks[item].entry.parent = owner.entry.ref if owner else ""
        elif owner:
            owners[item] = owner
            owner.entry.fields.setdefault("acceptance", []).append(" ".join([item.title, *item.text.split()]))
        elif item.box is not None:
            yield skipped(item.where, f"{item.title[:80]!r} has no id such as T001")
    if not tasks:
        raise Invalid(f"{source.name} has no spec-kit tasks", 'Start each task\'s line as in "- [ ] T001".')
    families: dict[str, list[_Task]] = {}
    for task in tasks.values():
        families.setdefault(task.entry.parent, []).append(task)
    for family in families.values():
        _order(family)
    refs = [task.entry.ref for task in tasks.values()]
    places = {ref: place for place, ref in enumerate(refs)}
    for task in tasks.values():
        text = "\n".join([task.item.title, task.item.text, _phase(task).text])
        task.entry.depends_on += [ref for ref in _named(text, refs, places) if ref != task.entry.ref]
        yield task.entry


def _task(source: Source, item: outline.Item, ref: str, words: str) -> _Task:
    if item.title.startswith("~~"):
        words = words.replace("~~", "", 1).lstrip()
    stories = [story.upper() for story in _STORY_MARK.findall(words)]
    title = f"{ref} {_STORY_MARK.sub('', _PARALLEL.sub('', words)).strip()}"
    status = _BOXES.get((item.box or "").lower(), "cancelled" if item.title.startswith("~~") else "pending")
    entry = Entry(item.where, ref, fields={"content": title, "status": status, "description": item.text})
    feature, folder = outline.spec_of(source, item)
    # Every feature has a T001, often in the same words.
    entry.key = f"{feature} > {title}"
    entry.formerly = ("markdown", item.path, item.title)
    entry.fields["tags"] = stories
    entry.metadata |= {"id": ref, "section": item.section}
    context = [f"{heading.text}\n{heading.prose}".strip() for heading in item.heading.trail() if heading.level]
    entry.describe("Part of", "\n\n".join([*context, folder and f"Its specification and plan are in {folder}"]))
    return _Task(item, entry, bool(_PARALLEL.search(words)), stories)


def _phase(task: _Task) -> outline.Heading:
    trail = task.item.heading.trail()
    named = (heading for heading in trail if re.match(r"\W*phase\b", heading.text, re.IGNORECASE))
    return next(named, next((heading for heading in trail if heading.level > 1), trail[-1]))


def _story(heading: outline.Heading, tasks: list[_Task]) -> str | None:
    if found := _STORY_HEADING.search(heading.text):
        return f"US{found[1]}"
    # Under a heading in other words or another language, the marks tell. Setup may be marked too, but comes first.
    marks = {tuple(task.stories) for task in tasks}
    is_shared = re.search(r"setup|foundation|polish", heading.text, re.IGNORECASE)
    return tasks[0].stories[0] if len(marks) == 1 and len(tasks[0].stories) == 1 and not is_shared else None


def _order(tasks: list[_Task]) -> None:
    # The last tasks of what all stories share, and of each story since then.
    shared: list[Entry] = []
    stories: dict[str, list[Entry]] = {}
    for heading, members in groupby(tasks, _phase):
        phase = list(members)
        if story := _story(heading, phase):
            last = stories.get(story, shared)
        else:
            ends = {id(entry): entry for end in stories.values() if end is not shared for entry in end}
            last, stories = list(ends.values()) or shared, {}
        # A heading within the phase ends a group too: the tests come before the code.
        for _, step in groupby(phase, lambda task: task.item.heading if task.is_parallel else task.item):
            last = follow([task.entry for task in step], last)
        if story:
            stories[story] = last
        else:
            shared = last


def _named(text: str, refs: list[str], places: dict[str, int]) -> Iterator[str]:
    """The ids in "depends on T002, T005-T008"."""
    for listed in _DEPENDS.findall(text):
        for first, last in re.findall(rf"({_ID})(?: ?(?:[-\u2013]|to) ?({_ID}))?", listed, re.IGNORECASE):
            start, end = places.get(first.upper(), -1), places.get(last.upper(), -1)
            is_range = 0 <= start < end <= start + _LONGEST_RANGE
            yield from refs[start : end + 1] if is_range else filter(None, (first.upper(), last.upper()))
