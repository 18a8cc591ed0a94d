"""drain_taskdb.py DSN TASKS BATCH: prints the seconds from a worker's start to its last stored completion."""

import sys

import psycopg

from taskdb import Admin, Client, Worker


def drain(dsn: str, tasks: int, batch: int) -> float:
    with Admin(dsn=dsn) as admin:
        admin.apply_schema()
        agent_dsn = admin.add_agent("ada")["dsn"]
    with psycopg.connect(agent_dsn, autocommit=True) as connection:
        connection.execute(
            """SELECT count(tasks.task_upsert('{"content": "noop"}')) FROM generate_series(1, %s)""", [tasks]
        )
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
        [(started,)] = connection.execute("SELECT clock_timestamp()")
        with Client("ada", dsn=agent_dsn) as client:
            Worker(lambda job: None, client=client, batch=batch).run(until_empty=True)
        [(done, ended)] = connection.execute(
            "SELECT count(*), max(ended_at) FROM tasks.task_attempts WHERE status = 'completed'"
        )
    assert done == tasks, done
    return float((ended - started).total_seconds())


print(drain(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
