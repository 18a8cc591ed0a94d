"""`task-db import` of a made-up beads export into an empty store, a second run, and the export."""

import json
import statistics
import time
from pathlib import Path

from commands import TASK_DB, Command
from sample_store import empty_store, environment_for

TASKS = 100_000
ROUNDS = 3
TARGET_SECONDS = 30


def issue(number: int) -> dict[str, object]:
    """Of every ten: an epic and nine children. Four wait for another, three are closed, one is started with a note."""
    place = number % 10
    links = [("parent-child", number - place)] * (place > 0) + [("blocks", number - 1)] * (place > 5)
    return {
        "id": f"shop-{number}",
        "title": f"Task {number}: fix the health check of the dashboard",
        "description": "Some words about what to do. " * 5,
        "status": "closed" if place in (1, 2, 3) else "in_progress" if place == 4 else "open",
        "priority": number % 5,
        "issue_type": "task" if place else "epic",
        "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_750_000_000 + number * 60)),
        "updated_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_760_000_000 + number * 60)),
        "labels": [f"area-{number % 7}"],
        "notes": "Half done." if place == 4 else "",
        "dependencies": [{"depends_on_id": f"shop-{other}", "type": kind} for kind, other in links],
    }


def seconds_taken() -> dict[str, float]:
    seconds = {}
    with empty_store() as store:
        with Path(store.layout.home, "issues.jsonl").open("w") as file:
            for record in map(issue, range(TASKS)):
                print(json.dumps(record), file=file)
        runs = {"import": ["import", file.name], "second import": ["import", file.name], "export": ["export"]}
        for label, words in runs.items():
            began = time.perf_counter()
            printed = Command([TASK_DB, *words], environment_for(store), store.layout.home).run()
            seconds[label] = time.perf_counter() - began
    assert printed.count(b"\n") == TASKS
    return seconds


def measure() -> bool:
    rounds = [seconds_taken() for _ in range(ROUNDS)]
    medians = {name: statistics.median(seconds[name] for seconds in rounds) for name in rounds[0]}
    for name, median in medians.items():
        print(f"  {name:14} {median:5.1f} s  (", *(f"{seconds[name]:.1f}" for seconds in rounds), ")")
    return medians["import"] < TARGET_SECONDS
