"""The shapes of arguments and results. Results are plain dicts, as the database returns them."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Generic, Literal, NotRequired, TypedDict, TypeVar

# Programs import these from here.
from taskdb.brief_types import Brief as Brief
from taskdb.brief_types import BriefAnswer as BriefAnswer
from taskdb.brief_types import BriefAnswers as BriefAnswers
from taskdb.brief_types import BriefInHand as BriefInHand
from taskdb.brief_types import BriefItem as BriefItem
from taskdb.brief_types import BriefNote as BriefNote
from taskdb.brief_types import BriefSection as BriefSection
from taskdb.brief_types import BriefSetback as BriefSetback
from taskdb.fact_types import BestFacts as BestFacts
from taskdb.fact_types import Fact as Fact
from taskdb.fact_types import FactText as FactText
from taskdb.fact_types import Remembered as Remembered
from taskdb.plan_types import Graph as Graph
from taskdb.plan_types import GraphEdge as GraphEdge
from taskdb.plan_types import GraphNode as GraphNode
from taskdb.plan_types import Planned as Planned
from taskdb.retention_types import Removed as Removed
from taskdb.retention_types import Retention as Retention
from taskdb.retention_types import RetentionAges as RetentionAges
from taskdb.retention_types import RetentionCounts as RetentionCounts
from taskdb.retention_types import RetentionKept as RetentionKept
from taskdb.status_types import AttemptStatus as AttemptStatus
from taskdb.status_types import Attention as Attention
from taskdb.status_types import Status as Status

Workspace = Literal["none", "shared_mount", "dedicated_worktree"]
# A number of seconds, or a duration such as "5min".
Seconds = float | str | timedelta
Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    total: int
    total_capped: bool
    next: str | None


class Paging(TypedDict, total=False):
    limit: int | None
    after: str | None
    all: bool


class Labels(TypedDict, total=False):
    """What a task can both be given and be filtered by."""

    priority: int | str | None
    project: str | None
    repo: str | None
    target: str | None
    scope: str | None
    team: str | None
    source: str | None
    kind: str | None
    parent_id: str | None
    correlation_id: str | None
    assignee: str | None
    tags: Sequence[str] | None


class Selection(Labels, total=False):
    created_by: str | None
    type: str | None
    due_before: str | date | None


class Filters(Selection, Paging, total=False):
    pass


class BoardFilters(Selection, total=False):
    """`limit` is for each column. To read on in one, list its status."""

    limit: int | None
    all: bool


class Fields(Labels, total=False):
    """A key that is left out keeps the stored value, and None clears it."""

    description: str | None
    due: str | date | None
    not_before: Seconds | date | None
    every: Seconds | None
    acceptance: Sequence[str] | None
    allowed_profiles: Sequence[str] | None
    add_tags: Sequence[str]
    remove_tags: Sequence[str]
    depends_on: Sequence[str]
    status: str
    reason: str | None
    no_notify: bool


class NewFields(Fields, total=False):
    """These are fixed once the task is added."""

    type: str | None
    input: Any
    max_attempts: int | None
    dispatch_timeout: Seconds | None
    running_timeout: Seconds | None
    claim_within: Seconds | None
    claim_condition: Mapping[str, Any] | None
    references: Sequence[Mapping[str, Any]] | None
    idempotency_key: str | None
    # Any of the rest makes it an order.
    review: bool
    criteria: Sequence[str | Mapping[str, Any]] | None
    participants: Sequence[str] | None
    reviewer: str | None
    reassignable: bool
    require_output: bool
    deadline: Seconds | date | None
    price: int | str | None
    bond: int | str | None
    bids: bool
    public: bool
    delegated_from: str | None
    allow_redelegate: bool
    # Yours at the order that this one is delegated from.
    attempt: int | None


class Changes(Fields, total=False):
    content: str
    attempt: int | None


class SliceCounts(TypedDict):
    total: int
    open: int
    completed: int
    # Failed or expired.
    failed: int


class Criterion(TypedDict):
    id: int
    text: str
    check: dict[str, Any] | None


class Terms(TypedDict):
    """An order's terms as they stand now."""

    criteria: list[Criterion]
    criteria_sha256: str
    terms_sha256: str
    participants: list[str]
    reviewer: str | None
    reassignable: bool
    require_output: bool
    deadline: str | None
    price: int
    bond: int
    bids: bool
    public: bool
    allow_redelegate: bool
    delegated_from: str | None
    depth: int


