"""Dates as other tools and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from taskdb.errors import Invalid

_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_SERIAL = re.compile(r"\d{5}([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a cell has no zone)


def read_date(text: str, where: str, order: str | None, in_utc: bool) -> str | None:
    """An ISO day, an ISO time with its offset, or None for what is no date. The order "" takes any."""
    with suppress(ValueError, OverflowError):
        moment = _parse(text.strip(), where, order)
        if isinstance(moment, datetime) and moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC) if in_utc else moment.astimezone()
        if 1000 < moment.year < 9998:
            return moment.isoformat()
    return None


def instant_of(value: object) -> int:
    """The seconds since 1970 of a time that a program wrote, or 0."""
    moment = read_date(value, "", "", in_utc=True) if isinstance(value, str) and value else None
    return int(datetime.fromisoformat(moment + "T00Z" * ("T" not in moment)).timestamp()) if moment else 0


def _parse(text: str, where: str, order: str | None) -> date:
    if text.isdigit() and len(text) in (10, 13):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    if _SERIAL.fullmatch(text):
        days = float(text.replace(",", "."))
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
        return moment.date() if days.is_integer() else moment
    with suppress(ValueError):
        return date.fromisoformat(text) if len(text) <= len("2027-01-31") else datetime.fromisoformat(text)

    # The parser would read GMT+2 as POSIX does, two hours west.
    text = re.sub(r"\s*\b(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?$", r" \1", text, flags=re.IGNORECASE)
    numeric = _NUMERIC.search(text)
    day_first = numeric is not None and order != "" and _is_day_first(numeric, where, order)
    # The parser fills in what is missing, so two different fillings show what the text really says.
    one, other = (
        parser.parse(text, default=filling, dayfirst=day_first, tzinfos=_zone)
        for filling in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))  # noqa: DTZ001 (so the text's zone counts)
    )
    if one.date() != other.date():
        raise ValueError(text)
    return one if one.hour == other.hour else one.date()


def _is_day_first(numeric: re.Match[str], where: str, order: str | None) -> bool:
    first, separator, second, year = int(numeric[1]), numeric[2], int(numeric[3]), numeric[4]
    hint = "Add --date-order dmy or --date-order mdy, or write dates as 2027-01-31."
    # Nobody who writes dots puts the month first.
    order = order or ("dmy" if separator == "." else None)
    if order:
        day, month = (first, second) if order == "dmy" else (second, first)
        if day <= 12 < month:
            raise Invalid(f"{where}: {numeric[0]!r} is not in the order {order}", "Write all dates in one order.")
    elif first != second and max(first, second) <= 12:
        raise Invalid(f"{where}: can't tell the day from the month in {numeric[0]!r}", hint)
    elif len(year) == 2 and (first > 12 or separator == "-"):
        raise Invalid(f"{where}: can't tell the year in {numeric[0]!r}", hint)
    return order == "dmy"


def _zone(name: str | None, offset: int | None) -> int | None:
    """An abbreviation such as CST means different zones in different countries."""
    if name and offset is None:
        raise ValueError(name)
    return offset
