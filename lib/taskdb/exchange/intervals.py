"""How often another tool's task comes back, in words that the store is sure to read."""

import re

from taskdb.exchange.entry import folded

_WORDS = {
    "hourly": "hour",
    "daily": "day",
    "nightly": "day",
    "weekly": "week",
    "sennight": "week",
    "biweekly": "2 weeks",
    "fortnight": "2 weeks",
    "fortnightly": "2 weeks",
    "monthly": "month",
    "bimonthly": "2 months",
    "quarterly": "quarter",
    "semiannual": "6 months",
    "annual": "year",
    "annually": "year",
    "yearly": "year",
    "biannual": "2 years",
    "biyearly": "2 years",
}
# Each with its spellings, the store's unit, how many of those it is, and how many of those make the store's limit.
_UNITS = (
    ("min|minute", "minutes", 1, 50_000_000),
    ("h|hr|hour", "hours", 1, 870_000),
    ("d|day", "days", 1, 36_000),
    ("w|wk|week", "weeks", 1, 5200),
    ("mo|mth|mnth|month", "months", 1, 1200),
    ("q|qtr|qrtr|quarter", "months", 3, 1200),
    ("y|yr|year", "years", 1, 100),
)
_ISO = re.compile(r"p(\d+)([dwmy])|pt(\d+)([hm])")


def read_every(text: str) -> str | None:
    """As in "every other week", "3d" or "P1M". None for what is no fixed interval, such as "every friday"."""
    words = re.sub(r"^other ", "2 ", re.sub(r"^(every!?|each) ", "", folded(text)))
    if iso := _ISO.fullmatch(words):
        words = iso[1] + iso[2].replace("m", "mo") if iso[1] else iso[3] + iso[4].replace("m", "min")
    if found := re.fullmatch(r"([0-9]{1,8})? ?([a-z]+?)s?", _WORDS.get(words, words)):
        for spellings, unit, size, limit in _UNITS:
            if found[2] in spellings.split("|") and 0 < (count := int(found[1] or 1) * size) <= limit:
                return f"{count} {unit}"
    return None