class CheckResult(TypedDict):
    id: int
    ok: bool


class Review(TypedDict):
    attempt: int
    worker: str
    verdict: Literal["pass", "fail", "unchecked"]
    reported_failure: bool
    checks: list[CheckResult]
    # The ids of the criteria that are only prose.
    unchecked: list[int]
    opinion: dict[str, Any] | None
    opened_at: str
    decides_at: str | None
    decision: Literal["accepted", "rejected", "reopened"] | None
    decided_by: str | None
    decided_at: str | None
    reason: str | None
    bond: Literal["returned", "slashed"] | None


class NextTurn(TypedDict):
    id: str
    not_before: str | None
    due: str | None


class Turn(TypedDict):
    id: str
    status: Status
    # When it ended, or else when it is ready.
    at: str


class Reference(TypedDict):
    """A related task. Content and status are None if the caller can't see it."""

    id: str
    content: str | None
    status: Status | None
    untrusted: bool
    through_story: NotRequired[bool]


class Match(TypedDict):
    """Where a search matched: `text`, with the words around it."""

    field: Literal["id", "content", "description", "acceptance", "tags", "note"]
    before: str
    text: str
    after: str


class Task(TypedDict):
    id: str
    content: str
    description: str | None
    status: Status
    column: str
    priority: int
    # What it ranks by: its own priority or, for a slice that has none, its story's.
    effective_priority: int
    project: str | None
    repo: str | None
    repo_path: str | None
    target: str | None
    scope: str
    team: str | None
    source: str
    untrusted: bool
    kind: Literal["story", "slice"] | None
    parent_id: str | None
    slices: SliceCounts | None
    # Why an open story won't move on unless somebody acts.
    attention: Attention | None
    correlation_id: str | None
    assignee: str | None
    allowed_profiles: list[str]
    tags: list[str]
    due: str | None
    acceptance: list[str]
    not_before: str | None
    # The time that it still waits for: its own `not_before`, or its story's.
    deferred_until: str | None
    # It moves on to the next turn when this one ends.
    every: str | None
    # The id of the first turn, once there has been a second.
    series: str | None
    # On an earlier turn: the one that is open now.
    next_turn: NextTurn | None
    # A follow-up that waits for `retry`.
    held: bool
    blocked: bool
    # In a list, on a blocked task: the first three tasks that it waits for.
    blockers: NotRequired[list[Reference]]
    blockers_total: NotRequired[int]
    blockers_capped: NotRequired[bool]
    # With those: whether the owner has to answer a question or approve its change.
    awaits_answer: NotRequired[bool]
    # In a search.
    match: NotRequired[Match | None]
    stale: bool
    suspended: bool
    # Only proof completes it. On a completed task: it was proven, and not taken on somebody's word.
    checked: bool
    terms: Terms | None
    # The latest, where an order is shown, claimed, submitted or judged.
    review: NotRequired[Review | None]
    created_by: str
    holder: str | None
    holder_session: str | None
    type: str | None
    type_version: int | None
    input_cid: str | None
    attempt: int | None
    accepted_attempt: int | None
    max_attempts: int | None
    expires_at: str | None
    created_at: str
    updated_at: str
    started_at: str | None
    finished_at: str | None
    archived_at: str | None


class Ready(Page[Task]):
    # When nothing is ready: the first 20 stories that need attention.
    stories: NotRequired[list[Task]]
    stories_total: NotRequired[int]


class StoryNews(Reference):
    attention: Attention | None
    acceptance: list[str]


