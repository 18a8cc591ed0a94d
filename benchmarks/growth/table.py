"""How a call's time grows with the store: each case at one and at ten times its size, now and in release 0.1.0."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from against_release import RELEASE, install
from sample_store import empty_store

from growth import graphs, history
from growth.cases import AGENTS, Case, Store
from taskdb.db.private.layout import DATABASE, Layout

CASES = [*graphs.CASES, *history.CASES]
MOST_ROUNDS, SECONDS_A_CASE = 25, 0.5
# A call that takes longer is cut short. The release's quadratic cases would take an hour.
SECONDS_NOW, SECONDS_IN_RELEASE = 20, 2

# Milliseconds at each size, or None where the call was cut short.
Times = list[float | None]


@contextmanager
def current_cluster() -> Iterator[Layout]:
    with empty_store() as store:
        for agent in AGENTS:
            store.recover(agent)
        yield store.layout


@contextmanager
def release_cluster() -> Iterator[Layout]:
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as folder, ExitStack() as stack:
        site = install(RELEASE, Path(folder))
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="task-db-bench-"))
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TASKS_HOME": home, "PYTHONPATH": str(site)}

        def run(agent: str, *words: str) -> None:
            command = [str(site / "bin/task-db"), *words]
            subprocess.run(
                command, env=environment | {"AGENT_NAME": agent}, cwd=home, check=True, stdout=subprocess.PIPE
            )

        stack.callback(run, AGENTS[0], "db", "stop")
        for agent in AGENTS:
            run(agent, "list")
        yield Layout(home)


@contextmanager
def built_store(layout: Layout, case: Case, size: int) -> Iterator[tuple[Store, Any]]:
    name = f"growth_{size}"
    with closing(Store(layout, "postgres")) as server:
        server.sql(f"CREATE DATABASE {name} TEMPLATE {DATABASE}")
        with closing(Store(layout, name)) as store:
            built = case.build(store, size)
            store.sql("VACUUM ANALYZE")
            yield store, built
        server.sql(f"DROP DATABASE {name} WITH (FORCE)")


def milliseconds(case: Case, store: Store, built: Any, seconds: int) -> float | None:
    connection = store.connection(case.agent)
    with connection.transaction(force_rollback=True):
        connection.execute(f"SET LOCAL statement_timeout = '{seconds}s'")
        began = time.perf_counter()
        try:
            case.call(store, built)
        except psycopg.errors.QueryCanceled:
            return None
        return (time.perf_counter() - began) * 1000


def times_of(case: Case, stores: Sequence[tuple[Store, Any]], seconds: int) -> Times:
    """The sizes take turns. The first round also compiles the functions, so it counts only if it was cut short."""
    finished: list[tuple[Store, Any]] = []
    for store, built in stores:
        if milliseconds(case, store, built, seconds) is None:
            break
        finished.append((store, built))
    rounds: list[list[float]] = []
    deadline = time.monotonic() + SECONDS_A_CASE
    while not rounds or (len(rounds) < MOST_ROUNDS and time.monotonic() < deadline):
        rounds.append([milliseconds(case, store, built, seconds) or seconds * 1000 for store, built in finished])
    return [*map(statistics.median, zip(*rounds, strict=True)), *[None] * (len(stores) - len(finished))]


def run_cases(layout: Layout, cases: Sequence[Case], seconds: int) -> dict[Case, Times]:
    times: dict[Case, Times] = {}
    for first in cases:
        if first in times:
            continue
        with built_store(layout, first, first.size) as small, built_store(layout, first, first.size * 10) as large:
            for case in cases:
                if (case.build, case.size) == (first.build, first.size):
                    times[case] = times_of(case, [small, large], seconds)
                    for store, _ in (small, large):
                        # The rows that were rolled back must not slow the next case.
                        store.sql("VACUUM")
    return times


def ratio_of(times: Times) -> float | None:
    small, large = times
    return large / small if small and large else None


def cells(times: Times, seconds: int) -> str:
    shown = "".join(f"{taken:9.1f}" if taken else f"{f'>{seconds * 1000}':>9}" for taken in times)
    ratio = ratio_of(times)
    return shown + (f"{ratio:7.1f}" if ratio else f"{'cut':>7}")


def measure(cases: Sequence[Case] = CASES, with_release: bool = True) -> bool:
    with current_cluster() as layout:
        now = run_cases(layout, cases, SECONDS_NOW)
    then: dict[Case, Times] = {}
    if with_release:
        with release_cluster() as layout:
            then = run_cases(layout, [case for case in cases if case.is_released], SECONDS_IN_RELEASE)
    width = max(len(case.name) for case in cases)
    print(f"{'Median milliseconds':{width + 2}}{'sizes':>16}{'1x':>9}{'10x':>9}  ratio  target", end="")
    print(f"{'0.1.0: 1x':>16}{'10x':>9}  ratio" if with_release else "")
    is_met = True
    for case in cases:
        ratio = ratio_of(now[case])
        is_within = ratio is not None and ratio <= case.growth.value
        is_met &= is_within
        row = f"  {case.name:{width}}{f'{case.size:,}/{case.size * 10:,}':>16}{cells(now[case], SECONDS_NOW)}"
        row += f"{case.growth.value:8}{'' if is_within else ' missed':7}"
        print((row + cells(then[case], SECONDS_IN_RELEASE) if case in then else row).rstrip())
    return is_met


def main() -> int:
    """For a few cases at a time: `cd benchmarks; python -m growth.table chain --no-release`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose name has one of these")
    parser.add_argument("--no-release", action="store_true", help="leave out release 0.1.0")
    options = parser.parse_args()
    cases = [case for case in CASES if any(word in case.name for word in options.words or [""])]
    if not cases:
        parser.error("no case has such a name")
    return int(not measure(cases, with_release=not options.no_release))


if __name__ == "__main__":
    sys.exit(main())
