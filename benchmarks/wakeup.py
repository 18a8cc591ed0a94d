"""From the start of an `add` until a waiting worker, in another process, has claimed the task."""

import statistics
import subprocess
import sys
import time

from sample_store import PROFILE, empty_store, environment_for

from taskdb import Client

ROUNDS = 200
WARM_UP = 20
TARGET_MILLISECONDS = 10
# The monotonic clock is the same for all processes of a machine.
WORKER = "import time, taskdb; taskdb.Worker(lambda job: print(time.monotonic(), flush=True)).run()"


def measure() -> bool:
    samples = []
    with (
        empty_store() as store,
        Client(PROFILE, home=store.layout.home) as client,
        subprocess.Popen([sys.executable, "-c", WORKER], env=environment_for(store), stdout=subprocess.PIPE) as worker,
    ):
        assert worker.stdout
        try:
            for _ in range(WARM_UP + ROUNDS):
                time.sleep(0.1)
                started = time.monotonic()
                client.add("noop")
                added = time.monotonic()
                samples.append((1000 * (added - started), 1000 * (float(worker.stdout.readline()) - started)))
        finally:
            worker.terminate()
    adds, wholes = zip(*samples[WARM_UP:], strict=True)
    median = statistics.median(wholes)
    print(f"Median of {ROUNDS}: {median:.1f} ms, of which the add takes {statistics.median(adds):.1f} ms.")
    print(f"95th percentile: {statistics.quantiles(wholes, n=20)[-1]:.1f} ms.")
    return bool(median < TARGET_MILLISECONDS)
