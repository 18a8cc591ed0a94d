"""One producer and one worker at full speed: throughput and memory over five minutes, and then across a backup.

A backup holds a snapshot, so the server can clean up no row that dies meanwhile. Throughput may fall then, but it has
to come back.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

from sample_store import PROFILE, empty_store, environment_for

from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER

PERIOD_SECONDS = 30
# In periods. The last one of the recovery ends a minute after the snapshot does.
PHASES = {"steady": 10, "snapshot held": 4, "afterwards": 2}
BACKLOG = 1000
LEAST_RATIO = 0.9
# An allocator's slack. A leak of 10 bytes a task would exceed it.
MOST_GROWTH_MEGABYTES = 2
WORKER = "import taskdb; taskdb.Worker(lambda job: None, batch=10).run()"
ADD = """SELECT count(tasks.task_upsert('{"content": "noop"}')) FROM generate_series(1, 100)"""
WAITING = "SELECT (tasks.task_ready('{\"limit\": 1}') ->> 'total')::integer"
SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT FROM tasks.tasks LIMIT 1"
BACKENDS = "SELECT pid FROM pg_stat_activity WHERE usename ~ 'p_ada$'"
COMPLETED_BY_PERIOD = """
SELECT floor(extract(epoch FROM ended_at - %s) / %s)::integer, count(*)
FROM tasks.task_attempts WHERE status = 'completed' GROUP BY 1"""


def megabytes(pid: int) -> float:
    """Its own memory. The resident size would also count the server's shared buffers."""
    (kilobytes,) = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024


def run_load() -> tuple[dict[str, list[float]], list[dict[str, float]]]:
    """Each phase's tasks a second, period by period, and the memory after each minute of the steady phase."""
    memory: list[dict[str, float]] = []
    phase_of_period = [phase for phase, periods in PHASES.items() for _ in range(periods)]
    with (
        empty_store() as store,
        driver.connect(store.connection_params(PROFILE)) as producer,
        driver.connect(store.layout.connection_params(SUPERUSER, None)) as observer,
        subprocess.Popen([sys.executable, "-c", WORKER], env=environment_for(store)) as worker,
    ):
        try:
            [(began,)] = observer.execute("SELECT clock_timestamp()")
            started = time.monotonic()
            for period, phase in enumerate(phase_of_period):
                if period == phase_of_period.index("snapshot held"):
                    observer.execute(SNAPSHOT)
                elif period == phase_of_period.index("afterwards"):
                    observer.execute("COMMIT")
                while time.monotonic() < started + PERIOD_SECONDS * (period + 1):
                    if producer.execute(WAITING).fetchall()[0][0] < BACKLOG:
                        producer.execute(ADD)
                    else:
                        time.sleep(0.02)
                if phase == "steady" and period % 2:
                    backends = {f"backend {pid}": megabytes(pid) for (pid,) in observer.execute(BACKENDS)}
                    memory.append({"worker": megabytes(worker.pid)} | backends)
        finally:
            worker.terminate()
        completed = dict(observer.execute(COMPLETED_BY_PERIOD, [began, PERIOD_SECONDS]).fetchall())
    rates: dict[str, list[float]] = {phase: [] for phase in PHASES}
    for period, phase in enumerate(phase_of_period):
        rates[phase].append(completed.get(period, 0) / PERIOD_SECONDS)
    return rates, memory


def measure() -> bool:
    rates, memory = run_load()
    print(f"Tasks a second, for each {PERIOD_SECONDS} seconds")
    for phase, periods in rates.items():
        print(f"  {phase:15}", *(f"{rate:6,.0f}" for rate in periods))
    first_minute, fifth_minute = sum(rates["steady"][:2]) / 2, sum(rates["steady"][-2:]) / 2
    kept, recovered = fifth_minute / first_minute, rates["afterwards"][-1] / fifth_minute
    print(f"The fifth minute to the first: {kept:.2f}. Within a minute of the snapshot, to before it: {recovered:.2f}.")
    lasting = [name for name in memory[0] if all(name in sample for sample in memory)]
    for name in lasting:
        print(f"  {name:15}", *(f"{sample[name]:5.1f}" for sample in memory), "MB")
    growth = max(memory[-1][name] - memory[0][name] for name in lasting)
    return min(kept, recovered) >= LEAST_RATIO and growth <= MOST_GROWTH_MEGABYTES
