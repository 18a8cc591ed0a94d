"""Times whole CLI commands against the floor: Python importing click and running one psql SELECT.

.venv/bin/python benchmarks/cli_latency.py [--sizes 100 100000] [--rounds 60]

Each round runs the floor and every command once, in a shuffled order, so that drift in the machine's
speed affects them alike. Exits 1 if a ratio of medians is over the target.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time

from sample_store import PROFILE, REPO, environment_for, sample_store

from taskdb import Client
from taskdb.db.dsn import format_dsn
from taskdb.db.private.store import PrivateStore

TARGET = 1.3
WARM_UP = 3
FLOOR = "import click, subprocess, sys; subprocess.run(sys.argv[1:], check=True)"


def commands(store: PrivateStore) -> dict[str, list[str]]:
    with Client(PROFILE, home=store.layout.home) as client:
        noted = next(task for task in client.list(status="in_progress")["items"] if task["kind"] is None)
    task_db = os.path.join(os.path.dirname(sys.executable), "task-db")
    select = [str(store.psql()), "-XAt", "-d", format_dsn(store.address(PROFILE)), "-c", "SELECT 1"]
    return {
        "floor": [sys.executable, "-c", FLOOR, *select],
        "add": [task_db, "add", "Fix the dashboard health check", "--priority", "2"],
        "list": [task_db, "list"],
        "ready": [task_db, "ready"],
        "show": [task_db, "show", noted["id"][:13]],
        "brief": [task_db, "brief"],
    }


def median_milliseconds(store: PrivateStore, rounds: int) -> dict[str, float]:
    checkout = os.path.join(store.layout.home, REPO)
    subprocess.run(["git", "init", "--quiet", checkout], check=True)
    environment, to_run = environment_for(store), commands(store)
    samples: dict[str, list[float]] = {name: [] for name in to_run}
    order = random.Random(0)
    for _ in range(WARM_UP + rounds):
        for name in order.sample(list(to_run), len(to_run)):
            started = time.perf_counter()
            subprocess.run(to_run[name], env=environment, cwd=checkout, stdout=subprocess.PIPE, check=True)
            samples[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(times[WARM_UP:]) for name, times in samples.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    worst = 0.0
    for size in options.sizes:
        with sample_store(size) as store:
            print(f"{size:,} tasks, PostgreSQL {store.cluster().server.major()}, {options.rounds} rounds", flush=True)
            medians = median_milliseconds(store, options.rounds)
        for name, median in medians.items():
            print(f"  {name:6} {median:6.1f} ms  {median / medians['floor']:.2f}")
        worst = max(worst, max(medians.values()) / medians["floor"])
    print(f"Worst ratio {worst:.2f}; the target is {TARGET}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
