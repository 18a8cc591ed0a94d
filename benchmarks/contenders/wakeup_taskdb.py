"""wakeup_taskdb.py add|work DSN: see wakeup.py."""

import sys
import time

from taskdb import Admin, Client, Worker


def add(dsn: str) -> None:
    with Admin(dsn=dsn) as admin:
        admin.apply_schema()
        agent_dsn = admin.add_agent("ada")["dsn"]
    print(agent_dsn, flush=True)
    with Client("ada", dsn=agent_dsn) as client:
        for _ in sys.stdin:
            started = time.monotonic()
            client.add("noop")
            print(started, time.monotonic(), flush=True)


def work(dsn: str) -> None:
    with Client("ada", dsn=dsn) as client:
        Worker(lambda job: print(time.monotonic(), flush=True), client=client).run()


{"add": add, "work": work}[sys.argv[1]](sys.argv[2])
