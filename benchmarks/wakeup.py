"""From the start of an enqueue call until a waiting worker, in another process, is in its handler.

Each contender has a database on one server, and two processes. `add` installs the schema and prints the DSN for `work`.
Then, for each line that it reads, it enqueues a task and prints when the call began and ended. `work` prints when its
handler starts. All read the monotonic clock, which is the same for every process of a machine.
"""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import peers
from sample_store import empty_store

ROUNDS = 200
WARM_UP = 20
# Long enough for the last contender to have stored its completion and gone back to waiting.
PAUSE_SECONDS = 0.06


@contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


def next_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    return process.stdout.readline().strip() or sys.exit(f"{process.args!r} ended.")


@contextmanager
def contender(command: list[str], dsn: str) -> Iterator[Callable[[], tuple[float, float]]]:
    """Gives a function that plays a round, and returns the milliseconds until the call's end and until the handler."""
    with running([*command, "add", dsn]) as producer, running([*command, "work", next_line(producer)]) as worker:

        def play_round() -> tuple[float, float]:
            print(file=producer.stdin)
            # The handler's line first: to wake for the other one would take a core from the worker.
            handled = float(next_line(worker))
            started, added = map(float, next_line(producer).split())
            return 1000 * (added - started), 1000 * (handled - started)

        yield play_round


def measure() -> bool:
    with empty_store() as store, peers.released_python() as released, ExitStack() as stack:
        commands = {
            "task-db": [sys.executable, peers.script("wakeup_taskdb.py")],
            "task-db 0.1.0": [*released, peers.script("wakeup_taskdb.py")],
            "Graphile Worker": [*peers.node(), peers.script("wakeup_graphile.js")],
            "PgQueuer": [peers.python(), peers.script("wakeup_pgqueuer.py")],
        }
        players = {
            name: stack.enter_context(contender(command, peers.fresh_database(store, f"wakeup{number}")))
            for number, (name, command) in enumerate(commands.items())
        }
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in players}
        order = random.Random(0)
        for _ in range(WARM_UP + ROUNDS):
            for name in order.sample(list(players), len(players)):
                time.sleep(PAUSE_SECONDS)
                samples[name].append(players[name]())
    print(f"{f'Milliseconds, {ROUNDS} rounds':24} median   95th percentile   the enqueue call's median")
    medians = {}
    for name, rounds in samples.items():
        adds, wholes = zip(*rounds[WARM_UP:], strict=True)
        medians[name] = statistics.median(wholes)
        slow = statistics.quantiles(wholes, n=20)[-1]
        print(f"  {name:22} {medians[name]:6.2f} {slow:17.2f} {statistics.median(adds):27.2f}")
    ratio = medians["task-db"] / medians["Graphile Worker"]
    print(f"  {ratio:.2f} x Graphile Worker's median; the target is at most 1")
    return bool(ratio <= 1)
