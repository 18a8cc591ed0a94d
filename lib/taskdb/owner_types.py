"""The shapes of tokens, activity, model runs, workers, the digest and redactions."""

from typing import Any, Literal, NotRequired, TypedDict

from taskdb.trouble_types import NotifyTrouble
from taskdb.types import Column, Fact, Landed, Paging, Reference, Status, UsageTotals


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


class WorkerSlot(TypedDict):
    task_id: str
    attempt: int | None
    stage: str | None
    usage: dict[str, Any] | None


class WorkerRun(TypedDict):
    """One run of `task-db worker`, as it last reported itself at `seen_at`."""

    id: str
    profile: str
    host: str | None
    pid: int | None
    repo: str | None
    repo_path: str | None
    branch: str | None
    agents: list[str]
    state: Literal["running", "parked", "stopped", "vanished"]
    reason: str | None
    # Another run has since been started on the same host, repository and branch.
    replaced: bool
    slots: list[WorkerSlot]
    usage: dict[str, Any] | None
    started_at: str
    seen_at: str


class WorkerAlert(TypedDict):
    worker_id: str
    profile: str
    host: str | None
    text: str
    at: str


class DigestItem(TypedDict):
    id: str
    content: str
    status: Status
    untrusted: bool
    repo: str | None
    repo_path: str | None
    at: str
    # Its summary, question, progress or reason for failing.
    words: str | None
    # Of all the task's attempts, in the period or not.
    usage: UsageTotals


class CompletedItem(DigestItem):
    checked: bool
    # How many different checks have passed.
    checks: int
    landed: Landed | None
    # An order, which a verdict completed.
    accepted: bool
    branch: str | None
    commit: str | None
    by: str | None


class StuckItem(DigestItem):
    revision: str
    branch: str | None
    command: str | None
    # The first few of the open tasks that can't start without it.
    behind: list[str]
    behind_total: int
    behind_capped: bool


class FailedItem(StuckItem):
    code: str | None
    archived: bool


class WaitingItem(StuckItem):
    needs: Literal["answer", "approval", "landing", "verdict", "release"]
    # The id of its open question.
    question: int | None
    options: list[str]
    approved: bool


class RunningItem(DigestItem):
    by: str
    stage: str | None
    stale: bool


class HeldFact(Fact):
    # The one that lets it go.
    command: str
    forget_command: str


class DigestTotals(TypedDict):
    """How long each list would be without a limit."""

    waiting: int
    failed: int
    held_facts: int
    completed: int
    checked: int
    running: int
    workers: int
    alerts: int
    # Those that don't wait for the owner.
    pending: int
    pending_capped: bool


class Digest(TypedDict):
    profile: str
    since: str
    until: str
    waiting: list[WaitingItem]
    failed: list[FailedItem]
    held_facts: list[HeldFact]
    completed: list[CompletedItem]
    running: list[RunningItem]
    workers: list[WorkerRun]
    alerts: list[WorkerAlert]
    notify_troubles: list[NotifyTrouble]
    usage: UsageTotals
    totals: DigestTotals


class RedactedPlace(TypedDict):
    place: str
    rows: int
    tasks: list[str]


class KeptPlace(RedactedPlace):
    reason: str


class UnreachedPlace(TypedDict):
    place: str
    reason: str
    tasks: list[str]


class Redaction(TypedDict):
    dry_run: bool
    rows: int
    replaced: list[RedactedPlace]
    kept: list[KeptPlace]
    out_of_reach: list[UnreachedPlace]
