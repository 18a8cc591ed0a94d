"""drain_procrastinate.py DSN TASKS BATCH: prints the seconds from a worker's start to its last stored completion.

Procrastinate fetches one job at a time, so the batch size is its concurrency.
"""

import logging
import sys

import procrastinate
import psycopg
import uvloop

logging.disable(logging.WARNING)
app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=sys.argv[1], min_size=2, max_size=10))


@app.task(name="noop")
async def do_nothing() -> None:
    pass


async def drain(dsn: str, tasks: int, batch: int) -> float:
    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        await do_nothing.batch_defer_async(*[{}] * tasks)
        with psycopg.connect(dsn, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
            connection.execute("CHECKPOINT")
            [(started,)] = connection.execute("SELECT clock_timestamp()")
            await app.run_worker_async(concurrency=batch, wait=False, listen_notify=False)
            [(done, ended)] = connection.execute(
                "SELECT count(*), max(at) FROM procrastinate_events WHERE type = 'succeeded'"
            )
    assert done == tasks, done
    return float((ended - started).total_seconds())


print(uvloop.run(drain(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
