"""The how-to for three hosts, with a worker and then the primary cut off. See docs/explanation/benchmarks.md."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import agents
import network
from network import FOLDER, on, run
from servers import Servers

from taskdb import Client, Unavailable

Found = TypeVar("Found")

TASK_DB = str(Path(sys.executable).with_name("task-db"))
WORKERS = ("ada", "bob", "cy")
LEASE_SECONDS = 10
SECONDS_UNTIL_PROMOTION = 3
MOST_SECONDS = 300


def task_db(host: str, *arguments: object, **settings: str) -> list[str]:
    settings |= {"TASKS_HOME": f"{FOLDER}/home-{host}"}
    return [*on(host), "env", *(f"{name}={value}" for name, value in settings.items()), TASK_DB, *map(str, arguments)]


def wait_for(what: str, find: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + 60
    while not (found := find()):
        if time.monotonic() > deadline:
            network.give_up(f"Waited in vain for {what}.")
        time.sleep(0.2)
    return found


def move_store(administrator: str) -> tuple[dict[str, str], str]:
    """Steps 2 and 3. Returns each profile's connection string, and a task of the old store."""
    for name in WORKERS:
        run(*task_db("old", "agent", "add", name))
    task = json.loads(run(*task_db("old", "add", "From before", "--scope", "fleet", "--json", AGENT_NAME="ada")))
    run(*task_db("old", "backup", FOLDER / "tasks.backup"))
    run(*task_db("old", "db", "stop"))
    as_administrator = partial(task_db, "old", TASKS_DSN=administrator)
    run(*as_administrator("backup", "--restore", FOLDER / "tasks.backup"))
    logins = {
        name: json.loads(run(*as_administrator("agent", "update", name, "--new-password", "--json")))["dsn"]
        for name in (*WORKERS, "owner")
    }
    for name in WORKERS:
        run(*task_db(name, "init", "--agent", name, TASKS_DSN=logins[name]))
        run(*task_db(name, "doctor"))
    return logins, task["id"]


def start(name: str, command: list[str]) -> subprocess.Popen[bytes]:
    with open(FOLDER / f"{name}.log", "wb") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)


class Producer(threading.Thread):
    """Adds three tasks a second, and remembers all that the store has acknowledged or shown."""

    def __init__(self, client: Client) -> None:
        super().__init__(daemon=True)
        self.client = client
        self.stop = threading.Event()
        self.added: dict[str, float] = {}
        self.completed: dict[str, str | None] = {}
        self.repeats = 0

    def add(self, content: str, priority: int = 1) -> str:
        while True:
            try:
                task = self.client.add(content, scope="fleet", priority=priority, idempotency_key=content)
            except Unavailable:
                self.repeats += 1
                time.sleep(0.3)
            else:
                self.added[task["id"]] = time.time()
                return task["id"]

    def run(self) -> None:
        while not self.stop.wait(0.33):
            self.add(f"Task {time.time_ns()}")
            with suppress(Unavailable):
                for task in self.client.list(status="completed", all=True)["items"]:
                    self.completed.setdefault(task["id"], task["finished_at"])


def first_run(since: float, host: str | None = None, task: str = "*") -> agents.Run:
    def find() -> agents.Run | None:
        return next((r for r in agents.runs(task) if r.began > since and host in (None, r.host)), None)

    return wait_for(f"an agent to start on {host or 'any host'}", find)


def long_task(producer: Producer, number: int) -> agents.Run:
    running = first_run(0, task=producer.add(f"A long task, number {number}", priority=3))
    time.sleep(3)
    return running


def report_takeover(task: str, cut_at: float) -> None:
    second = first_run(cut_at, task=task)
    # Were the first agent still running, the records of the two would now overlap.
    time.sleep(2)
    agents.let_finish(task)
    stopped = agents.runs(task)[0].last_seen
    print(f"  the long task's agent stopped after {stopped - cut_at:.1f} s")
    print(f"  the task ran again after {second.began - cut_at:.1f} s, on {second.host}")


