"""Kiro's tasks.md. The numbers give the nesting, whatever the indent."""

import json
import re
from collections.abc import Iterator

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_list, skipped
from taskdb.exchange.formats import outline
from taskdb.exchange.formats.steps import follow
from taskdb.exchange.source import Source

_TASK = re.compile(r"(\\?\*(?!\*))?\s*(?:\*\*)?(\d+(?:\.\d+[a-z]?)+|\d+(?=\.))\.?(?:\*\*)?(\\?\*)?\s+(.*)")
# "~" is a task in Kiro's queue, which hasn't started.
_BOXES = {"x": "completed", "-": "in_progress", "/": "in_progress", "~": "pending", " ": "pending", "": "pending"}
# What other numbered checklists, where [-] means cancelled, don't have.
SIGNS = re.compile(
    r'^#+ implementation plan|"waves"|\[.\]\\?\* ?\d'
    # "_Requirements: 1.1_", in any language.
    r"|_requirements:|[-*] _[^\W\d_][^\n:]{0,20}[:\uff1a] ?\d[\d., ]{0,200}_",
    re.IGNORECASE | re.MULTILINE,
)


def is_task(item: outline.Item) -> bool:
    return item.box is not None and bool(_TASK.match(item.title))


def read(source: Source) -> Iterator[Entry]:
    tasks: list[Entry] = []
    by_number: dict[str, Entry] = {}
    # The task that each box stands under, at any depth.
    owners: dict[outline.Item | None, Entry] = {}
    for item in outline.items(source):
        if item.box is not None and (found := _TASK.match(item.title)):
            owners[item] = entry = _entry(source, item, found)
            if parent := by_number.get(entry.ref.rpartition(".")[0]) or owners.get(item.parent):
                entry.parent = parent.ref
            by_number.setdefault(entry.ref, entry)
            tasks.append(entry)
        elif owner := owners.get(item.parent):
            owners[item] = owner
            owner.fields.setdefault("acceptance", []).append(" ".join([item.title, *item.text.split()]))
        elif item.box is not None:
            yield skipped(item.where, f"{item.title[:80]!r} has no number such as 2.1")
    if not tasks:
        raise Invalid(f"{source.name} has no Kiro tasks", 'Start each task\'s line as in "- [ ] 1. ".')
    before: list[Entry] = []
    for wave in _waves(source):
        members = [by_number[number] for number in wave if number in by_number]
        required = [entry for entry in members if not entry.fields.get("held")]
        follow([entry for entry in members if entry.fields.get("held")], before)
        before = follow(required, before)
    yield from tasks


def _entry(source: Source, item: outline.Item, found: re.Match[str]) -> Entry:
    number, words, box = found[2], found[4], (item.box or "").lower()
    title = f"{number}{'' if '.' in number else '.'} {words.removesuffix('**') if words.count('**') % 2 else words}"
    status = _BOXES.get(box, f"[{box}]")
    entry = Entry(item.where, number, fields={"content": title, "status": status, "description": item.text})
    feature, folder = outline.spec_of(source, item)
    # Plans share titles, such as those of their checkpoints, and many have no title of their own.
    entry.key = f"{folder if re.fullmatch(r'(?i)(implementation plan|tasks)?', feature) else feature} > {title}"
    entry.formerly = ("markdown", item.path, item.title)
    entry.metadata["id"] = number
    if feature or folder:
        entry.describe("Part of", f"{feature}\n{folder and f'Its requirements and design are in {folder}'}")
    if found[1] or found[3]:
        entry.fields["tags"] = ["optional"]
        # Unlike a paused slice, a held one doesn't keep its story open.
        if status == "pending":
            entry.fields["held"] = True
            entry.repairs.append("It is optional, so it is held until `retry` lets it go.")
    return entry


def _waves(source: Source) -> list[list[str]]:
    """Newer plans have a graph in JSON: the tasks of each wave run together, after those of the wave before."""
    code = "\n".join(line for line, is_fenced in outline.lines_of(source) if is_fenced)
    if not (start := re.search(r'"waves"\s*:\s*', code)):
        return []
    try:
        waves = json.JSONDecoder().raw_decode(code, start.end())[0]
        return [as_list(wave["tasks"] if isinstance(wave, dict) else wave) for wave in waves]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Invalid(
            f'{source.name}: the "waves" of its dependency graph can\'t be read',
            'Write them as [{"tasks": ["1.1", "2.1"]}, …], or remove the graph.',
        ) from None
