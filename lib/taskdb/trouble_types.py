"""The shape of a trouble with notifications."""

from typing import Literal, TypedDict


class NotifyTrouble(TypedDict):
    kind: Literal["sending", "stalled", "receiving", "refused"]
    since: str
    problem: str
    fix: str
    # How many notifications wait, or were given up on. An agent counts only its own.
    total: int
    total_capped: bool
