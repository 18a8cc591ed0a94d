"""A worker and its state in words, the same in the digest and from the doctor."""

from __future__ import annotations

from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from taskdb.wording.repos import repo_label

if TYPE_CHECKING:
    from taskdb.owner_types import WorkerRun

# How the reason of such a stop begins.
MET_AN_ERROR = "It met an error"


def trouble_of(worker: WorkerRun) -> str | None:
    if worker["state"] in ("vanished", "parked"):
        return worker["state"]
    has_failed = (worker["reason"] or "").startswith(MET_AN_ERROR)
    return "stopped on an error" if has_failed and not worker["replaced"] else None


def clock_time(moment: str, zone: tzinfo | None = None) -> str:
    """As short as is clear to someone who reads it today."""
    local = datetime.fromisoformat(moment).astimezone(zone)
    today = datetime.now().astimezone(zone).date()
    days = (today - local.date()).days
    return local.strftime("%H:%M" if days == 0 else "%a %H:%M" if 0 < days < 7 else "%Y-%m-%d %H:%M")


def worker_name(worker: WorkerRun) -> str:
    place = " → ".join(filter(None, (repo_label(worker), worker["branch"])))
    return worker["profile"] + (f" on {worker['host']}" if worker["host"] else "") + (f", {place}" if place else "")


def worker_state(worker: WorkerRun, zone: tzinfo | None = None) -> str:
    seen, reason = clock_time(worker["seen_at"], zone), worker["reason"] or ""
    match worker["state"]:
        case "vanished":
            return f"vanished after {seen}. It was killed, or its host is off or asleep."
        case "stopped":
            return f"stopped at {seen}. {reason}".rstrip()
        case "parked":
            return f"parked. {reason}".rstrip()
        case _:
            busy = f"Tasks in hand: {len(worker['slots'])}." if worker["slots"] else "It waits for a task."
            return f"running since {clock_time(worker['started_at'], zone)}. {busy}"
