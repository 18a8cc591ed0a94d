"""The worker's own time for each landed task in a repository of 5,000 files, beside the bare git commands.

The agent writes one file and the check is `true`, so that all of the time is the worker's. Over the run, neither that
time, nor the worker's memory, nor the number of worktrees may grow.
"""

import os
import statistics
import subprocess
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import psutil
from commands import TASK_DB
from sample_store import PROFILE, empty_store, environment_for

from taskdb import Client

FILES, TASKS, BARE_ROUNDS = 5000, 200, 20
MOST_OF_BARE, MOST_GROWTH = 2, 1.25
AGENT = "echo $TASKS_TASK_ID > src/0/$TASKS_TASK_ID.py"


def git(folder: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.test", "-c", "maintenance.auto=false")
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, stdout=subprocess.DEVNULL)


def make_repository(folder: Path) -> None:
    for number in range(FILES):
        (path := folder / f"src/{number // 50}/module_{number}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n" * 100)
    for arguments in (("init", "-q", "-b", "main"), ("add", "-A"), ("commit", "-qm", "Start"), ("branch", "bare")):
        git(folder, *arguments)


def bare_seconds(repository: Path, name: str) -> float:
    """The least that a script would do: no second worktree for the checks, no diff, and no store."""
    began, worktree = time.perf_counter(), repository.with_name("bare")
    git(repository, "worktree", "add", "-q", "-b", name, str(worktree), "bare")
    (worktree / f"src/0/{name}.py").write_text(name)
    git(worktree, "add", "-A")
    git(worktree, "commit", "-qm", name)
    git(repository, "branch", "-qf", "bare", name)
    git(repository, "worktree", "remove", str(worktree))
    git(repository, "branch", "-qD", name)
    return time.perf_counter() - began


def watch_worker(repository: Path, environment: dict[str, str]) -> tuple[list[int], list[int]]:
    """Its resident bytes and the number of its worktrees, five times a second."""
    command = [TASK_DB, "worker", "--exec", AGENT, "--land", "night", "--check", "true", "--until-empty"]
    memory, worktrees = [], []
    with psutil.Popen(command, cwd=repository, env=environment, stderr=subprocess.DEVNULL) as worker:
        while worker.poll() is None:
            memory.append(worker.memory_info().rss)
            worktrees.append(len(list(repository.glob(".git/worktrees/*"))))
            time.sleep(0.2)
    return memory, worktrees


def measure() -> bool:
    with empty_store() as store, Client(PROFILE, home=store.layout.home) as client:
        make_repository(repository := Path(store.layout.home, "project"))
        tasks = [client.add(f"Task {number}")["id"] for number in range(TASKS)]
        bare = [bare_seconds(repository, f"before{number}") for number in range(BARE_ROUNDS)]
        memory, worktrees = watch_worker(repository, environment_for(store))
        bare += [bare_seconds(repository, f"after{number}") for number in range(BARE_ROUNDS)]
        shown = [client.show(task) for task in tasks]
        left = len(os.listdir(repository / ".git/worktrees")) if (repository / ".git/worktrees").exists() else 0
    assert all(task["landed"] for task in shown)

    ends = sorted(datetime.fromisoformat(task["finished_at"] or "") for task in shown)
    times = [(later - earlier).total_seconds() for earlier, later in pairwise(ends)]
    ratio = statistics.median(times) / statistics.median(bare)
    print(f"  bare git {statistics.median(bare):.3f} s, the worker {statistics.median(times):.3f} s: {ratio:.2f} times")
    is_met = ratio <= MOST_OF_BARE and left == 0
    for name, samples, unit in (("seconds", times, 1), ("MiB", memory, 2**20), ("worktrees", worktrees, 1)):
        # The second and the last fifth, which leaves out the start-up.
        fifth = len(samples) // 5
        early, late = (statistics.median(part) / unit for part in (samples[fifth : 2 * fifth], samples[-fifth:]))
        print(f"  {name:10} {early:8.2f} early, {late:8.2f} late")
        is_met &= late <= early * MOST_GROWTH
    print(f"  at most {max(worktrees)} worktrees, and {left} left")
    return is_met
