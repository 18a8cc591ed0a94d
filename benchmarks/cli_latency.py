"""Whole CLI commands on a small store and a large one, and the floor: Python importing click and running psql."""

import os
import subprocess
import sys

from commands import TASK_DB, Command, median_milliseconds
from sample_store import PROFILE, REPO, environment_for, sample_store

from taskdb import Client
from taskdb.db.dsn import format_dsn
from taskdb.db.private.store import PrivateStore

ROUNDS = 60
MOST_OF_SMALL = 1.2
MOST_OF_FLOOR = 1.3
FLOOR = "import click, subprocess, sys; subprocess.run(sys.argv[1:], check=True)"


def commands_on(store: PrivateStore) -> dict[str, Command]:
    checkout = os.path.join(store.layout.home, REPO)
    subprocess.run(["git", "init", "--quiet", checkout], check=True)
    with Client(PROFILE, home=store.layout.home) as client:
        noted = next(task for task in client.list(status="in_progress")["items"] if task["kind"] is None)
    select = [str(store.psql()), "-XAt", "-d", format_dsn(store.address(PROFILE)), "-c", "SELECT 1"]
    lines = {
        "floor": [sys.executable, "-c", FLOOR, *select],
        "add": [TASK_DB, "add", "Fix the dashboard health check", "--priority", "2"],
        "list": [TASK_DB, "list"],
        "ready": [TASK_DB, "ready"],
        "show": [TASK_DB, "show", noted["id"][:13]],
        "claim": [TASK_DB, "claim"],
        "brief": [TASK_DB, "brief"],
    }
    environment = environment_for(store)
    return {name: Command(words, environment, checkout) for name, words in lines.items()}


def measure() -> bool:
    # Three quarters of a sample are open.
    with sample_store(100) as small, sample_store(133_400, finished_up_to=1_000_000) as large:
        by_size = {"small": commands_on(small), "large": commands_on(large)}
        commands = {(size, name): command for size, named in by_size.items() for name, command in named.items()}
        medians = median_milliseconds(commands, ROUNDS, warm_up=3)
    floor = (medians["small", "floor"] + medians["large", "floor"]) / 2
    print(f"Medians of {ROUNDS} rounds. The floor is {floor:.0f} ms.")
    print("         100 tasks   1,000,000   x small   x floor")
    is_met = True
    for name in list(by_size["small"])[1:]:
        few, many = medians["small", name], medians["large", name]
        print(f"  {name:6} {few:6.0f} ms   {many:6.0f} ms   {many / few:7.2f}   {many / floor:7.2f}")
        is_met &= many / few <= MOST_OF_SMALL and many / floor <= MOST_OF_FLOOR
    return is_met
