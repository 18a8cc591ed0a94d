"""wakeup_pgqueuer.py add|work DSN: see wakeup.py."""

import sys
import time

import asyncpg
import uvloop
from pgqueuer.db import AsyncpgDriver
from pgqueuer.models import Job
from pgqueuer.qm import QueueManager
from pgqueuer.queries import Queries


async def add(dsn: str) -> None:
    queries = Queries(AsyncpgDriver(await asyncpg.connect(dsn)))
    await queries.install()
    print(dsn, flush=True)
    for _ in sys.stdin:
        started = time.monotonic()
        await queries.enqueue("noop", None)
        print(started, time.monotonic(), flush=True)


async def work(dsn: str) -> None:
    manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(dsn))))

    @manager.entrypoint("noop")
    async def tell_the_time(job: Job) -> None:
        print(time.monotonic(), flush=True)

    await manager.run()


uvloop.run({"add": add, "work": work}[sys.argv[1]](sys.argv[2]))
