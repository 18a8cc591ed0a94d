"""The figures that take a while to work out, kept for a while: throughput, and the doctor's findings."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from threading import Lock, Thread

from fastapi import Request

from taskdb.client import Admin, Client
from taskdb.doctor import examine_served
from taskdb.doctor.finding import Finding

_DAYS = 14
_DOCTOR_SECONDS = 60
# At most a twentieth of the time goes to counting.
_REST_FACTOR = 20


@dataclass(frozen=True)
class Day:
    day: date
    completed: int
    failed: int


@dataclass(frozen=True)
class Throughput:
    days: list[Day]
    by_agent: list[tuple[str, int]]


class Overview:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._throughputs: dict[str, tuple[float, Throughput]] = {}
        self._findings: list[Finding] | None = None
        self._examined_at = self._found_at = -float("inf")
        self._examining = Lock()

    def throughput(self, profile: str, client: Client) -> Throughput:
        now = time.monotonic()
        if profile not in self._throughputs or self._throughputs[profile][0] < now:
            counted = _count(client)
            took = time.monotonic() - now
            self._throughputs[profile] = (now + _REST_FACTOR * took if took > 0.05 else now, counted)
        return self._throughputs[profile][1]

    def last_findings(self) -> list[Finding] | None:
        """None until the first examination has ended. A page never waits for one."""
        if time.monotonic() > self._examined_at + _DOCTOR_SECONDS:
            self._examined_at = time.monotonic()
            Thread(target=self.findings_within, args=[0], name="task-db doctor", daemon=True).start()
        return self._findings

    def findings_within(self, seconds: float) -> list[Finding]:
        """Findings that are at most this old."""
        with self._examining:
            if self._findings is None or time.monotonic() >= self._found_at + seconds:
                self._findings = examine_served(self._admin)
                self._examined_at = self._found_at = time.monotonic()
            return self._findings


def overview_of(request: Request) -> Overview:
    overview: Overview = request.app.state.overview
    return overview


def _count(client: Client) -> Throughput:
    completed, failed, by_agent = Counter[date](), Counter[date](), Counter[str]()
    today = datetime.now().astimezone().date()
    days = [today - timedelta(days=back) for back in reversed(range(_DAYS))]
    for row in client.activity(_DAYS)["items"]:
        if (day := datetime.fromisoformat(row["hour"]).astimezone().date()) in days:
            completed[day] += row["completed"]
            failed[day] += row["failed"]
            by_agent[row["agent"]] += row["completed"]
    return Throughput([Day(day, completed[day], failed[day]) for day in days], (+by_agent).most_common(8))
