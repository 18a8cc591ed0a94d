"""Options that take a length of time or a moment, for what the client itself must time."""

import math
import re
from datetime import datetime, timedelta

import click

from taskdb.errors import Invalid

_SECONDS_IN = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS_IN |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_LONGEST = 366 * 86400
_PART = r"(\d{1,9}(?:\.\d+)?) ?([a-z]*) ?"


def seconds(_context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if (total := _length_of(text)) is None:
        raise Invalid(f"{option.opts[0]}: {text[:40]!r} is not a length of time", "Write 90s, 15min, 2h or 1h30m.")
    return total


def coming_moment(_context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """A time of day is its next occurrence, so that 07:00 means the coming morning."""
    if text is None:
        return None
    from taskdb.client.due import resolve_due

    now, words = datetime.now().astimezone(), text.strip().lower()
    if not words.isdecimal() and (length := _length_of(words.removeprefix("in "))):
        return now + timedelta(seconds=length)
    if with_seconds := re.fullmatch(r"(\d\d?:\d\d):([0-5]\d)", words):
        words, past_the_minute = with_seconds[1], timedelta(seconds=int(with_seconds[2]))
    else:
        past_the_minute = timedelta()
    is_time_of_day = re.fullmatch(r"\d\d?(:\d\d)? ?[ap]m|\d\d?:\d\d", words)
    for spelling in (f"today {words}", f"tomorrow {words}") if is_time_of_day else (text,):
        moment = datetime.fromisoformat(resolve_due(spelling) or now.isoformat()).astimezone() + past_the_minute
        if moment > now:
            return moment
    raise Invalid(
        f"{option.opts[0]} {text[:40]} is in the past", 'Give a later time, such as 07:00, 8h or "friday 9am".'
    )


def _length_of(text: str) -> float | None:
    words = text.strip().lower()
    if len(words) > 40 or not re.fullmatch(rf"{_PART}|(?:\d+(?:\.\d+)? ?[a-z]+ ?)+", words):
        return None
    parts = [
        (float(number), unit if len(unit) < 3 else unit.removesuffix("s")) for number, unit in re.findall(_PART, words)
    ]
    total = sum(number * _SECONDS_IN.get(unit, math.inf) for number, unit in parts)
    return total if total <= _LONGEST else None
