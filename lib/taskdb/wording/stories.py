"""What a story needs, and what became of it, the same on every surface."""

from collections.abc import Mapping
from typing import Any

from taskdb.brief.words import STORY_MARKS

_ADVICE = {
    "empty": "It has no slice to work on. Add one, or complete or cancel the story.",
    "failed": "Its slices have ended, but not all went well. Retry those that didn't, or complete the story as it is.",
    "finished": "Its slices are done. Complete the story, or add a slice.",
}


def attention_mark(task: Mapping[str, Any]) -> str | None:
    return STORY_MARKS.get(task.get("attention") or "")


def attention_advice(task: Mapping[str, Any]) -> str | None:
    return _ADVICE.get(task.get("attention") or "")


def story_news(story: Mapping[str, Any]) -> str:
    """For whoever has just ended the story's last open slice."""
    if advice := attention_advice(story):
        return f"Story {story['id'][:8]} stays open. {advice}"
    news = f"Story {story['id'][:8]} is {story['status']}, as it has no open slice left. A new slice reopens it."
    if story["acceptance"] and story["status"] == "completed":
        return f"{news} Check it against its own acceptance list."
    return news


def rank(task: Mapping[str, Any]) -> int:
    """The priority that a task ranks by. An older store has only the task's own."""
    return int(task.get("effective_priority", task["priority"]))
