"""How many tasks a list of `show` stands for."""

from collections.abc import Mapping
from typing import Any


def total_of(task: Mapping[str, Any], key: str) -> int:
    return int(task["slices"]["total"] if key == "children" and task["slices"] else task.get(f"{key}_total", 0))


def more_words(task: Mapping[str, Any], key: str, shown: int) -> str:
    """How many there are beyond the first `shown`: "30", "over 980" if the count stopped, or "" for none."""
    more = total_of(task, key) - shown
    if task.get(f"{key}_capped"):
        return f"over {more:,}"
    return f"{more:,}" if more > 0 else ""
