"""The shapes of remembered facts."""

from typing import TypedDict


class FactText(TypedDict):
    id: str
    text: str
    author: str


class Fact(FactText):
    repo: str | None
    repo_path: str | None
    # Profiles, "#" and a team, or "*" for every agent.
    viewers: list[str]
    # The task whose run under a worker added it.
    task_id: str | None
    held: bool
    created_at: str


class Remembered(Fact):
    existed: bool
    warnings: list[str]


class BestFacts(TypedDict):
    """The facts that fit in a brief or a prompt, and how many there are."""

    items: list[FactText]
    total: int
