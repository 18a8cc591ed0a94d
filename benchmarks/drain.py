"""No-op tasks a second through one worker process: task-db beside 0.1.0, PgQueuer, Graphile Worker and Procrastinate.

All use one server, with fsync on and logged tables. Each run has a fresh database, and the runs alternate.
"""

import statistics
import subprocess
import sys

import peers
from sample_store import empty_store

from taskdb.db.private.store import PrivateStore

ROUNDS = 5
TASKS_BY_BATCH = {1: 1500, 10: 8000, 100: 15_000}
# Procrastinate is far behind, and slow to measure.
PROCRASTINATE_TASKS, PROCRASTINATE_ROUNDS = 1000, 2
RELEASE_ROUNDS = 3
TIMES_PGQUEUER = 1.2
TIMES_PROCRASTINATE_AT_100 = 10
# drain_graphile.js explains them.
GRAPHILE_SET_UPS = ("concurrency", "local-queue", "both")


def rate(store: PrivateStore, command: list[str], tasks: int, batch: int) -> float:
    arguments = [*command, peers.fresh_database(store, "drain"), str(tasks), str(batch)]
    return tasks / float(subprocess.run(arguments, stdout=subprocess.PIPE, check=True).stdout)


def best_graphile(store: PrivateStore, batch: int) -> tuple[str, list[str]]:
    """One run of each set-up chooses. That run is not counted, since the best of several is partly luck."""
    commands = {name: [*peers.node(), peers.script("drain_graphile.js"), name] for name in GRAPHILE_SET_UPS}
    best = max(commands, key=lambda name: rate(store, commands[name], TASKS_BY_BATCH[batch], batch))
    return f"Graphile Worker, {best}", commands[best]


def compare(store: PrivateStore, contenders: dict[str, list[str]], batch: int) -> bool:
    graphile, graphile_command = best_graphile(store, batch)
    contenders = contenders | {graphile: graphile_command}
    fewer_rounds = {"Procrastinate": PROCRASTINATE_ROUNDS, "task-db 0.1.0": RELEASE_ROUNDS}
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for finished in range(ROUNDS):
        for name, command in contenders.items():
            if finished < fewer_rounds.get(name, ROUNDS):
                tasks = PROCRASTINATE_TASKS if name == "Procrastinate" else TASKS_BY_BATCH[batch]
                rates[name].append(rate(store, command, tasks, batch))
    medians = {name: statistics.median(runs) for name, runs in rates.items()}
    lead = {name: medians["task-db"] / median for name, median in medians.items()}
    print(f"{f'Batch {batch}':30} a second   task-db is   runs")
    for name, runs in rates.items():
        spread = f"{len(runs)}, from {min(runs):,.0f} to {max(runs):,.0f}"
        print(f"  {name:28} {medians[name]:8,.0f} {lead[name]:10.2f} x   {spread}")
    to_pgqueuer = min(lead["PgQueuer"], lead["PgQueuer, pooled"])
    print(f"  {to_pgqueuer:.2f} x the faster PgQueuer; the target is {TIMES_PGQUEUER}", flush=True)
    return to_pgqueuer >= TIMES_PGQUEUER and (batch < 100 or lead["Procrastinate"] >= TIMES_PROCRASTINATE_AT_100)


def measure() -> bool:
    python = peers.python()
    with empty_store() as store, peers.released_python() as released:
        contenders = {
            "task-db": [sys.executable, peers.script("drain_taskdb.py")],
            "task-db 0.1.0": [*released, peers.script("drain_taskdb.py")],
            "PgQueuer": [python, peers.script("drain_pgqueuer.py"), "single"],
            "PgQueuer, pooled": [python, peers.script("drain_pgqueuer.py"), "pooled"],
            "Procrastinate": [python, peers.script("drain_procrastinate.py")],
        }
        verdicts = [compare(store, contenders, batch) for batch in TASKS_BY_BATCH]
    return all(verdicts)
