"""How much of each part the brief shows, and which part gives way first when it is too long."""

from collections.abc import Iterator, Mapping

Allowance = Mapping[str, int]

_FULL = {
    # How many entries of each list.
    "in_progress": 5,
    "answers": 3,
    "to_review": 3,
    "failed": 3,
    "overdue": 3,
    "paused": 4,
    "ready": 8,
    "stories": 3,
    "stories_aside": 3,
    "deferred": 3,
    "finished": 5,
    "other_notes": 2,
    # Of the task in hand.
    "notes": 6,
    "own_answers": 3,
    "builds_on": 3,
    # How many characters.
    "facts": 2000,
    "description": 4000,
    "acceptance": 4000,
    "latest_note": 2000,
    "earlier_note": 800,
    "setback": 2000,
    "answer": 1000,
    "story_aim": 1000,
}

# Each step lowers some allowances further. What the reader could do later goes before what it needs to go on now.
_CUTS: tuple[Allowance, ...] = (
    {"finished": 3, "ready": 5, "story_aim": 400, "deferred": 1, "stories_aside": 1},
    {"other_notes": 1, "earlier_note": 400, "stories": 1, "paused": 2},
    {"finished": 1, "ready": 3, "notes": 4, "setback": 1200, "deferred": 0, "stories_aside": 0},
    {"other_notes": 0, "overdue": 2, "failed": 2, "answers": 2, "to_review": 2, "in_progress": 3},
    {"description": 2500, "facts": 1200, "latest_note": 1200, "answer": 500, "builds_on": 2},
    {"finished": 0, "stories": 0, "ready": 2, "paused": 1, "overdue": 1, "failed": 1, "answers": 1, "to_review": 1},
    {"description": 1500, "acceptance": 2000, "notes": 3, "setback": 800, "own_answers": 2, "story_aim": 200},
    {"facts": 600, "builds_on": 1, "in_progress": 2, "notes": 2, "ready": 1, "latest_note": 800},
    {"description": 1000, "acceptance": 1200, "own_answers": 1, "setback": 500, "paused": 0, "overdue": 0},
    {"description": 500, "acceptance": 600, "notes": 1, "latest_note": 400, "answer": 200, "setback": 300},
    {"facts": 0, "builds_on": 0, "story_aim": 0, "in_progress": 1, "failed": 0, "answers": 0, "to_review": 0},
    {"description": 200, "acceptance": 200, "latest_note": 200, "setback": 120, "own_answers": 0, "ready": 0},
)


def ever_smaller() -> Iterator[Allowance]:
    allowance = dict(_FULL)
    yield allowance
    for cut in _CUTS:
        allowance = allowance | dict(cut)
        yield allowance
