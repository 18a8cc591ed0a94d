"""The shapes of retention's results."""

from typing import TypedDict


class RetentionAges(TypedDict):
    """None is for ever."""

    history: str | None
    transcripts: str | None
    diffs: str | None


class RetentionCounts(TypedDict, total=False):
    """Numbers of tasks."""

    history: int
    transcripts: int
    diffs: int


class RetentionKept(TypedDict):
    """Numbers of tasks that are old enough, by the reason for which they keep everything."""

    retryable: int
    unlanded: int
    needed: int


class Retention(TypedDict):
    ages: RetentionAges
    due: RetentionCounts
    kept: RetentionKept
    # The store is large, so the counts come from a sample.
    is_estimate: bool
    dry_run: bool


class Removed(TypedDict, total=False):
    """When retention last removed each kind from one task."""

    history: str
    transcripts: str
    diffs: str
