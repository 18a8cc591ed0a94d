"""What a change of status meant, where the status alone would mislead."""

from collections.abc import Mapping
from typing import Any

_DECISIONS = {"reopened": "sent back", "rejected": "rejected", "accepted": "accepted"}


def decision_words(event: Mapping[str, Any]) -> str | None:
    """The verdict that an event records, if any."""
    return _DECISIONS.get((event.get("detail") or {}).get("decision", ""))


def outcome_of(attempt: Mapping[str, Any]) -> str:
    """A store that is older than this client gives only the status."""
    return str(attempt.get("outcome", attempt["status"]))
