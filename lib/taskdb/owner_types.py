"""The shapes of questions, tokens, activity and model runs."""

from typing import Any, Literal, NotRequired, TypedDict

from taskdb.types import Paging


class Token(TypedDict):
    id: str
    profile: str
    label: str | None
    created_at: str
    expires_at: str | None
    token: NotRequired[str]


class Activity(TypedDict):
    hour: str
    agent: str
    completed: int
    failed: int


class RunError(TypedDict):
    code: str
    message: str


class Run(TypedDict):
    id: str
    task: str
    agent: str
    session: str | None
    model: str
    status: Literal["running", "completed", "failed"]
    input: Any
    output: Any
    usage: dict[str, int] | None
    error: RunError | None
    calls: int | None
    started_at: str
    finished_at: str | None
    duration_ms: int | None


class RunFilters(Paging, total=False):
    task: str | None
    session: str | None
    agent: str | None
    status: str | None
