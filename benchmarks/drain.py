"""No-op tasks a second through one worker process: task-db beside PgQueuer and Procrastinate.

All use one server, with fsync on and logged tables. Each run has a fresh database, and the runs alternate.
"""

import os
import statistics
import subprocess
import sys

import peers
from sample_store import empty_store

from taskdb.db import driver
from taskdb.db.private.layout import PORT, SUPERUSER
from taskdb.db.private.store import PrivateStore

ROUNDS = 5
TASKS_BY_BATCH = {1: 1500, 10: 8000, 100: 15_000}
PROCRASTINATE_TASKS = 1000


def rate(store: PrivateStore, command: list[str], tasks: int, batch: int, **environment: str) -> float:
    python, script, *flags = command
    dsn = f"postgresql://{SUPERUSER}@/drain?host={store.layout.sockets}&port={PORT}"
    with driver.connect(store.layout.connection_params(SUPERUSER, None)) as connection:
        connection.execute("DROP DATABASE IF EXISTS drain WITH (FORCE)")
        connection.execute("CREATE DATABASE drain")
    arguments = [python, str(peers.CONTENDERS / script), dsn, str(tasks), str(batch), *flags]
    return tasks / float(
        subprocess.run(arguments, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout
    )


def measure() -> bool:
    python = peers.python()
    contenders = {
        "task-db": [sys.executable, "drain_taskdb.py"],
        "PgQueuer": [python, "drain_pgqueuer.py"],
        "PgQueuer, pooled": [python, "drain_pgqueuer.py", "--pool"],
        "Procrastinate": [python, "drain_procrastinate.py"],
    }
    is_met = True
    with empty_store() as store:
        for batch in TASKS_BY_BATCH:
            rates: dict[str, list[float]] = {name: [] for name in contenders}
            for _ in range(ROUNDS):
                for name, command in contenders.items():
                    tasks = PROCRASTINATE_TASKS if name == "Procrastinate" else TASKS_BY_BATCH[batch]
                    rates[name].append(rate(store, command, tasks, batch))
            medians = {name: statistics.median(runs) for name, runs in rates.items()}
            print(f"Batch {batch}, median of {ROUNDS} runs")
            for name, runs in rates.items():
                print(f"  {name:17} {medians[name]:7,.0f} a second ({min(runs):,.0f} to {max(runs):,.0f})")
            to_pgqueuer = medians["task-db"] / max(medians["PgQueuer"], medians["PgQueuer, pooled"])
            to_procrastinate = medians["task-db"] / medians["Procrastinate"]
            print(f"  {to_pgqueuer:.2f} x the faster PgQueuer, {to_procrastinate:.1f} x Procrastinate", flush=True)
            is_met &= to_pgqueuer >= 1 and (batch < 100 or to_procrastinate >= 10)
    return is_met
