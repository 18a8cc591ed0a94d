"""The times in a task's fields. The client resolves them, because the database doesn't know the caller's time zone."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from taskdb.base.dates import parse_date, relative_date
from taskdb.errors import Invalid

_NO_DATE = ("", "none", "never")
_DURATION = r"(?:in |\+)?(\d+(?:\.\d+)? ?[a-z]*)"
# Any other bare number is seconds. These are 20270131, and a Unix time in seconds or milliseconds.
_DATE_IN_DIGITS = r"20\d{6}|\d{10}|\d{13}"
_SPELLINGS = 'Write 2027-01-31, "31 Jan 2027 17:00", today, "friday 5pm", "next monday" or "in 3 days".'


def with_resolved_dates(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A task's fields, or filters, with their dates as the store takes them."""
    args, now = dict(fields), datetime.now().astimezone()
    resolvers = {"due": resolve_due, "due_before": _start_of, "deadline": resolve_deadline}
    for key, resolve in (*resolvers.items(), ("not_before", resolve_not_before)):
        if typed := fields.get(key):
            args[key] = resolved = resolve(typed, now)
            # A repeat of "in 2 hours" is another time but the same request, so the store compares the words.
            is_date = isinstance(resolved, str) and re.match(r"\d{4}-", resolved)
            if fields.get("idempotency_key") and is_date and isinstance(typed, str) and relative_date(typed, now):
                args.setdefault("as_typed", {})[key] = typed
    return args


def _start_of(value: str | date, now: datetime) -> str | None:
    """A day begins at the caller's midnight."""
    resolved = resolve_due(value, now)
    return resolved and datetime.fromisoformat(resolved).astimezone().isoformat()


def resolve_due(value: str | date, now: datetime | None = None) -> str | None:
    """An ISO day, an ISO time with its offset, or None for no due date."""
    if isinstance(value, str) and value.strip().lower() in _NO_DATE:
        return None
    try:
        due = value if isinstance(value, date) else parse_date(str(value), now=now or datetime.now().astimezone())
        return (due.astimezone() if isinstance(due, datetime) else due).isoformat()
    except (OverflowError, ValueError) as cause:
        raise Invalid(f"{str(value)[:60]!r} doesn't say which day or time: {cause}", _SPELLINGS) from None


def resolve_deadline(value: Any, now: datetime | None = None) -> object:
    """A day lasts until its local end."""
    return _moment_or_duration(value, now, time(23, 59, 59))


def resolve_not_before(value: Any, now: datetime | None = None) -> object:
    """A day begins at its local start."""
    return _moment_or_duration(value, now, time())


def _moment_or_duration(value: Any, now: datetime | None, time_of_day: time) -> object:
    """A duration is left to the store, which counts it on its own clock."""
    if not isinstance(value, str | date):
        return value
    words = value.strip().lower() if isinstance(value, str) else ""
    if (duration := re.fullmatch(_DURATION, words)) and not re.fullmatch(_DATE_IN_DIGITS, words):
        return duration[1]
    moment = resolve_due(value, now)
    if moment and len(moment) == len("2027-01-31"):
        return datetime.combine(date.fromisoformat(moment), time_of_day).astimezone().isoformat()
    return moment