def cut_off_a_worker(producer: Producer) -> None:
    running = long_task(producer, 1)
    network.cut_off(running.host)
    print(f"Cut off the worker {running.host}:")
    report_takeover(running.task, time.time())
    network.reconnect(running.host)
    back_at = time.time()
    print(f"  once reconnected, it worked again after {first_run(back_at, running.host).began - back_at:.1f} s")


def cut_off_the_primary(producer: Producer, servers: Servers) -> None:
    running = long_task(producer, 2)
    network.cut_off("db1")
    cut_at = time.time()
    time.sleep(SECONDS_UNTIL_PROMOTION)
    servers.promote()
    promoted_at = time.time()
    print(f"Cut off the primary, and promoted the standby after {promoted_at - cut_at:.1f} s. From the cut:")
    report_takeover(running.task, cut_at)
    added_at = wait_for(
        "an add", lambda: min((t for t in producer.added.copy().values() if t > promoted_at), default=0)
    )
    print(f"  an add was acknowledged after {added_at - cut_at:.1f} s")
    for host in WORKERS:
        print(f"  {host} worked again after {first_run(promoted_at, host).began - cut_at:.1f} s")


def check(producer: Producer, moved: str, workers: list[subprocess.Popen[bytes]]) -> bool:
    producer.stop.set()
    producer.join()
    wait_for("the queue to drain", lambda: producer.client.list(status="open")["total"] == 0)
    for worker in workers:
        worker.terminate()
    reported = sum(json.loads(worker.communicate(timeout=40)[0])["completed"] for worker in workers)
    stored = {task["id"]: task for task in producer.client.list(all=True)["items"]}
    completed = {key: task["finished_at"] for key, task in stored.items() if task["status"] == "completed"}
    acknowledged = {moved, *producer.added}
    faults = {
        "acknowledged tasks lost": len(acknowledged - stored.keys()),
        "tasks stored twice": len(stored.keys() - acknowledged),
        "tasks not completed": len(stored) - len(completed),
        # A lost completion is done again: it gets a later time, and is reported a second time.
        "completions lost": max(len(producer.completed.items() - completed.items()), reported - len(completed)),
        "times that two agents ran one task at once": len(agents.overlaps()),
    }
    print(f"{len(acknowledged)} tasks, {producer.repeats} repeated adds, {len(agents.runs())} runs of an agent:")
    for fault, count in faults.items():
        print(f"  {count} {fault}")
    return not any(faults.values())


def main() -> int:
    network.enter_namespaces(MOST_SECONDS)
    # None of the caller's settings, so that no store or chat of theirs is touched.
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(FOLDER), LC_ALL="C.UTF-8")
    os.umask(0o022)
    os.chdir(FOLDER)
    agents.RECORDS.mkdir()
    network.build()
    servers = Servers()
    administrator = servers.start()
    wait_for("the standby", lambda: servers.sql("db1", "SELECT sync_state FROM pg_stat_replication") == "sync")
    logins, moved = move_store(administrator)
    start("daemon", task_db("old", "daemon", TASKS_DSN=logins["owner"]))
    options = ("--exec", agents.COMMAND, "--all-repos", "--concurrency", 2, "--lease", LEASE_SECONDS, "--json")
    workers = [start(host, task_db(host, "worker", *options)) for host in WORKERS]
    producer = Producer(Client("ada", dsn=logins["ada"]))
    producer.start()
    for host in WORKERS:
        first_run(0, host)
    version = servers.sql("db1", "SHOW server_version").split()[0]
    print(f"PostgreSQL {version} with TLS and a synchronous standby; three workers with leases of {LEASE_SECONDS} s.")
    cut_off_a_worker(producer)
    cut_off_the_primary(producer, servers)
    return 0 if check(producer, moved, workers) else 1


if __name__ == "__main__":
    sys.exit(main())
