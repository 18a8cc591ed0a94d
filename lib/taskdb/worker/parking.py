"""Agents that can't work for now, because of a usage limit or a lost login. That is no fault of any task."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from threading import Lock

from taskdb.agents import Agent, Report
from taskdb.worker.setbacks import back_off_seconds


@dataclass(frozen=True)
class _Parked:
    # On the wall clock, since a reset time is, and a laptop may sleep meanwhile.
    until: float
    times: int
    reason: str


class Parking:
    """Keyed by the agent itself: two commands of one name may use two accounts."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._parked: dict[object, _Parked] = {}

    def is_parked(self, who: object) -> bool:
        return (parked := self._parked.get(who)) is not None and parked.until > time.time()

    def first_free(self, agents: Sequence[Agent]) -> Agent | None:
        return next((agent for agent in agents if not self.is_parked(agent)), None)

    def reasons(self, agents: Sequence[object]) -> str:
        return " ".join(parked.reason for agent in agents if (parked := self._parked.get(agent)))

    def park(self, who: object, trouble: str, until: datetime | None = None) -> str:
        """Returns a sentence that says why, and until when."""
        with self._lock:
            earlier = self._parked.get(who)
            # Runs that were under way together all meet the same limit, which is one setback.
            if earlier is None or not self.is_parked(who):
                times = earlier.times + 1 if earlier else 1
                given = until.timestamp() if until else 0
                ends = given if given > time.time() else time.time() + back_off_seconds(times)
                shown = time.strftime("%a %H:%M:%S", time.localtime(ends))
                self._parked[who] = _Parked(ends, times, f"{trouble}, until {shown}.")
            return self._parked[who].reason

    def clear(self, who: object) -> None:
        with self._lock:
            if not self.is_parked(who):
                self._parked.pop(who, None)

    def note(self, agent: Agent, report: Report) -> str | None:
        """Returns why, if the report parks its agent."""
        if report.ending == "limited":
            return self.park(agent, f"{agent.name} is at a usage limit", report.resets_at)
        if report.ending == "logged_out":
            return self.park(agent, f"{agent.name} is logged out, and is left alone")
        self.clear(agent)
        return None
