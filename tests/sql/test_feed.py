"""However a page of events is found, it is what row security shows, in the order of the feed."""

import random
from datetime import UTC, datetime, timedelta

from taskdb import Client
from tests.support.store import in_background, wait_until

STRETCHES = "SELECT count(*) FROM tasks_internal.feed_stretches"


def import_tasks(client, count, name="moved"):
    client.call("task_import", {"tasks": [{"key": f"{name}-{n}", "content": "Moved in"} for n in range(count)]})


def every_page(client, **args):
    events, after = [], None
    while True:
        page = client.call("event_list", args | {"after": after})
        events += [(event["id"], int(event["cursor"])) for event in page["items"]]
        if not (after := page["next"]):
            return events, page["total"]


def test_each_way_of_finding_events_gives_what_row_security_shows(store, admin, ada, bob, owner):
    cy, chance = store.client("cy"), random.Random(5)
    admin.add_team("crew", ["ada", "bob"])
    shared, secret = ada.add("shared", assignee="cy")["id"], ada.add("secret")["id"]
    ada.add_dependency(shared, secret, type="relates")
    run = cy.call("run_start", {"task": "label", "model": "m", "input": {}})["id"]
    cy.call("run_finish", {"id": run, "output": {}})
    bob.call("run_start", {"task": "label", "model": "m", "input": {}})
    import_tasks(ada, 300)
    ada.events()
    import_tasks(bob, 1200)
    ada.events()
    pruned = cy.done(cy.add("pruned")["id"])["id"]
    cy.call("task_archive_old")
    cy.call("task_prune", {"older_than": "0"})
    store.sql(
        "INSERT INTO tasks.task_events (task_id, kind, actor, created_at)"
        " SELECT %s, 'noted', 'ada', now() FROM generate_series(1, 1000)",
        [busy := ada.add("busy", team="crew")["id"]],
    )
    ada.update(ada.add("reassigned", assignee="cy")["id"], assignee="bob")
    ada.update(ada.add("published")["id"], scope="fleet")
    cy.done(cy.add("archived")["id"])
    cy.call("task_archive_old")
    store.move_clock("2 hours")
    ada.note(shared, "later")
    bob.add("later")
    places = dict(every_page(owner, limit=5000)[0])
    assert store.value(STRETCHES) == 2
    assert list(places) == sorted(places, reverse=True)

    now = datetime.now(UTC)
    for name in ("ada", "bob", "cy", "owner"):
        client, connection = store.client(name), store.connect(name)
        seen = connection.execute("SELECT id, task_id::text, created_at FROM tasks.task_events ORDER BY id").fetchall()
        assert any(task == pruned for _, task, _ in seen) == (name == "owner")
        for task in [None, *{shared, busy} & {task for _, task, _ in seen}]:
            for since in (None, now - timedelta(hours=1), now + timedelta(hours=1)):
                wanted = [(id, places[id]) for id, of, at in seen if task in (None, of) and at >= (since or at)]
                order = chance.choice(["oldest", "newest"])
                limit = chance.randint(len(wanted) // 3 + 1, len(wanted) + 1)
                found = every_page(client, id=task, since=since and since.isoformat(), order=order, limit=limit)
                assert found == (wanted[:: 1 if order == "oldest" else -1], len(wanted)), (name, task, since, order)
    assert cy.call("task_show", {"id": shared, "limit": 1})["events_total"] == 2
    assert ada.call("task_show", {"id": shared, "limit": 1})["events_total"] == 3


def test_a_large_backlog_is_numbered_without_writing_it_and_the_sweep_keeps_its_cursors(store, admin, ada):
    ada.add("first")
    ada.events()
    import_tasks(ada, 1200)
    ada.events()
    ada.add("last")
    before = every_page(ada, order="oldest", limit=500)
    assert [cursor for _, cursor in before[0]] == list(range(1, 1203))
    assert store.value("SELECT count(position) FROM tasks.task_events") == 2

    store.sql("SELECT tasks_internal.write_out_stretches(700)")
    assert every_page(ada, order="oldest", limit=500) == before
    admin.sweep()
    assert store.sql("SELECT id, position FROM tasks.task_events ORDER BY id") == before[0]
    assert (every_page(ada, order="oldest", limit=500), store.value(STRETCHES)) == (before, 0)


def test_an_event_that_commits_long_after_a_large_backlog_is_not_skipped(store, ada):
    ada.add("first")
    with (slow := store.connect("ada")).transaction():
        late = Client(connection=slow).add("late")["id"]
        import_tasks(ada, 1200)
        head = ada.events()["head"]
    assert [event["task_id"] for event in ada.events(order="oldest", after=head)["items"]] == [late]


def test_a_reader_waits_a_moment_for_a_writer_rather_than_write_a_large_backlog(store, ada):
    with (slow := store.connect("ada")).transaction():
        late = Client(connection=slow).add("late")["id"]
        import_tasks(ada, 1000)
        # The gap in the ids makes the backlog look large enough to wait for.
        store.sql("SELECT setval(pg_get_serial_sequence('tasks.task_events', 'id'), 1000000)")
        ada.add("last")
        reading = in_background(ada.events, order="oldest")
        sleepers = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
        wait_until(lambda: store.value(sleepers))
    assert (reading.result(20)["items"][0]["task_id"], store.value(STRETCHES)) == (late, 1)
