"""The repositories and the throughput. They cost more as a store grows, so a large store's are kept for a while."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any, TypeVar, cast

from fastapi import Request

from taskdb.owner_types import Activity, Repository
from taskdb.web.console.times import zone_of
from taskdb.web.site import client_of

Figure = TypeVar("Figure")

_DAYS = 14
_LARGE_STORE = 2000
_KEPT_SECONDS = 30


@dataclass(frozen=True)
class Day:
    day: date
    completed: int
    failed: int


@dataclass(frozen=True)
class Throughput:
    days: list[Day]
    by_agent: list[tuple[str, int]]


class Figures:
    def __init__(self) -> None:
        # By profile and figure: until when it is good, and its value.
        self._kept: dict[tuple[str, str], tuple[float, Any]] = {}

    def repositories(self, request: Request) -> list[Repository]:
        return self._figure(request, "repositories", lambda: client_of(request).repos()["items"], _is_large)

    def throughput(self, request: Request, filters: dict[str, Any]) -> Throughput:
        hours = self._figure(
            request,
            f"activity of {filters}",
            lambda: client_of(request).activity(_DAYS, **filters)["items"],
            lambda _: _is_large(self.repositories(request)),
        )
        return _by_day(hours, zone_of(request))

    def _figure(
        self, request: Request, name: str, count: Callable[[], Figure], is_costly: Callable[[Figure], bool]
    ) -> Figure:
        key, now = (request.state.agent["name"], name), time.monotonic()
        until, kept = self._kept.get(key, (now, None))
        if until > now:
            return cast("Figure", kept)
        value = count()
        if is_costly(value):
            fresh = {other: entry for other, entry in self._kept.items() if entry[0] > now}
            self._kept = fresh | {key: (now + _KEPT_SECONDS, value)}
        return value


def figures_of(request: Request) -> Figures:
    figures: Figures = request.app.state.figures
    return figures


def _is_large(repositories: list[Repository]) -> bool:
    return sum(each["tasks"] for each in repositories) > _LARGE_STORE


def _by_day(hours: list[Activity], zone: tzinfo | None) -> Throughput:
    completed, failed, by_agent = Counter[date](), Counter[date](), Counter[str]()
    today = datetime.now().astimezone(zone).date()
    days = [today - timedelta(days=back) for back in reversed(range(_DAYS))]
    for row in hours:
        if (day := datetime.fromisoformat(row["hour"]).astimezone(zone).date()) in days:
            completed[day] += row["completed"]
            failed[day] += row["failed"]
            by_agent[row["agent"]] += row["completed"]
    return Throughput([Day(day, completed[day], failed[day]) for day in days], (+by_agent).most_common(8))
