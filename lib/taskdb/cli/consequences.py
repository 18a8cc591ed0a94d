"""What a change did to other tasks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from taskdb.base.terminal_text import clip, one_line
from taskdb.cli.output import paint
from taskdb.cli.table import screen_width
from taskdb.wording.stories import story_news

_MOST = 20


def consequences(tasks: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    named = {task["id"] for task in tasks}
    yield from _listed(tasks, "also_cancelled", "Also cancelled")
    for story in {task["story"]["id"]: task["story"] for task in tasks if "story" in task}.values():
        yield story_news(story)
        if story["status"] == "completed":
            yield from (_indented("- " + item) for item in story["acceptance"])
    if unblocked := [other[:8] for task in tasks for other in task["unblocked"] if other not in named]:
        more = f" and {len(unblocked) - _MOST:,} more" if unblocked[_MOST:] else ""
        yield f"No longer blocked: {', '.join(unblocked[:_MOST])}{more}"
    if stuck := list(_listed(tasks, "stuck", "Stuck behind a cancelled task")):
        yield from stuck
        yield paint("Cancel those too, or drop the dependency: task-db dep remove ID ON", "dim")


def _listed(tasks: Sequence[Mapping[str, Any]], key: str, heading: str) -> Iterator[str]:
    if total := sum(task.get(f"{key}_total", 0) for task in tasks):
        shown = [other for task in tasks for other in task[key]][:_MOST]
        yield f"{heading} ({total:,}):"
        for other in shown:
            yield _indented(f"{other['id'][:8]}  {'[untrusted] ' * other['untrusted']}{other['content']}")
        if total > len(shown):
            yield f"  and {total - len(shown):,} more"


def _indented(text: str) -> str:
    return "  " + clip(one_line(text), screen_width() - 2)
