"""An order as a session of MACP's Task Mode. The database folds the events; this adds the query helpers."""

from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]


@dataclass(frozen=True)
class Projection:
    """A helper's `task_id` may be left out, because a session is one order."""

    state: str
    phase: str
    tasks: dict[str, Record]
    updates: list[Record]
    completions: list[Record]
    failures: list[Record]
    transcript: list[Record]
    commitment: Record | None

    @property
    def is_committed(self) -> bool:
        return self.commitment is not None

    def get_task(self, task_id: str = "") -> Record | None:
        return next((record for known, record in self.tasks.items() if known.startswith(task_id)), None)

    def progress_of(self, task_id: str = "") -> float:
        return float((self.get_task(task_id) or {}).get("progress", 0))

    def is_accepted(self, task_id: str = "") -> bool:
        return self._status(task_id) in ("accepted", "in_progress")

    def is_complete(self, task_id: str = "") -> bool:
        return self._status(task_id) == "completed"

    def is_failed(self, task_id: str = "") -> bool:
        return self._status(task_id) == "failed"

    def is_retryable(self, task_id: str = "") -> bool:
        return self.is_failed(task_id) and bool(self.failures and self.failures[-1]["retryable"])

    def active_tasks(self) -> list[Record]:
        active = ("requested", "accepted", "in_progress") if self.state in ("Open", "Suspended") else ()
        return [record for record in self.tasks.values() if record["status"] in active]

    def latest_progress(self) -> float | None:
        return self.updates[-1]["progress"] if self.updates else None

    def _status(self, task_id: str) -> str | None:
        return (self.get_task(task_id) or {}).get("status")
