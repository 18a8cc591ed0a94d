"""Times as the reader means them: in the browser's zone, which steering.js keeps in a cookie."""

from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from starlette.requests import Request
from tzlocal import get_localzone_name

from taskdb.base.dates import parse_date
from taskdb.errors import Invalid

_SPELLINGS = 'Write 2027-01-31, "31 Jan 2027 17:00", tomorrow, "friday 5pm" or "in 3 hours".'


def zone_of(request: Request) -> ZoneInfo:
    """The server's own, for a browser that has named none that it knows."""
    try:
        return ZoneInfo(request.cookies["taskdb_zone"])
    except (KeyError, ValueError, OSError):
        return ZoneInfo(get_localzone_name() or "UTC")


def read_day_or_moment(text: str, zone: ZoneInfo) -> date:
    try:
        # With a fixed offset, "in 3 hours" is three hours also when the clocks change meanwhile.
        when = parse_date(text, now=datetime.fromisoformat(datetime.now(zone).isoformat()))
    except ValueError as cause:
        raise Invalid(f"{text[:60]!r} doesn't say which day or time: {cause}", _SPELLINGS) from None
    return when.replace(tzinfo=zone) if isinstance(when, datetime) and not when.tzinfo else when


def read_moment(text: str, zone: ZoneInfo) -> datetime:
    """A day begins at its start."""
    when = read_day_or_moment(text, zone)
    return when if isinstance(when, datetime) else datetime.combine(when, time(), zone)


def time_in(moment: str, zone: ZoneInfo | None) -> str:
    """A stored day or moment, spelled so that it reads back the same."""
    if len(moment) == len("2027-01-31"):
        return moment
    try:
        return datetime.fromisoformat(moment).astimezone(zone).replace(tzinfo=None).isoformat(" ", "minutes")
    except (OverflowError, ValueError):
        return moment


def with_times_in(task: Mapping[str, Any], zone: ZoneInfo | None) -> dict[str, Any]:
    """For wording that is shared with the CLI, which leaves a time without an offset as it is."""
    return {
        **task,
        **{key: time_in(task[key], zone) for key in ("due", "not_before", "deferred_until") if task.get(key)},
    }
