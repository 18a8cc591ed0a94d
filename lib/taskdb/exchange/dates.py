"""Dates in an imported file: a spreadsheet's day numbers beside the usual spellings, and the file's time zone."""

import re
from datetime import UTC, date, datetime, timedelta

from taskdb.base.dates import Ambiguous, parse_date
from taskdb.errors import Invalid

_SERIAL = re.compile(r"\d{5}([.,]\d+)?")
# Most dates of a large file, which need no parsing. Days past the 28th do, since not every month has them.
_SURE_UTC = re.compile(r"20\d\d-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3])(:[0-5]\d){2}Z", re.ASCII)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a cell has no zone)


def read_date(text: str, where: str, order: str | None, in_utc: bool) -> str | None:
    """An ISO day, an ISO time with its offset, or None for what is no date. The order "" takes any.

    "tomorrow" is no date here: nobody knows when the file was written.
    """
    if _SURE_UTC.fullmatch(text):
        return f"{text[:-1]}+00:00"
    try:
        moment = _from_serial(text) if _SERIAL.fullmatch(text.strip()) else parse_date(text, order=order)
        if isinstance(moment, datetime) and moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC) if in_utc else moment.astimezone()
        return moment.isoformat() if 1000 < moment.year < 9998 else None
    except Ambiguous as cause:
        hint = "Add --date-order dmy or --date-order mdy, or write dates as 2027-01-31."
        raise Invalid(f"{where}: {cause}", "Write all dates in one order." if order else hint) from None
    except (ValueError, OverflowError):
        return None


def instant_of(value: object) -> int:
    """The seconds since 1970 of a time that a program wrote, or 0."""
    moment = read_date(value, "", "", in_utc=True) if isinstance(value, str) and value else None
    return int(datetime.fromisoformat(moment + "T00Z" * ("T" not in moment)).timestamp()) if moment else 0


def _from_serial(text: str) -> date:
    days = float(text.replace(",", "."))
    moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
    return moment.date() if days.is_integer() else moment
