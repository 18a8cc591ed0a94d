"""`plan` with 1,000 tasks and 3,000 dependencies, against a tenth of that, in three shapes."""

import statistics
import time
from collections.abc import Callable

from sample_store import PROFILE, empty_store

from taskdb import Client

TASKS = 1000
ROUNDS = 5
TARGET_RATIO = 15

Edges = list[tuple[int, int]]


def chain(size: int) -> Edges:
    """Each task waits for the few before it, so there are as many stages as tasks."""
    return [(task, task - back) for back in range(1, 5) for task in range(back, size)][: 3 * size]


def backward_chain(size: int) -> Edges:
    """The same, written from its end."""
    return [(on, task) for task, on in chain(size)]


def wide(size: int) -> Edges:
    """Two stages: a quarter of the tasks, and the rest, which each wait for four of those."""
    first = size // 4
    return [(task, (task + step) % first) for task in range(first, size) for step in range(4)]


def seconds_taken(client: Client, shape: Callable[[int], Edges], size: int) -> float:
    edges = shape(size)
    prerequisites: list[list[str]] = [[] for _ in range(size)]
    for task, on in edges:
        prerequisites[task].append(f"t{on}")
    tasks = [{"key": f"t{n}", "content": f"Task {n}", "depends_on": keys} for n, keys in enumerate(prerequisites)]
    began = time.perf_counter()
    story = client.plan(tasks, story=shape.__name__)["story"]
    seconds = time.perf_counter() - began
    assert story is not None
    assert len(client.graph(story)["edges"]) == len(edges) == 3 * size
    return seconds


def measure() -> bool:
    ratios: list[float] = []
    for shape in (chain, backward_chain, wide):
        with empty_store() as store, Client(PROFILE, home=store.layout.home) as client:
            # A connection's first plan also compiles the functions, which would flatter the ratio.
            seconds_taken(client, shape, TASKS // 10)
            rounds = [[seconds_taken(client, shape, size) for size in (TASKS // 10, TASKS)] for _ in range(ROUNDS)]
        tenth, whole = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(whole / tenth)
        print(f"  {shape.__name__:15} a tenth {tenth:5.2f} s, the whole {whole:5.2f} s: {ratios[-1]:4.1f} times")
    return max(ratios) <= TARGET_RATIO
