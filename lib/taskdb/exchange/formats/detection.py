"""Telling formats apart by what a file holds. Each needs a sign of its own: nothing is taken for the nearest one."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import squeezed
from taskdb.exchange.formats import (
    checklist,
    claude,
    github,
    kiro,
    linear,
    native,
    outline,
    ralph,
    speckit,
    spreadsheet,
    taskmaster,
    todoist,
    todotxt,
    trello,
)
from taskdb.exchange.source import Source

_OUR_KEYS = set(map(squeezed, native.KEYS))
_BEADS_KEYS = {"status", "state", "priority", "issuetype", "dependencies", "labels", "description", "createdat"}
_TASKWARRIOR_KEYS = {"uuid", "entry", "urgency", "modified", "annotations"}
# How many list items, or lines, say what the whole file is.
_SAMPLE = 200


def of_folder(path: str) -> str:
    if claude.task_files(path):
        return "claude"
    lists = [folder for folder in Path(path).glob("*/") if claude.task_files(folder)]
    if lists and not any(Path(path, name).is_dir() for name in ("backlog", "tasks")):
        raise Invalid(f"{path} holds task lists of Claude Code", f"Name one of them, such as {min(lists)}.")
    return "backlog"


def of_file(source: Source, hint: str) -> str:
    head = source.head()
    if re.match(r"\{|\[\s*[{\]]", head):
        if name := _of_json(source, head):
            return name
        raise Invalid(f"{source.name} is JSON, but not in a format that can be recognised", hint)
    if re.match(r"---[ \t]*\n(?:(?!---).*\n)*?id *:", head, re.IGNORECASE):
        return "backlog"
    # A cell may hold a checklist, and a line of prose may pass for a header. The one that comes first decides.
    header = spreadsheet.find_header(source)
    box = outline.first_box(source)
    before_json = re.match(r"((?:.*\n){1,5}?)\s*[{\[]\s*[{\"]", head)
    if before_json and box is None and (header is None or header.line >= before_json[1].count("\n")):
        raise Invalid(f"{source.name}, line 1: there is other text before the JSON", "Remove all that is not JSON.")
    is_named_table = source.name.lower().endswith((".csv", ".tsv"))
    if header and (box is None or header.line < box) and (header.known > 1 or is_named_table):
        columns = spreadsheet.columns_of(source, header)
        return "todoist" if columns >= todoist.COLUMNS else "linear" if columns >= linear.COLUMNS else "csv"
    if box is not None:
        return _of_checklist(source, head)
    if is_named_table:
        return "csv"
    if todotxt.is_list(source):
        return "todotxt"
    if head.rstrip() == checklist.HEADING or (checklist.is_to_do_list(source) and any(outline.items(source))):
        return "markdown"
    if header and _is_table(source, header):
        return "csv"
    raise Invalid(f"{source.name} has no tasks in a format that can be recognised", hint)


def _is_table(source: Source, header: spreadsheet.Header) -> bool:
    """With one known column, the header might be a line of prose, such as "Summary"."""
    lines = [line for line in islice(source.lines(), header.line, header.line + _SAMPLE) if line.strip()]
    if header.delimiter in lines[0]:
        return 2 * sum(header.delimiter in line for line in lines[1:]) >= len(lines) - 1
    return source.head().startswith(lines[0].strip()) and not source.name.lower().endswith((".md", ".rst"))


def _of_checklist(source: Source, head: str) -> str:
    if "<!-- task-db " in head:
        return "markdown"
    # A box below a task may be anything, so only the outermost count.
    boxes = [item for item in islice(outline.items(source), _SAMPLE) if item.box is not None and not item.parent]
    if boxes and 2 * sum(map(speckit.is_task, boxes)) >= len(boxes):
        return "speckit"
    is_numbered = boxes and 2 * sum(map(kiro.is_task, boxes)) >= len(boxes)
    is_kiro = is_numbered and (kiro.SIGNS.search(head) or ".kiro" in Path(source.name).absolute().parts)
    return "kiro" if is_kiro else "markdown"


def _of_json(source: Source, head: str) -> str | None:
    # Task Master's file is one large object, which needn't be read twice.
    start = re.match(r'\{\s*("[^"]*"\s*:\s*\{\s*)?"tasks"\s*:\s*\[', head, re.IGNORECASE)
    if start and re.search(r'"(?:subtasks|testStrategy)"\s*:', head, re.IGNORECASE) and '"passes"' not in head:
        return "taskmaster"
    is_empty = True
    for _, record in source.records():
        if name := _of_record(record):
            return name
        is_empty = False
    # What `task export` and `gh` print where there is nothing.
    return "taskwarrior" if is_empty else None


def _of_record(record: dict[str, Any]) -> str | None:
    keys = set(map(squeezed, record))
    if "content" in keys and (len(keys) == 1 or len(keys & _OUR_KEYS) > 1):
        return "jsonl"
    signs = {"trello": trello.is_board, "ralph": ralph.is_plan, "claude": claude.is_task, "github": github.is_issue}
    if name := next((name for name, fits in signs.items() if fits(record)), None):
        return name
    if {"id", "title"} <= keys and (len(keys) == 2 or keys & _BEADS_KEYS):
        return "beads"
    if "description" in keys and "title" not in keys and keys & _TASKWARRIOR_KEYS:
        return "taskwarrior"
    groups = taskmaster.groups(record)
    tasks = [task for group in groups.values() for task in group[:_SAMPLE]]
    has_titles = any(isinstance(task, dict) and "title" in map(squeezed, task) for task in tasks)
    return "taskmaster" if groups and (has_titles or not tasks) else None
