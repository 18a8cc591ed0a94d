"""A batch claim with `after` goes on from a task, and so doesn't read past the ones that were claimed before it."""

import uuid
from collections import Counter

import pytest

from taskdb import Client, Invalid, Worker
from tests.queue.test_plans import ROWS_READ
from tests.support.bulk import insert_tasks


def ids(claims):
    return [claim["id"] for claim in claims]


@pytest.fixture(params=["one lane", "two lanes"])
def repos(request):
    return ["site", "site" if request.param == "one lane" else "api"]


def test_it_takes_what_follows_and_then_returns_to_the_head(ada):
    tasks = [ada.add("plain")["id"] for _ in range(5)]
    assert ids(ada.claim_many(2)) == tasks[:2]
    ada.release(tasks[0], "not now")
    assert ids(ada.claim_many(2, after=tasks[1])) == tasks[2:4]
    assert ids(ada.claim_many(1, after=tasks[3])) == [tasks[4]]
    assert ids(ada.claim_many(2, after=tasks[4])) == [tasks[0]]
    assert ada.claim_many(2, after=tasks[4]) == []


def test_it_stays_in_one_lane_until_that_is_empty(ada):
    site, api, more_site, more_api = (ada.add("plain", repo=repo)["id"] for repo in ("site", "api") * 2)
    assert ids(ada.claim_many(1)) == [site]
    assert ids(ada.claim_many(5, after=site)) == [more_site]
    assert ids(ada.claim_many(5, after=more_site)) == [api, more_api]


@pytest.mark.parametrize(
    ("fields", "filters"),
    [
        ({"assignee": "bob"}, {}),
        ({"scope": "fleet", "assignee": "bob"}, {}),
        ({"scope": "fleet", "review": True}, {}),
        ({"repo": "api"}, {"repo": "site"}),
        ({"source": "inbox"}, {"trusted_only": True}),
        ({"scope": "fleet"}, {"only_mine": True}),
        ({}, {"types": ["freeform"]}),
        ({}, {"tags": ["rare"]}),
    ],
)
def test_it_opens_no_lane_that_a_claim_from_the_head_would_leave(ada, fields, filters):
    first, _ = (ada.call("task_upsert", {"content": "not for this claim", **fields})["id"] for _ in range(2))
    assert ada.claim_many(after=first, **filters) == []


def test_a_task_that_the_caller_cannot_see_is_no_place_to_go_on_from(ada, bob):
    first, hidden, second = ada.add("mine")["id"], bob.add("his")["id"], ada.add("mine")["id"]
    assert ids(ada.claim_many(1, after=hidden)) == [first]
    assert ids(ada.claim_many(5, after=str(uuid.uuid4()))) == [second]
    with pytest.raises(Invalid, match="whole task id"):
        ada.claim_many(after=first[:8])


def test_it_reads_no_dead_entries_behind_an_old_transaction(store, ada, repos):
    for repo in repos:
        insert_tasks(store, 600, repo=f"'{repo}'")
    store.sql("ANALYZE")
    backup, connection = store.connect("bob"), store.connect("ada")
    with backup.transaction():
        backup.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        latest = ada.claim_many(1000)[-1]["id"]

        def rows_read(**options):
            with connection.transaction():
                before = connection.execute(ROWS_READ).fetchone()[0]
                assert len(Client(connection=connection).claim_many(10, **options)) == 10
                return connection.execute(ROWS_READ).fetchone()[0] - before

        assert rows_read(after=latest) < 200 < 1000 < rows_read()


def test_a_fast_worker_still_notices_an_urgent_task(store, ada):
    insert_tasks(store, 3000)
    order = []

    def handler(job):
        if not order:
            ada.add("urgent", priority=3)
        order.append(job.task["content"])
        if job.task["content"] == "urgent":
            worker.stop()

    worker = Worker(handler, client=ada, batch=2)
    worker.run(until_empty=True)
    assert order.index("urgent") < 2000


def test_a_slow_handler_gets_no_batch_ahead_of_its_own(store, ada):
    insert_tasks(store, 6)
    held = []

    def handler(job):
        job.stopped.wait(0.05)
        held.append(6 - ada.ready()["total"])

    Worker(handler, client=ada, batch=2).run(until_empty=True)
    assert held == [2, 2, 4, 4, 6, 6]


def test_a_deep_queue_is_done_once_although_two_claims_run_at_a_time_and_replies_are_lost(store, relay):
    insert_tasks(store, 600)
    runs, losses = Counter(), []

    def handler(job):
        runs[job.id] += 1
        if len(runs) % 100 == 0 and len(runs) < 600:
            losses.append(relay.drop_reply(b"task_claim_many"))

    with Client("ada", dsn=relay.dsn(store.params("ada"))) as client:
        tally = Worker(handler, client=client, batch=3).run(until_empty=True)
    assert any(loss.is_set() for loss in losses)
    assert (tally["completed"], len(runs), set(runs.values())) == (600, 600, {1})
    assert store.sql("SELECT status, count(*) FROM tasks.task_attempts GROUP BY 1") == [("completed", 600)]


def test_a_fast_worker_that_is_stopped_leaves_nothing_held(store, ada):
    insert_tasks(store, 2000)
    done = []

    def handler(job):
        done.append(job.id)
        if len(done) == 200:
            worker.stop()

    worker = Worker(handler, client=ada, batch=5)
    assert worker.run()["completed"] == len(done) < 2000
    assert ada.list(status="in_progress")["total"] == 0
