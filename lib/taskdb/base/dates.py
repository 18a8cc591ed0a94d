"""Dates as people type them and as other tools write them: the one parser of every option and import format.

dateutil reads the spellings. What is here refuses its guesses, and adds relative days, which it lacks. (dateparser
has those, but takes a quarter of a second to load.)
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1, "next week": 7}
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
# A bare "m" is left out: it could be minutes or months.
_AHEAD = r"(?:in |\+)?(\d+) ?(mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
_DAY_AND_TIME = r"([a-z ]+?|(?:in |\+)?\d+ ?[dw][a-z]*) (?:at )?(\d\d?)(?=:| ?[ap]m)(?::(\d\d))? ?([ap]m)?"
_YEAR_LAST = r"(?<![\w:./-])(\d\d?)([/. -]) ?(\d\d?)[/., -]+(\d{4}|\d\d?)(?![\d:])"


class Unclear(ValueError):
    """The text is not one date. The message says why, in words for the person who wrote it."""


class Ambiguous(Unclear):
    """It is a date, but which one depends on the writer's country."""


def parse_date(text: str, *, now: datetime | None = None, order: str | None = None) -> date:
    """A day, or a datetime if the text has a time. That has a zone only if the text names one or counts from `now`.

    Relative dates need `now`. `order` is "dmy" or "mdy" for 01/02/2027, or "" to take either.
    """
    if len(text.strip()) > 200:
        raise Unclear("it is too long for a date")
    try:
        return (now and relative_date(text, now)) or _absolute(" ".join(text.split()), order)
    except Unclear:
        raise
    except (ValueError, ArithmeticError):
        raise Unclear("it is not a date or a time that exists") from None


def relative_date(text: str, now: datetime) -> date | None:
    """None unless the text counts from today, as "friday 5pm" and "in 2 hours" do."""
    words = " ".join(text.lower().replace(",", " ").split())
    if words in _DAYS_AHEAD:
        return now.date() + timedelta(days=_DAYS_AHEAD[words])
    name = words.removeprefix("next ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            return now.date() + timedelta(days=(number - now.weekday() - 1) % 7 + 1)
    if ahead := re.fullmatch(_AHEAD, words):
        later = timedelta(**{_UNITS[ahead[2][0]]: int(ahead[1])})
        return (now.replace(microsecond=0) if ahead[2][0] in "mh" else now.date()) + later
    if (timed := re.fullmatch(_DAY_AND_TIME, words)) and (day := relative_date(timed[1], now)):
        return datetime.combine(day, _time_of_day(int(timed[2]), int(timed[3] or 0), timed[4]))
    return None


def _time_of_day(hour: int, minute: int, half: str | None) -> time:
    if hour > (12 if half == "am" else 23) or minute > 59:
        raise Unclear("no day has that time")
    return time(hour % 12 + 12 * (half == "pm") if half else hour, minute)


def _absolute(text: str, order: str | None) -> date:
    if text.isdecimal() and len(text) in (10, 13):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    with suppress(ValueError):
        return date.fromisoformat(text) if len(text) <= len("2027-01-31") else datetime.fromisoformat(text.upper())
    if text.isdecimal() and len(text) < len("202701311700"):
        raise Unclear("a date of digits alone is written as 20270131")

    # Loaded late: the usual spellings don't pay for it.
    from dateutil import parser

    # The parser would read GMT+2 as POSIX does, two hours west.
    text = re.sub(r"\s*\b(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?$", r" \1", text, flags=re.IGNORECASE)
    numeric = re.search(_YEAR_LAST, text)
    day_first = numeric is not None and order != "" and _is_day_first(numeric, order)
    # The parser fills in what is missing, so two different fillings show what the text really says.
    one, other = (
        parser.parse(text, default=filling, dayfirst=day_first, tzinfos=_zone)
        for filling in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))  # noqa: DTZ001 (so the text's zone counts)
    )
    if one.date() != other.date():
        raise Unclear("it lacks the day, the month or the year")
    return one if one.hour == other.hour else one.date()


def _is_day_first(numeric: re.Match[str], order: str | None) -> bool:
    first, separator, second, year = int(numeric[1]), numeric[2], int(numeric[3]), numeric[4]
    # Nobody who writes dots puts the month first.
    order = order or ("dmy" if separator == "." else None)
    if order:
        day, month = (first, second) if order == "dmy" else (second, first)
        if day <= 12 < month:
            raise Ambiguous(f"{numeric[0]!r} is not in the order {order}")
    elif first != second and max(first, second) <= 12:
        raise Ambiguous(f"can't tell the day from the month in {numeric[0]!r}")
    elif len(year) <= 2 and (first > 12 or separator == "-"):
        raise Ambiguous(f"can't tell the year in {numeric[0]!r}")
    return order == "dmy"


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise Unclear(f"{name} may be a different zone in each country, unlike an offset such as +01:00")
    return offset
