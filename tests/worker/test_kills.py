import random
import subprocess
import sys
import time

from tests.support.bulk import insert_tasks

TASKS = 2000
WORKER = """
import time
from taskdb import Worker

def handler(job):
    time.sleep(0.02)
    return {"by": job.session}

Worker(handler, batch=10, lease=1, no_notify=True).run()
"""


def test_eight_workers_killed_at_random_complete_each_task_exactly_once(cli, store):
    insert_tasks(store, TASKS)
    chance, kills = random.Random(4), 0
    workers = [subprocess.Popen([sys.executable, "-c", WORKER]) for _ in range(8)]
    deadline = time.monotonic() + 150
    try:
        while (done := store.value("SELECT count(*) FROM tasks.tasks WHERE status = 'completed'")) < TASKS:
            assert time.monotonic() < deadline
            # Paced by progress, so that a slow machine sees as many kills as a fast one.
            if done > 100 * (kills + 1):
                victim = workers.pop(chance.randrange(8))
                victim.kill()
                victim.wait()
                workers.append(subprocess.Popen([sys.executable, "-c", WORKER]))
                kills += 1
            time.sleep(chance.uniform(0.01, 0.1))
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()

    ((accepted, lost),) = store.sql(
        "SELECT count(*) FILTER (WHERE a.status = 'completed' AND number = accepted_attempt"
        " AND output ->> 'by' = a.session),"
        " count(*) FILTER (WHERE a.status = 'timed_out')"
        " FROM tasks.task_attempts a JOIN tasks.tasks ON id = task_id"
    )
    assert (accepted, kills >= 10, lost > 0) == (TASKS, True, True)
    assert store.value("SELECT count(*) FROM tasks.task_attempts") == TASKS + lost
    assert store.value("SELECT count(*) FROM tasks.task_events WHERE to_status = 'completed'") == TASKS
