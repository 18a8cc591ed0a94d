"""Times `task-db import` of a made-up beads export into an empty private store, a second run, and the export.

Usage: python benchmarks/import_speed.py [TASKS] [--titles-only]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sample_store import environment_for, sample_store

TASK_DB = str(Path(sys.executable).with_name("task-db"))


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


def main(size: int, titles_only: bool) -> None:
    with sample_store(0) as store, tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for record in map(issue, range(size)):
            print(json.dumps({key: record[key] for key in ("id", "title")} if titles_only else record), file=file)
        file.flush()
        environment = environment_for(store)
        runs = {"import": ["import", file.name], "second import": ["import", file.name], "export": ["export"]}
        for label, arguments in runs.items():
            began = time.perf_counter()
            output = subprocess.run([TASK_DB, *arguments], env=environment, stdout=subprocess.PIPE, check=True).stdout
            seconds, printed = time.perf_counter() - began, output.splitlines()
            print(
                f"{label}: {seconds:.1f} s.", f"{len(printed):,} lines" if label == "export" else printed[-1].decode()
            )


if __name__ == "__main__":
    main(next((int(word) for word in sys.argv[1:] if word.isdigit()), 100_000), "--titles-only" in sys.argv)
