"""Five minutes of one producer and one worker at full speed: throughput and memory, minute by minute."""

import re
import subprocess
import sys
import time
from pathlib import Path

from sample_store import PROFILE, empty_store, environment_for

from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER

MINUTES = 5
BACKLOG = 1000
LEAST_OF_FIRST_MINUTE = 0.8
# An allocator's slack. A leak of 10 bytes a task would exceed it.
MOST_GROWTH_MEGABYTES = 2
WORKER = "import taskdb; taskdb.Worker(lambda job: None, batch=10).run()"
ADD = """SELECT count(tasks.task_upsert('{"content": "noop"}')) FROM generate_series(1, 100)"""
WAITING = "SELECT (tasks.task_ready('{\"limit\": 1}') ->> 'total')::integer"


def megabytes(pid: int) -> float:
    """Its own memory. The resident size would also count the server's shared buffers."""
    (kilobytes,) = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024


def measure() -> bool:
    memory: list[dict[str, float]] = []
    with (
        empty_store() as store,
        driver.connect(store.connection_params(PROFILE)) as producer,
        driver.connect(store.layout.connection_params(SUPERUSER, None)) as observer,
        subprocess.Popen([sys.executable, "-c", WORKER], env=environment_for(store)) as worker,
    ):
        try:
            [(began,)] = observer.execute("SELECT clock_timestamp()")
            started = time.monotonic()
            for minute in range(1, MINUTES + 1):
                while time.monotonic() < started + 60 * minute:
                    if producer.execute(WAITING).fetchall()[0][0] < BACKLOG:
                        producer.execute(ADD)
                    else:
                        time.sleep(0.02)
                backends = observer.execute("SELECT pid FROM pg_stat_activity WHERE usename ~ 'p_ada$'").fetchall()
                memory.append({"worker": megabytes(worker.pid)} | {f"backend {p}": megabytes(p) for (p,) in backends})
        finally:
            worker.terminate()
        per_minute = observer.execute(
            "SELECT count(*) FROM tasks.task_attempts WHERE status = 'completed'"
            " GROUP BY floor(extract(epoch FROM ended_at - %s) / 60) ORDER BY min(ended_at) LIMIT %s",
            [began, MINUTES],
        ).fetchall()
    rates = [count / 60 for (count,) in per_minute]
    print(
        "Tasks a second:", *(f"{rate:,.0f}" for rate in rates), f"Last to first: {rates[-1] / rates[0]:.2f}", sep="  "
    )
    lasting = [name for name in memory[0] if all(name in sample for sample in memory)]
    for name in lasting:
        print(f"  {name:15}", *(f"{sample[name]:5.1f}" for sample in memory), "MB")
    growth = max(memory[-1][name] - memory[0][name] for name in lasting)
    return len(rates) == MINUTES and rates[-1] >= LEAST_OF_FIRST_MINUTE * rates[0] and growth <= MOST_GROWTH_MEGABYTES
