"""Timing whole commands against each other."""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

TASK_DB = str(Path(sys.executable).with_name("task-db"))
Name = TypeVar("Name", bound=Hashable)


class Command(NamedTuple):
    words: list[str]
    environment: dict[str, str]
    folder: str

    def run(self) -> bytes:
        done = subprocess.run(
            self.words, env=self.environment, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            sys.exit(f"{self.words} failed: {(done.stderr or done.stdout).decode()[-2000:]}")
        return done.stdout


def median_milliseconds(commands: Mapping[Name, Command], rounds: int, warm_up: int) -> dict[Name, float]:
    """Each round runs every command once, in a shuffled order, so that a drift in speed affects them alike."""
    samples: dict[Name, list[float]] = {name: [] for name in commands}
    order = random.Random(0)
    for _ in range(warm_up + rounds):
        for name in order.sample(list(commands), len(commands)):
            started = time.perf_counter()
            commands[name].run()
            samples[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(times[warm_up:]) for name, times in samples.items()}
