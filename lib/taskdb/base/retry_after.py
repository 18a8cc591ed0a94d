"""How long an HTTP answer asks us to wait."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """From Retry-After, as seconds or a date, or from the model providers' retry-after-ms. None if neither says."""
    if (milliseconds := as_number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    asked = headers.get("retry-after", "")
    if until := _as_time(asked):
        # By the server's own clock if it tells it, since ours may differ.
        now = _as_time(headers.get("date", "")) or datetime.now(UTC)
        return max((until - now).total_seconds(), 0)
    return as_number(asked)


def as_number(value: object) -> float | None:
    """Stricter than float(), which also takes "nan" and negative numbers."""
    return float(str(value)) if re.fullmatch(r"\s*[0-9]*\.?[0-9]+\s*", str(value)) else None


def _as_time(text: str) -> datetime | None:
    try:
        time = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
