"""drain_pgqueuer.py single|pooled DSN TASKS BATCH: prints the seconds from a worker's start to its last completion."""

import sys

import asyncpg
import uvloop
from pgqueuer.db import AsyncpgDriver, AsyncpgPoolDriver
from pgqueuer.models import Job
from pgqueuer.qm import QueueManager
from pgqueuer.queries import Queries
from pgqueuer.types import QueueExecutionMode


async def drain(dsn: str, tasks: int, batch: int, pooled: bool) -> float:
    connection = await asyncpg.connect(dsn)
    queries = Queries(AsyncpgDriver(connection))
    await queries.install()
    await queries.enqueue(["noop"] * tasks, [None] * tasks, [0] * tasks)
    await connection.execute("VACUUM ANALYZE")
    await connection.execute("CHECKPOINT")
    assert not await connection.fetchval("SELECT count(*) FROM pg_class WHERE relpersistence = 'u'")

    started = await connection.fetchval("SELECT clock_timestamp()")
    if pooled:
        queries = Queries(AsyncpgPoolDriver(await asyncpg.create_pool(dsn, min_size=2)))
    manager = QueueManager(queries)

    @manager.entrypoint("noop")
    async def do_nothing(job: Job) -> None:
        pass

    await manager.run(batch_size=batch, mode=QueueExecutionMode.drain)
    done, ended = await connection.fetchrow(
        "SELECT count(*), max(created) FROM pgqueuer_log WHERE status = 'successful'"
    )
    assert done == tasks, done
    return float((ended - started).total_seconds())


print(uvloop.run(drain(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[1] == "pooled")))
