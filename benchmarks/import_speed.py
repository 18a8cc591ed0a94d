"""`task-db import` of a made-up beads export into an empty store, a second run, and the export, beside 0.1.0."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from against_release import RELEASE, commands_of, install
from commands import Command

TASKS = 100_000
ROUNDS = 3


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


def seconds_taken(site: Path, file: Path) -> dict[str, float]:
    """Inside a git repository, which costs today's import more and the release's nothing."""
    seconds = {}
    with commands_of(site) as commands:
        (program, _), environment, home = commands["list"]
        subprocess.run(["git", "init", "-q", folder := f"{home}/shop"], check=True)
        runs = {"import": ["import", str(file)], "second import": ["import", str(file)], "export": ["export"]}
        for label, words in runs.items():
            began = time.perf_counter()
            printed = Command([program, *words], environment, folder).run()
            seconds[label] = time.perf_counter() - began
        assert printed.count(b"\n") == TASKS
        # Today's import leaves the search index to the sweep, which takes it in parts.
        for label, words, times in (("first search", ["search", "77777"], 1), ("six sweeps", ["sweep"], 6)):
            began = time.perf_counter()
            for _ in range(times):
                Command([program, *words], environment, folder).run()
            seconds[label] = time.perf_counter() - began
    return seconds


def measure() -> bool:
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as folder:
        sites = {name: install(rev, Path(folder, name)) for name, rev in (("0.1.0", RELEASE), ("now", "HEAD"))}
        (file := Path(folder, "issues.jsonl")).write_text("".join(f"{json.dumps(issue(n))}\n" for n in range(TASKS)))
        rounds = [{version: seconds_taken(site, file) for version, site in sites.items()} for _ in range(ROUNDS)]
    print(f"Median of {ROUNDS} rounds       0.1.0       now   x 0.1.0")
    ratios = {}
    for name in rounds[0]["now"]:
        then, now = (statistics.median(each[version][name] for each in rounds) for version in sites)
        ratios[name] = now / then
        print(f"  {name:18} {then:7.1f} s {now:7.1f} s {ratios[name]:9.2f}")
    return ratios["import"] <= 1
