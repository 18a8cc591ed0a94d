"""Due dates as people type them. They depend on the caller's time zone, which the database doesn't know."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from taskdb.errors import Invalid

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1, "next week": 7}
_HOURS = {"h": 1, "d": 24, "w": 24 * 7}
_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def resolve_due(value: str | date, now: datetime | None = None) -> str | None:
    """An ISO day, an ISO time with its offset, or None for no due date."""
    try:
        due = _parse(value, now or datetime.now().astimezone()) if isinstance(value, str) else value
        if isinstance(due, datetime):
            due = due.astimezone()
    except (OverflowError, ValueError):
        raise Invalid(
            f"can't tell which day {str(value)[:60]!r} is",
            'Write 2027-01-31, "2027-01-31 17:00", today, tomorrow, friday or "in 3 days".',
        ) from None
    return due.isoformat() if due else None


def resolve_deadline(value: object) -> object:
    """A day lasts until its local end. A duration is left to the store, so a repeated request stays the same."""
    if isinstance(value, str) and (
        duration := re.fullmatch(r"\s*(?:in |\+)?(\d+(?:\.\d+)? ?[a-z]*)\s*", value.lower())
    ):
        return duration[1]
    if not isinstance(value, str | date) or (moment := resolve_due(value)) is None:
        return None if isinstance(value, str) else value
    if len(moment) == len("2027-01-31"):
        return datetime.combine(date.fromisoformat(moment), time(23, 59, 59)).astimezone().isoformat()
    return moment


def _parse(text: str, now: datetime) -> date | None:
    words = " ".join(text.lower().replace(",", " ").split())
    if words in ("", "none", "never"):
        return None
    if words in _DAYS_AHEAD:
        return now.date() + timedelta(days=_DAYS_AHEAD[words])
    for number, weekday in enumerate(_WEEKDAYS):
        if len(words) >= 3 and weekday.startswith(words):
            return now.date() + timedelta(days=(number - now.weekday() - 1) % 7 + 1)
    if ahead := re.fullmatch(r"(?:in |\+)?(\d+) ?(h|hours?|d|days?|w|weeks?)", words):
        later = timedelta(hours=int(ahead[1]) * _HOURS[ahead[2][0]])
        return now.replace(microsecond=0) + later if ahead[2][0] == "h" else now.date() + later
    if timed := re.fullmatch(r"(.+?) (?:at )?(\d\d?)(?::(\d\d))? ?([ap]m)|([a-z]+) (?:at )?(\d\d?):(\d\d)", words):
        day, hour, minute = timed[1] or timed[5], int(timed[2] or timed[6]), int(timed[3] or timed[7] or 0)
        hour = hour % 12 + 12 * (timed[4] == "pm") if timed[4] else hour
        return datetime.combine(_parse(day, now) or now, time(hour, minute))
    # No format starts with a bare day or month: 01/02/2027 is a different day in different countries.
    for spelling in _FORMATS:
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date()  # noqa: DTZ007 (a day has no zone)
    with suppress(ValueError):
        return date.fromisoformat(words)
    return datetime.fromisoformat(words.upper())
