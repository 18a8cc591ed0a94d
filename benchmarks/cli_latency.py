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
MOST_OF_FLOOR = 1.2
FLOOR = "import click, subprocess, sys; subprocess.run(sys.argv[1:], check=True)"


def leave_a_night(client: Client) -> None:
    """What the sample lacks for a digest: work that cost something, failures, and questions."""
    for number in range(12):
        task = client.add(f"Night task {number}", repo=REPO, max_attempts=1)["id"]
        client.claim(task, another=True)
        usage = {"input_tokens": 90_000, "output_tokens": 4_000, "cost_usd": 0.42}
        if number < 8:
            client.submit(task, summary="Fixed, and the tests pass.", usage=usage)
        elif number < 10:
            client.fail(task, "The tests still fail.", usage=usage)
        else:
            client.ask(task, "May I drop the old column?")


def commands_on(store: PrivateStore) -> dict[str, Command]:
    checkout = os.path.join(store.layout.home, REPO)
    subprocess.run(["git", "init", "--quiet", checkout], check=True)
    with Client(PROFILE, home=store.layout.home) as client:
        noted = next(task for task in client.list(status="in_progress")["items"] if task["kind"] is None)
        leave_a_night(client)
    select = [str(store.psql()), "-XAt", "-d", format_dsn(store.address(PROFILE)), "-c", "SELECT 1"]
    lines = {
        "floor": [sys.executable, "-c", FLOOR, *select],
        "add": [TASK_DB, "add", "Fix the dashboard health check", "--priority", "2"],
        "list": [TASK_DB, "list"],
        "ready": [TASK_DB, "ready"],
        "show": [TASK_DB, "show", noted["id"][:13]],
        "claim": [TASK_DB, "claim"],
        "brief": [TASK_DB, "brief"],
        "digest": [TASK_DB, "digest"],
    }
    environment = environment_for(store)
    return {name: Command(words, environment, checkout) for name, words in lines.items()}


def measure() -> bool:
    # Three quarters of a sample are open.
    with sample_store(100) as small, sample_store(134_000, finished_up_to=1_000_000) as large:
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
