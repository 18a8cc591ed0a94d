"""The start of a period. Unlike a due date it looks back: "monday" and "22:00" are the latest ones."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from taskdb.errors import Invalid

_SPELLINGS = 'Write 8h, "2 days ago", 22:00, "yesterday 6pm", monday or 2027-01-31.'
_AGE = r"(\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|months?|years?)( ago)?"
_TIME_OF_DAY = r"\d\d?(:\d\d)? ?[ap]m|\d\d?:\d\d"


def since_arg(value: str | date | timedelta | None, zone: tzinfo | None = None) -> dict[str, str]:
    """The store's argument, if any. An age is left to the store, which counts it back on its own clock."""
    if value is None:
        return {}
    if isinstance(value, timedelta):
        return {"since": f"{value.total_seconds():f}s"}
    if isinstance(value, str) and (age := re.fullmatch(_AGE, value.strip().lower())):
        return {"since": age[1] + ("min" if age[2] == "m" else age[2])}
    try:
        return {"since": _local(value if isinstance(value, date) else _past_date(value, zone), zone).isoformat()}
    except (OverflowError, ValueError) as cause:
        raise Invalid(f"since {str(value)[:60]!r} doesn't say which day or time: {cause}", _SPELLINGS) from None


def _past_date(text: str, zone: tzinfo | None) -> date:
    from taskdb.base.dates import Unclear, parse_date, relative_date

    now, words = datetime.now().astimezone(zone), " ".join(text.lower().split()).removeprefix("last ")
    if re.fullmatch(_TIME_OF_DAY, words):
        today = parse_date(f"today {words}", now=now)
        return today if _local(today, zone) <= now else today - timedelta(days=1)
    if words == "now":
        return now
    if not (moment := relative_date(words, now)):
        return parse_date(text)
    if words.startswith(("mon", "tue", "wed", "thu", "fri", "sat", "sun")):
        # The parser gives the coming one. A week before that may still be later today.
        moment -= timedelta(weeks=1)
        return moment if _local(moment, zone) <= now else moment - timedelta(weeks=1)
    if _local(moment, zone) > now:
        raise Unclear("it is still to come")
    return moment


def _local(moment: date, zone: tzinfo | None) -> datetime:
    """A day begins at its local start."""
    start = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return start.replace(tzinfo=start.tzinfo or zone).astimezone(zone)