class Written(Task):
    """A task after a write."""

    changed: bool
    unblocked: list[str]
    warnings: list[str]
    existed: NotRequired[bool]
    # From `fail` with `unless_asked`: it went back to wait for an answer instead.
    waits: NotRequired[bool]
    # The task is checked, so its result was only proposed.
    proposed: NotRequired[bool]
    # It was the last open slice of this story.
    story: NotRequired[StoryNews]
    # From a cancel, up to 20 of each: what went with it, and what now waits for a cancelled task.
    also_cancelled: NotRequired[list[Reference]]
    also_cancelled_total: NotRequired[int]
    stuck: NotRequired[list[Reference]]
    stuck_total: NotRequired[int]
    # From `add` and `continue_task`: the keys of `Spec`.
    input: NotRequired[Any]
    references: NotRequired[list[dict[str, Any]]]
    claim_condition: NotRequired[dict[str, Any] | None]
    workspace: NotRequired[Workspace | None]
    dispatch_timeout: NotRequired[int | None]
    running_timeout: NotRequired[int | None]


class Switched(Written):
    paused: Task | None


class PendingTask(Task):
    depends_on: list[str]


class Link(Reference):
    type: Literal["relates", "discovered-from", "duplicates"]
    # It starts from the other task: that one duplicates this one, say.
    incoming: bool


class Judgment(Reference):
    passed: bool | None
    verdict: str | None


class Note(TypedDict):
    id: int
    task_id: str
    author: str
    text: str
    created_at: str


class Change(TypedDict):
    old: Any
    new: Any


class Event(TypedDict):
    id: int
    task_id: str
    kind: str
    actor: str
    session: str | None
    from_status: Status | None
    to_status: Status | None
    changes: dict[str, Change] | None
    reason: str | None
    attempt: int | None
    detail: dict[str, Any] | None
    # In a list of events: the `after` that continues from this one.
    cursor: NotRequired[str]
    created_at: str


class EventPage(Page[Event]):
    head: str
    # Only if retention has removed events that this page might have had. It has removed none after this time.
    removed_before: NotRequired[str]


class Spec(TypedDict):
    input: Any
    references: list[dict[str, Any]]
    claim_condition: dict[str, Any] | None
    workspace: Workspace | None
    dispatch_timeout: int | None
    running_timeout: int | None


class Attempt(TypedDict):
    task_id: str
    attempt: int
    accepted: bool
    # Toward `max_attempts`.
    counts: bool
    # The git branch that its agent had checked out. A worker's is in `runtime`.
    branch: str | None
    profile: str
    session: str | None
    status: AttemptStatus
    # Its status, but for handed-in work that doesn't stand: in_review, sent_back, rejected or reopened.
    outcome: str
    lease_seconds: int | None
    lease_ends_at: str | None
    running_ends_at: str | None
    claimed_at: str
    started_at: str | None
    ended_at: str | None
    waiting_since: str | None
    progress: float | None
    progress_message: str | None
    summary: str | None
    output: NotRequired[Any]
    output_cid: str | None
    usage: dict[str, Any] | None
    error_code: str | None
    reason: str | None
    retryable: bool | None
    runtime: dict[str, Any] | None


class Question(TypedDict):
    id: int
    task_id: str
    asked_by: str
    question: str
    options: list[str]
    asked_at: str
    answer: str | None
    answered_at: str | None
    # Set if a landing asked it.
    kind: Literal["approval", "no_change", "missing_code"] | None
    # Unanswered, on a task that has not ended.
    open: bool
    task: NotRequired[Reference]


class Evidence(TypedDict):
    attempt: int
    commit: str
    command: str
    exit_code: int
    output: str


class Landed(TypedDict):
    branch: str
    commit: str


class ChangeVerdict(TypedDict):
    """What a worker's --judge said. `change` is a hash of the change that it read."""

    change: str
    verdict: Literal["yes", "no"] | None
    words: str | None


