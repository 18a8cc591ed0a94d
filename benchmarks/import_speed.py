"""`task-db import` of a made-up beads export into an empty store, a second run, and the export, beside 0.1.0."""

import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from against_release import RELEASE, commands_of, install
from commands import Command

TASKS = 100_000
ROUNDS = 2
TARGETS = {"import": 0.5, "second import": 1, "export": 1}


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


def seconds_taken(site: Path, runs: dict[str, list[str]]) -> dict[str, float]:
    """In a new store, and inside a git repository, which costs today's import more and the release's nothing."""
    seconds = {}
    with commands_of(site) as commands:
        (program, _), environment, home = commands["list"]
        subprocess.run(["git", "init", "-q", folder := f"{home}/shop"], check=True)
        for label, words in runs.items():
            began = time.perf_counter()
            printed = Command([program, *words], environment, folder).run()
            seconds[label] = time.perf_counter() - began
            assert words[0] != "export" or printed.count(b"\n") == TASKS
    return seconds


def measure() -> bool:
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as folder:
        sites = {name: install(rev, Path(folder, name)) for name, rev in (("0.1.0", RELEASE), ("now", "HEAD"))}
        lines = [f"{json.dumps(issue(n))}\n" for n in range(TASKS)]
        (ordered := Path(folder, "ordered.jsonl")).write_text("".join(lines))
        (shuffled := Path(folder, "shuffled.jsonl")).write_text("".join(random.Random(0).sample(lines, TASKS)))
        main = {"import": ["import", str(ordered)], "second import": ["import", str(ordered)], "export": ["export"]}
        # No batch of this file can be sent before all of it is read. The search index is left to the sweep.
        once = {"import, shuffled": ["import", str(shuffled)], "first search": ["search", "77777"], "sweep": ["sweep"]}
        rounds = [
            {name: seconds_taken(site, runs) for name, site in sites.items()} for runs in [main] * ROUNDS + [once]
        ]
    print(f"Best of {ROUNDS}, or one run     0.1.0       now   x 0.1.0   target")
    is_met = True
    for name in (*main, *once):
        then, now = (min(each[version][name] for each in rounds if name in each[version]) for version in sites)
        print(f"  {name:18} {then:7.1f} s {now:7.1f} s {now / then:9.2f} {TARGETS.get(name, ''):>8}")
        is_met &= name not in TARGETS or now / then <= TARGETS[name]
    return is_met
