"""The brief as text for an agent's context. It states facts, because hosts distrust injected commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskdb.brief.words import PRIORITY_NAMES, local_time, short_session

if TYPE_CHECKING:
    from collections.abc import Callable

    from taskdb.types import Brief

__all__ = ["MOST_CHARACTERS", "PRIORITY_NAMES", "brief_text", "local_time", "short_session"]

# With room for the line break that printing adds.
MOST_CHARACTERS = 7990


def brief_text(brief: Brief, *, fits: Callable[[str], bool] = lambda text: len(text) <= MOST_CHARACTERS) -> str:
    """The fullest text that `fits`. It says what it left out."""
    # Loaded late, because most commands want only the words above.
    from taskdb.brief.allowance import ever_smaller
    from taskdb.brief.sections import brief_lines

    for allowance in ever_smaller():
        if fits(text := "\n".join(brief_lines(brief, allowance))):
            break
    return text
