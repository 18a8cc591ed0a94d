"""The words for where a task, an attempt or a story stands."""

from typing import Literal

Status = Literal["pending", "in_progress", "paused", "review", "completed", "failed", "cancelled", "expired"]
AttemptStatus = Literal["claimed", "running", "completed", "failed", "released", "timed_out", "cancelled"]
Attention = Literal["empty", "failed", "finished"]
