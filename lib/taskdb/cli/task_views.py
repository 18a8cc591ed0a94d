"""Tasks as rows: lists, the story tree, the board, and the line that follows a change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from taskdb.base.terminal_text import clip, one_line
from taskdb.brief import PRIORITY_NAMES, local_time, short_session
from taskdb.cli.consequences import consequences
from taskdb.cli.output import count, paint
from taskdb.cli.table import Cell, screen_width, table
from taskdb.wording.facts import every_words, next_turn_words, wait_mark
from taskdb.wording.matches import match_words
from taskdb.wording.repos import repo_label
from taskdb.wording.stories import attention_mark, rank
from taskdb.wording.terms_text import conditions, criteria_lines, review_line

if TYPE_CHECKING:
    from taskdb.types import Board, Page, Ready, SliceCounts, Switched, Task, Terms, Written

STATUS_STYLES = {
    "in_progress": "cyan",
    "paused": "yellow",
    "review": "magenta",
    "completed": "green",
    "failed": "red",
    "cancelled": "dim",
    "expired": "dim",
}
_HEADINGS = ("ID", "STATUS", "PRIORITY", "PROJECT", "WHO", "DUE", "TASK")


def progress(slices: SliceCounts) -> str:
    """Only a cancelled slice is no longer part of the work."""
    done, total = slices["completed"], slices["completed"] + slices["open"] + slices["failed"]
    filled = 5 * done // total if total else 0
    return f"[{'#' * filled}{'-' * (5 - filled)} {done}/{total}]"


def title(task: Task) -> str:
    """Marks come first, where a long title can't push them out of sight."""
    marks = (
        "[untrusted]" if task["untrusted"] else None,
        f"[{waits}]" if (waits := wait_mark(task)) else None,
        f"[{every_words(every)}]" if (every := task.get("every")) else None,
        f"[{needs}]" if (needs := attention_mark(task)) else None,
        "[suspended]" if task["suspended"] else None,
        _order_mark(task["terms"]) if task["terms"] else None,
        "[checked]" if task["status"] == "completed" and task.get("checked") else None,
        "[stale]" if task["stale"] else None,
        "[archived]" if task["archived_at"] else None,
        "[fleet]" if task["scope"] == "fleet" else None,
        f"[team {task['team']}]" if task["team"] else None,
        f"[{task['type']}]" if task["type"] else None,
        progress(task["slices"]) if task["slices"] else None,
    )
    return " ".join([*filter(None, marks), task["content"], *(f"#{tag}" for tag in task["tags"])])


def _order_mark(terms: Terms) -> str:
    criteria = [f"criteria: {len(terms['criteria'])}"] if terms["criteria"] else []
    return f"[{', '.join(['order', *conditions(terms), *criteria])}]"


def ready_page(page: Ready, nothing: str) -> Iterator[str]:
    """An agent reads an order's criteria before it takes one."""
    yield from task_page(page, nothing)
    if stories := page.get("stories"):
        yield from ("", paint(f"Stories that need attention ({page['stories_total']:,})", "bold"))
        yield from task_table(stories, headings=())
    for task in page["items"]:
        if task["terms"] and task["terms"]["criteria"]:
            yield from ("", paint(f"Criteria of {task['id'][:8]}", "bold"))
            yield from (clip(one_line(line), screen_width()) for line in criteria_lines(task["terms"]["criteria"]))


def task_table(tasks: Sequence[Task], headings: Sequence[str] = _HEADINGS) -> Iterator[str]:
    return table(headings, [_row(task, branch + _session_mark(task)) for task, branch in _as_tree(tasks)])


def task_page(page: Page[Task], nothing: str) -> Iterator[str]:
    yield from task_table(page["items"]) if page["items"] else [nothing]
    yield from page_footer(page, "task")


def matches(page: Page[Task]) -> Iterator[str]:
    """Best first, so not as a tree. A match that the row doesn't show is quoted under it."""
    if not page["items"]:
        yield "No tasks match."
        return
    lines = table(_HEADINGS, [_row(task, _session_mark(task)) for task in page["items"]])
    yield next(lines)
    for task, line in zip(page["items"], lines, strict=True):
        yield line
        if where := match_words(task):
            yield paint(" " * 10 + clip(one_line(where), screen_width() - 10), "dim")
    yield from page_footer(page, "task")


