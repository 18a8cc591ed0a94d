"""The shapes of what counts tasks: by repository, and by agent."""

from typing import TypedDict

from taskdb.types import Column, Reference


class Repository(TypedDict):
    """`filter` selects it when passed as `repo`. With `repo` None, it counts the tasks that have no repository."""

    repo: str | None
    repo_path: str | None
    filter: str | None
    tasks: int


class Lapse(TypedDict):
    """An attempt that timed out, most often because its agent crashed."""

    task: Reference
    at: str
    reason: str | None


class Workload(TypedDict):
    agent: str
    columns: list[Column]
    lapsed: list[Lapse]
    lapsed_total: int
