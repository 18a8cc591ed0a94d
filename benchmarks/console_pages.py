"""Each page of the console with 100,000 tasks, against its time with 1,000. The two servers take turns."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import requests
from sample_store import PROFILE, REPO, environment_for, sample_store

from taskdb import Client
from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER
from taskdb.db.private.store import PrivateStore

SMALL = 1000
LARGE = 100_000
ROUNDS = 15
TARGET_RATIO = 2

PAGES = (
    "/",
    "/board",
    f"/board?repo={REPO}",
    "/tasks",
    "/tasks?status=completed",
    "/tasks?blocked=1",
    "/tasks?q=dashboard",
    "/tasks?q=ashboar",
    "/tasks?q=okens.py",
    "/tasks?q=nowhere",
    "/tasks?q={short}",
    "/tasks/{task}",
    "/tasks/{story}",
    "/agents",
    "/runs",
    "/new",
    "/facts",
    "/health",
)

# The rest are copies, spread over a year: of every 100, 3 are open, 2 cancelled and 95 completed, and 1 in 500 has
# failed. Those older than a week are archived. Each has its original's events and search text.
_COPY = """
CREATE TEMP TABLE originals AS
SELECT id, to_jsonb(t) AS fields, status = 'pending' AS is_open, row_number() OVER (PARTITION BY status) - 1 AS place
FROM tasks.tasks t WHERE kind IS NULL AND NOT blocked AND status IN ('pending', 'completed');
CREATE TEMP TABLE copies AS
SELECT o.id AS original, gen_random_uuid() AS id, n, fields, is_open, moment,
    NOT is_open AND moment < now() - interval '7 days' AS is_archived,
    CASE WHEN is_open THEN 'pending' WHEN n % 500 = 99 THEN 'failed' WHEN n % 100 < 5 THEN 'cancelled'
        ELSE 'completed' END AS status
FROM generate_series(1, {copies}) n JOIN originals o ON is_open = (n % 100 < 3) AND place = n % 199,
    LATERAL (SELECT now() - interval '365 days' * (1 - n / {copies}.0)) at (moment);
CREATE TEMP VIEW copied AS
SELECT t.* FROM copies c, jsonb_populate_record(NULL::tasks.tasks, fields || jsonb_build_object(
    'id', c.id, 'status', c.status, 'created_at', moment, 'updated_at', moment, 'arrival', 1000000 + n,
    'finished_at', CASE WHEN NOT is_open THEN moment END, 'archived_at', CASE WHEN is_archived THEN moment END)) t;
INSERT INTO tasks.tasks SELECT * FROM copied WHERE archived_at IS NULL;
INSERT INTO tasks.task_archive SELECT * FROM copied WHERE archived_at IS NOT NULL;
INSERT INTO tasks.task_events (task_id, kind, actor, from_status, to_status, created_at, position)
SELECT id, kind, fields ->> 'created_by', from_status, to_status, moment, 1000000 + 3 * n + step
FROM copies, LATERAL (VALUES
    (0, 'created', NULL, 'pending'), (1, 'status_changed', 'pending', 'in_progress'),
    (2, 'status_changed', 'in_progress', status)) happened (step, kind, from_status, to_status)
WHERE step = 0 OR NOT is_open ORDER BY n, step;
INSERT INTO tasks_internal.search_documents
SELECT id, 0, document, moment FROM copies JOIN tasks_internal.search_documents ON task_id = original ORDER BY n"""


def add_a_night(client: Client) -> dict[str, str]:
    """What both stores have alike. Returns the ids that the addresses need."""
    slices = [{"key": f"s{n}", "content": f"Slice {n}", "depends_on": [f"s{n // 2}"][:n]} for n in range(12)]
    planned = client.plan(slices, story="Password reset")
    task = planned["ids"]["s0"]
    client.start(task)
    client.note(task, "The expiry is in src/tokens.py.")
    client.ask(task, "How long does a token last?", ["An hour", "A day"])
    # Enough to fill the first page in both stores. Else it would compare a few cards with a page of them.
    for n in range(25):
        client.fail(client.add(f"Failure {n}", status="in_progress")["id"], "The check failed.")
    for n in range(5):
        client.remember(f"Fact {n} about the repository.", repo=REPO)
        client.call("run_start", {"task": "summary", "model": "local", "input": "Some words. " * 50})
    client.call("worker_report", {"id": str(uuid4()), "repo": REPO, "slots": [{"task_id": task}]})
    return {"task": task, "short": task[:8], "story": str(planned["story"])}


def grow(store: PrivateStore, size: int) -> None:
    with driver.connect(store.layout.connection_params(SUPERUSER, None)) as connection:
        if size > SMALL:
            connection.execute(_COPY.format(copies=size - SMALL))
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


@contextmanager
def console(size: int) -> Iterator[tuple[requests.Session, list[str]]]:
    """A browser that is signed in as the owner, and the address of each page."""
    with sample_store(SMALL) as store:
        grow(store, size)
        with Client(PROFILE, home=store.layout.home) as client:
            ids = add_a_night(client)
        command = [str(Path(sys.executable).with_name("task-db")), "serve", "--port", "0"]
        with (
            subprocess.Popen(command, env=environment_for(store), stdout=subprocess.PIPE, text=True) as server,
            requests.Session() as browser,
        ):
            try:
                assert server.stdout is not None
                link = next(found for line in server.stdout if (found := re.search(r"(http\S+)/login\S+", line)))
                browser.trust_env = False
                browser.get(link[0]).raise_for_status()
                yield browser, [link[1] + page.format(**ids) for page in PAGES]
            finally:
                server.terminate()


def milliseconds(browser: requests.Session, address: str) -> float:
    began = time.perf_counter()
    response = browser.get(address, allow_redirects=False)
    assert response.status_code == 200, f"{address} answered {response.status_code}"
    return 1000 * (time.perf_counter() - began)


def measure() -> bool:
    ratios: list[float] = []
    with console(SMALL) as (small, small_pages), console(LARGE) as (large, large_pages):
        print(f"  {'median ms':28} {SMALL:8,} {LARGE:8,}")
        for page, few, many in zip(PAGES, small_pages, large_pages, strict=True):
            rounds = [(milliseconds(small, few), milliseconds(large, many)) for _ in range(ROUNDS)]
            before, after = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(after / before)
            slowest = max(taken for _, taken in rounds)
            print(f"  {page:28} {before:8.1f} {after:8.1f}  {ratios[-1]:4.1f} times (slowest {slowest:.0f} ms)")
    return max(ratios) <= TARGET_RATIO