def page_footer(page: Page[Any], noun: str) -> Iterator[str]:
    shown = len(page["items"])
    if shown < page["total"]:
        total = f"{'over ' if page['total_capped'] else ''}{count(page['total'], noun)}"
        more = f" For the rest: --all, or --after {page['next']}" if page["next"] else ""
        yield paint(f"Showing {shown:,} of {total}.{more}", "dim")


def board(result: Board) -> Iterator[str]:
    columns = [column for column in result["columns"] if column["total"] or column["name"] in ("todo", "doing", "done")]
    tasks = [task for column in columns for task in column["items"]]
    full_rows = [_row(task, _session_mark(task)) for task in tasks]
    # One table for all, so that the columns line up down the page.
    rows = table((), [[cells[0], *cells[2:]] for cells in full_rows]) if tasks else iter(())
    for column in columns:
        total = f"{column['total']:,}{'+' if column['total_capped'] else ''}"
        yield paint(f"{column['name'].upper()} ({total})", "bold")
        yield from (next(rows) for _ in column["items"])
        if column["next"]:
            yield paint("…  --limit N or --all shows more", "dim")
        if column is not columns[-1]:
            yield ""


def added(task: Written) -> Iterator[str]:
    verb = "Exists" if task.get("existed") else "Added"
    yield f"{verb} {paint(task['id'][:8], 'bold')}  {clip(one_line(title(task)), screen_width() - 18)}"
    yield from _series_lines([task])


def changed(tasks: Sequence[Written]) -> Iterator[str]:
    yield from _status_lines(tasks)
    if proposed := [task["id"][:8] for task in tasks if task.get("proposed")]:
        yield paint(f"Only proposed, not completed: {', '.join(proposed)}", "yellow")
    yield from _series_lines(tasks)
    yield from consequences(tasks)


def one_changed(task: Written) -> Iterator[str]:
    yield from changed([task])
    if review := task.get("review"):
        yield one_line(review_line(review))


def switched(task: Switched) -> Iterator[str]:
    return _status_lines([task["paused"], task] if task["paused"] else [task])


def _series_lines(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        if turn := task.get("next_turn"):
            yield f"Next turn: {next_turn_words(turn)}"
        elif task.get("every") and task["status"] == "cancelled":
            yield f"The series of {task['id'][:8]} has ended: no further turn will be added."


def _status_lines(tasks: Sequence[Task]) -> Iterator[str]:
    return table((), [_row(task, "") for task in tasks])


def _session_mark(task: Task) -> str:
    return f"[session {short_session(task['holder_session'])}] " if task["holder_session"] else ""


def _priority(task: Task) -> str:
    """In brackets where it is the story's."""
    name = PRIORITY_NAMES[rank(task)]
    return name if rank(task) == task["priority"] else f"({name})"


def _row(task: Task, prefix: str) -> list[Cell]:
    return [
        (task["id"][:8], "dim"),
        (task["status"], STATUS_STYLES.get(task["status"])),
        (_priority(task), (None, None, "yellow", "red")[rank(task)]),
        clip(task["project"] or _repo_cell(task), 20),
        clip(task["assignee"] or (task["holder"] if task["holder"] != task["created_by"] else None) or "", 16),
        local_time(task["due"])[:10] if task["due"] else "",
        (prefix + title(task), "bold" if task["kind"] == "story" else None),
    ]


def _repo_cell(task: Task) -> str:
    """The end of the path, which tells namesakes apart, if it fits."""
    label = "/".join(repo_label(task).split("/")[-2:])
    return label if len(label) <= 20 else task["repo"] or ""


def _as_tree(tasks: Sequence[Task]) -> Iterator[tuple[Task, str]]:
    """Each slice under its story, where both are on the page."""
    slices: dict[str | None, list[Task]] = {task["id"]: [] for task in tasks}
    for task in tasks:
        slices.get(task["parent_id"], []).append(task)
    for task in tasks:
        if task["parent_id"] not in slices:
            yield task, ""
            children = slices[task["id"]]
            yield from ((child, "└ " if child is children[-1] else "├ ") for child in children)
