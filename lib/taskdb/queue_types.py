"""The shapes of the queue's arguments and results."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, Required, TypedDict

from taskdb.types import AttemptStatus, BestFacts, Note, Page, Seconds, Spec, Status, Task, Terms, Workspace, Written

MessageKind = Literal["text_delta", "tool_call_start", "tool_call_end", "turn_end", "error", "info"]


class Policy(TypedDict):
    resumable: bool
    workspace: Workspace
    workspace_scope: Literal["attempt", "session"]
    session_scope: Literal["none", "correlation", "custom"]
    session_key: str | None
    continuable: bool
    judge: bool
    target_type: str | None


class TaskType(TypedDict):
    name: str
    version: int
    description: str | None
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    prompt: str
    policy: Policy
    built_in: bool
    created_by: str
    created_at: str
    changed: NotRequired[bool]


class ContextEntry(TypedDict):
    slug: str
    binding: str
    content: str


class Artifact(TypedDict):
    task_id: str
    attempt: int | None
    cid: str
    title: str
    kind: str
    content_type: str
    size: int
    created_by: str
    created_at: str


class Staged(TypedDict):
    cid: str
    size: int
    content_type: str
    expires_at: str


class Checkpoint(TypedDict):
    task_id: str
    attempt: int
    cid: str
    size: int
    created_at: str


class ClaimFilters(TypedDict, total=False):
    types: Sequence[str] | str | None
    except_types: Sequence[str] | None
    repo: str | None
    project: str | None
    tags: Sequence[str] | None
    team: str | None
    target: str | None
    correlation_id: str | None
    parent_id: str | None
    only_mine: bool
    trusted_only: bool
    worktrees: Literal["none", "free"] | None


class ClaimOptions(ClaimFilters, total=False):
    lease: Seconds | None
    start: bool
    # Whole ids of tasks to pass over.
    except_ids: Sequence[str] | None
    # Tasks with `max_attempts` stay "claimed" until a heartbeat starts them, so that a crash costs them no try.
    ahead: bool
    session: str | None
    no_notify: bool
    idempotency_key: str | None


class Checking(TypedDict, total=False):
    """Marks the claimed tasks as checked. Only calls that have the `token` complete them."""

    token: Required[str]
    branch: str | None
    command: str | None
    tries: int
    follow_ups: bool
    only: Sequence[Literal["urgent", "proposed"]]


class Lease(TypedDict):
    attempt_status: AttemptStatus | None
    lease_seconds: int | None
    lease_ends_at: str | None


class BatchClaim(TypedDict):
    """What a handler needs of a claimed task. `show` has the rest."""

    id: str
    attempt: int
    lease_seconds: int
    content: str
    description: str | None
    acceptance: list[str]
    priority: int
    effective_priority: int
    tags: list[str]
    project: str | None
    repo: str | None
    correlation_id: str | None
    untrusted: bool
    type: str | None
    type_version: int | None
    input: Any
    max_attempts: int | None
    terms: Terms | None


class Claim(Written, Lease, Spec):  # type: ignore[misc]  # A claim always has the keys that Written only may have.
    notes: list[Note]
    notes_total: int
    artifacts: list[Artifact]
    definition: TaskType | None


class Heartbeat(Task, Lease):
    progress: float | None
    cancelled: bool
    cancel_reason: str | None


class Held(TypedDict):
    """An attempt in a batch call. The id is whole."""

    id: str
    attempt: int


class Renewal(Held, Lease):
    held: bool
    suspended: bool
    reason: str | None


class Submission(Held, total=False):
    summary: str | None
    output: Any
    usage: Mapping[str, Any] | None


class Submitted(Written):
    output_cid: str | None


class Refusal(TypedDict):
    code: str
    message: str
    hint: str


class BatchOutcome(Held):
    changed: bool
    output_cid: NotRequired[str | None]
    error: NotRequired[Refusal]
    # With `unless_asked`: it went back to wait for an answer instead.
    waits: NotRequired[bool]
    # The task is checked, so its result was only proposed.
    proposed: NotRequired[bool]


class BatchResult(Page[BatchOutcome]):
    unblocked: list[str]


class NewMessage(TypedDict, total=False):
    kind: MessageKind
    text: str
    payload: Mapping[str, Any]


class Message(TypedDict):
    task_id: str
    seq: int
    attempt: int
    kind: MessageKind
    payload: dict[str, Any]
    created_at: str


class MessagePage(Page[Message]):
    status: Status


class Continuation(TypedDict, total=False):
    content: str | None
    priority: int | str | None
    assignee: str | None
    allowed_profiles: Sequence[str] | None
    tags: Sequence[str] | None
    max_attempts: int | None
    dispatch_timeout: Seconds | None
    running_timeout: Seconds | None
    claim_within: Seconds | None
    references: Sequence[Mapping[str, Any]] | None
    idempotency_key: str | None
    no_notify: bool


class Diff(TypedDict):
    id: str
    diff: str
    is_cut: bool


class StoryText(TypedDict):
    content: str
    description: str | None
    untrusted: bool


class Prerequisite(TypedDict):
    id: str
    content: str
    repo: str | None
    is_here: bool
    untrusted: bool
    summary: str | None
    landed: bool
    branches: list[str]


class LastFailure(TypedDict):
    attempt: int
    code: str
    reason: str | None


class Background(TypedDict):
    story: StoryText | None
    prerequisites: list[Prerequisite]
    facts: BestFacts
    last_failure: LastFailure | None
    # The `runtime` of the latest attempt in which an agent ran, if that was cut short.
    unfinished_run: dict[str, Any] | None


class Team(TypedDict, total=False):
    name: Required[str]
    members: Required[list[str]]
    created_at: Required[str]
    warnings: list[str]
    released: int
    removed: bool


class Share(TypedDict):
    repo: str
    repo_path: str | None
    # Whose new tasks it covers. The owner's covers every member's.
    shared_by: str
    shared_at: str
    team: str
    members: list[str]
    # Agents that are added later join it.
    everyone: bool


class UnmovedTask(TypedDict):
    id: str
    reason: str


class Shared(TypedDict):
    repo: str
    repo_path: str | None
    # The team that gets the caller's new tasks now.
    team: str | None
    shares: list[Share]
    moved: int
    left: list[UnmovedTask]
    warnings: list[str]