class Landing(TypedDict):
    """How far a checked task has come."""

    branch: str | None
    tries: int
    runs: int
    summary: str | None
    output: Any
    tip_commit: str | None
    base_commit: str | None
    work_commit: str | None
    approved: bool
    judgment: ChangeVerdict | None
    has_diff: bool


class UsageTotals(TypedDict):
    """A figure that no attempt reported is None."""

    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cost_usd: float | None
    attempts: int
    # Those of them in which an agent ran, and reported no cost.
    unpriced: int


class TaskDetail(Task, Spec):
    # Pass it to `retry` or `cancel`, and they refuse a task that has changed since.
    revision: str
    removed: Removed
    usage: UsageTotals
    # The attempts that count toward its limit.
    tries_used: int
    evidence: list[Evidence]
    landed: Landed | None
    landing: Landing | None
    url: str
    # What an imported task held that has no field here.
    metadata: dict[str, Any]
    questions: list[Question]
    blocked_by: list[str]
    latest_attempt: Attempt | None
    parent: Reference | None
    children: list[Task]
    # Without `all`, these two and `links` have up to 200, and their counts stop at 1,000.
    depends_on: list[Reference]
    depends_on_total: int
    depends_on_capped: bool
    blocks: list[Reference]
    blocks_total: int
    blocks_capped: bool
    # Only where `depends_on` or `blocks` is not whole.
    warnings: NotRequired[list[str]]
    # Up to 20 of the open slices or parts that a cancel would take with it.
    would_cancel: list[Reference]
    would_cancel_total: int
    links: list[Link]
    links_total: int
    links_capped: bool
    # Of its series, newest first.
    turns: list[Turn]
    judgments: list[Judgment]
    judgments_total: int
    # What its judgments say together. None until they have.
    passed: bool | None
    notes: list[Note]
    notes_total: int
    events: list[Event]
    events_total: int
    questions_total: int


class Column(Page[Task]):
    name: str
    # With `recent`: tasks of the last day that `items` had no room for.
    newest: NotRequired[list[Task]]


class Board(TypedDict):
    columns: list[Column]


class RestoredEntry(TypedDict):
    id: str | None
    outcome: Literal["created", "updated", "unchanged", "kept", "untrusted", "gone", "foreign", "typed", "order"]


class Restored(TypedDict):
    created: int
    updated: int
    unchanged: int
    skipped: int
    items: list[RestoredEntry]
    warnings: list[str]


class SessionEnd(TypedDict):
    archived: int
    remaining: int
    remaining_by_status: dict[str, int]


class Pruned(TypedDict):
    pruned: int
    kept: int
    dry_run: bool


class Identity(TypedDict):
    profile: str
    orchestrator: bool


class LeftTask(Reference):
    """A task that a removed agent left."""

    tie: Literal["assigned", "allowed", "private", "reviews", "held"]
    reassigned: bool
    # Why it could not be reassigned.
    obstacle: str | None


class Agent(TypedDict):
    name: str
    role: str
    orchestrator: bool
    created_at: str
    dsn: NotRequired[str]
    released: NotRequired[int]
    tasks: NotRequired[list[LeftTask]]
    warnings: NotRequired[list[str]]
    # Of the token, from `agent_of_token`.
    label: NotRequired[str | None]


class Project(TypedDict):
    name: str
    client: bool
    warnings: NotRequired[list[str]]


class SchemaUpdate(TypedDict):
    previous_version: int
    version: int
    applied: list[str]


class Received(TypedDict):
    outcome: Literal["created", "existed", "completed", "skipped"]
    id: NotRequired[str]
    reason: NotRequired[str]


class Swept(TypedDict):
    paused: list[str]
    flagged: list[str]
    timed_out: list[str]
    expired: list[str]
    decided: list[str]
    unsigned_receipts: int
    blobs_removed: int
    has_retention: bool
    # What retention removed. Only the owner is told.
    removed: RetentionCounts


class Found(Page[Task]):
    # On the first page only.
    facts: list[Fact]


class Retried(Page[Written]):
    facts: list[Fact]
