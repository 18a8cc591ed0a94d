"""200 idle workers and MCP servers on one private cluster: what they hold and cost, and what is left for the owner.

All are real processes, and the owner's commands use the same agent name as they do.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from commands import TASK_DB, Command, median_milliseconds
from sample_store import PROFILE, empty_store, environment_for

from taskdb import Client
from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER
from taskdb.db.private.store import PrivateStore
from taskdb.db.room import Room

# Mostly workers, since an MCP server holds a connection only for a minute after a call.
WORKERS, MCP_SERVERS = 180, 20
STARTED_TOGETHER = 10
WINDOW_SECONDS = 8
ADDS = 16
COMMAND_ROUNDS = 15
PATIENCE_SECONDS = 120
MOST_TIMES_EMPTY = 2
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "idle", "version": "1"}}
_LISTENERS = "SELECT count(*) FROM pg_stat_activity WHERE query ~ '^LISTEN'"
_TRANSACTIONS = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()"
_RUNNING_WORKERS = "SELECT count(*) FROM tasks.workers WHERE state = 'running'"
_COMPLETED = "SELECT count(*) FROM tasks.task_attempts WHERE status = 'completed'"

Process = subprocess.Popen[str]


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Waited in vain for {what}.")
        time.sleep(0.1)


def ask(server: Process, method: str, params: dict[str, Any]) -> None:
    assert server.stdout
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
    if (result := json.loads(server.stdout.readline())["result"]).get("isError"):
        sys.exit(f"An MCP server was refused: {result}")


@contextmanager
def crowd(store: PrivateStore, observer: driver.Connection) -> Iterator[list[Process]]:
    environment = environment_for(store)
    with ExitStack() as stack:

        def start(*words: str, pipes: int) -> Process:
            options: dict[str, Any] = {"stdin": pipes, "stdout": pipes, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(words, env=environment, cwd=store.layout.home, text=True, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        workers: list[Process] = []
        for _ in range(WORKERS):
            workers.append(start(TASK_DB, "worker", "--exec", "true", pipes=subprocess.DEVNULL))
            wait_until(lambda: len(workers) - count(observer, _RUNNING_WORKERS) < STARTED_TOGETHER, "a worker")
        servers = [start(str(Path(TASK_DB).with_name("task-mcp")), pipes=subprocess.PIPE) for _ in range(MCP_SERVERS)]
        for server in servers:
            ask(server, "initialize", _HELLO)
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        for server in servers:
            ask(server, "tools/call", {"name": "task_list", "arguments": {}})
        wait_until(lambda: count(observer, _RUNNING_WORKERS) == WORKERS, "the last worker")
        time.sleep(1.5 * driver.SPARE_SECONDS)
        yield workers + servers


def count(observer: driver.Connection, query: str) -> int:
    return int(driver.run_on(observer, query, []))


def server_processes(store: PrivateStore) -> list[psutil.Process]:
    postmaster = psutil.Process(store.cluster().server.presence.pid())
    return [postmaster, *postmaster.children()]


def total(processes: list[psutil.Process], figure: Callable[[psutil.Process], float]) -> float:
    figures = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            figures.append(figure(process))
    return sum(figures)


def megabytes(processes: list[psutil.Process]) -> float:
    """Proportional sizes, which count a shared page once."""
    return total(processes, lambda process: process.memory_full_info().pss) / 2**20


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """With that of the children which have ended."""
    return total(processes, lambda process: sum(process.cpu_times()[:4]))


def command_times(store: PrivateStore) -> dict[str, float]:
    environment, home = environment_for(store), store.layout.home
    lines = {"add": ["add", "Not for today", "--not-before", "1d"], "list": ["list"], "brief": ["brief"]}
    commands = {name: Command([TASK_DB, *words], environment, home) for name, words in lines.items()}
    return median_milliseconds(commands, COMMAND_ROUNDS, warm_up=2)


def window(store: PrivateStore, observer: driver.Connection, clients: list[psutil.Process], adds: int) -> list[float]:
    """Transactions, the server's CPU seconds and the clients', each for a second."""

    def counters() -> list[float]:
        return [count(observer, _TRANSACTIONS), cpu_seconds(server_processes(store)), cpu_seconds(clients)]

    with Client(PROFILE, home=store.layout.home) as client:
        before, began = counters(), time.monotonic()
        for _ in range(adds):
            client.add("noop")
            time.sleep(WINDOW_SECONDS / adds)
        time.sleep(0 if adds else WINDOW_SECONDS)
        seconds = time.monotonic() - began
        return [(now - then) / seconds for then, now in zip(before, counters(), strict=True)]


def measure() -> bool:
    with empty_store() as store, driver.connect(store.layout.connection_params(SUPERUSER, None)) as observer:
        alone, empty_megabytes = command_times(store), megabytes(server_processes(store))
        with crowd(store, observer) as processes:
            clients = [psutil.Process(process.pid) for process in processes]
            room, listeners = Room.of(observer), count(observer, _LISTENERS)
            memory = megabytes(server_processes(store)), megabytes(clients)
            loads = {"idle": window(store, observer, clients, 0)}
            loads[f"{ADDS / WINDOW_SECONDS:g} tasks a second"] = window(store, observer, clients, ADDS)
            wait_until(lambda: count(observer, _COMPLETED) == ADDS, "the tasks to be done")
            waits = observer.execute(
                "SELECT extract(epoch FROM a.claimed_at - t.created_at)::float8"
                " FROM tasks.task_attempts a JOIN tasks.tasks t ON t.id = a.task_id"
            ).fetchall()
            crowded = command_times(store)
            alive = sum(process.poll() is None for process in processes)
    print(f"{WORKERS} workers and {MCP_SERVERS} MCP servers, of which {alive} were running at the end")
    print(f"  Connections: {room.in_use} of {room.size}, with a limit of {room.limit}. A new task wakes {listeners}.")
    print(
        f"  Memory: the server {memory[0]:,.0f} MB ({empty_megabytes:,.0f} when empty), the others {memory[1]:,.0f} MB"
    )
    print(f"  {'':18} transactions a second   cores: the server   the others")
    for name, (transactions, server, others) in loads.items():
        print(f"  {name:18} {transactions:21,.0f} {server:19.2f} {others:12.2f}")
    print(f"  All {ADDS} tasks were done. The median wait was {1000 * statistics.median(w for (w,) in waits):.0f} ms.")
    ratios = {name: crowded[name] / alone[name] for name in alone}
    print("  The owner's commands, to an empty server's:", *(f"{n} {r:.2f}" for n, r in ratios.items()), sep="  ")
    return alive == len(processes) and not room.is_full and max(ratios.values()) <= MOST_TIMES_EMPTY
