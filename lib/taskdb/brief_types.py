"""The shape of the brief."""

from typing import Literal, NotRequired, TypedDict

from taskdb.fact_types import BestFacts
from taskdb.status_types import Attention, Status
from taskdb.trouble_types import NotifyTrouble


class BriefItem(TypedDict):
    """An untrusted task has only its id and the flag."""

    id: str
    untrusted: bool
    content: NotRequired[str]
    priority: NotRequired[int]
    blocked: NotRequired[bool]
    stale: NotRequired[bool]
    due: NotRequired[str | None]
    deferred_until: NotRequired[str | None]
    recurring: NotRequired[bool]
    typed: NotRequired[bool]
    order: NotRequired[bool]
    suspended: NotRequired[bool]
    attempt: NotRequired[int]
    # Of a claim: its session, and whether that is the reader's. None if the store can't tell.
    session: NotRequired[str | None]
    yours: NotRequired[bool | None]
    story: NotRequired[str | None]
    notes: NotRequired[list[str]]
    # Of a task that has ended: its summary, the reason why it failed or its last note; and where its code is.
    words: NotRequired[str | None]
    branch: NotRequired[str | None]
    # Of a story.
    attention: NotRequired[Attention]
    paused: NotRequired[bool]


class BriefSection(TypedDict):
    items: list[BriefItem]
    total: int
    total_capped: bool


class BriefAnswer(TypedDict):
    id: str
    question: str | None
    answer: str


class BriefAnswers(TypedDict):
    items: list[BriefAnswer]
    total: int
    total_capped: bool


class BriefSetback(TypedDict):
    attempt: int
    status: Literal["failed", "timed_out", "released"]
    code: str | None
    at: str
    reason: str | None


class BriefNote(TypedDict):
    author: str
    text: str
    age_seconds: int


class BriefInHand(BriefItem):
    """The task that the caller holds, or else worked on last. A long text has lost its middle."""

    status: Status
    description: str | None
    type: str | None
    # A typed task's input, as JSON text.
    input: str | None
    acceptance: list[str]
    # Of an order: its criteria, and what its reviewer said.
    criteria: list[str]
    sent_back: str | None
    checked: bool
    # Since its claim was last renewed, if that is known.
    silent_seconds: int | None
    progress: str | None
    last_setback: BriefSetback | None
    blocked_by: list[str]
    story_aim: str | None
    builds_on: list[BriefItem]
    answers: list[BriefAnswer]
    latest_notes: list[BriefNote]
    notes_total: int


class Brief(TypedDict):
    profile: str
    repo: str | None
    in_hand: BriefInHand | None
    facts: BestFacts
    finished: BriefSection
    failed: BriefSection
    overdue: BriefSection
    # Those that are empty, or whose slices have ended without ending them.
    stories: BriefSection
    # Those that are paused or deferred.
    stories_aside: BriefSection
    in_progress: BriefSection
    in_progress_elsewhere: int
    # The open tasks of other repositories with the same short name, up to 1,000.
    namesake_tasks: int
    answers: BriefAnswers
    to_review: BriefSection
    paused: BriefSection
    ready: BriefSection
    deferred: BriefSection
    # It counts the deferred tasks too.
    blocked: BriefSection
    notify_troubles: list[NotifyTrouble]
