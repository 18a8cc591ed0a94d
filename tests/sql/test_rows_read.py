"""The rows that a call reads grow with its page, not with the table."""

import pytest

from taskdb import Client
from tests.support.bulk import insert_tasks

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)"""


@pytest.mark.parametrize("statistics", ["fresh", "from when the table was small"])
def test_everyday_calls_skip_what_they_dont_return(store, ada, statistics):
    story = ada.add("story", kind="story")["id"]
    task = ada.add("rare", repo="site", tags=["rare"], parent_id=story, correlation_id="c")["id"]
    connection = store.connect("bob")
    bob = Client(connection=connection)
    ada.update(task, assignee="bob")
    calls = {
        "ready": lambda: bob.ready(repo="site"),
        "tag": lambda: bob.list(tags=["rare"]),
        "status": lambda: bob.list(status="in_progress"),
        "correlation": lambda: bob.list(correlation_id="c"),
        "show": lambda: bob.show(task[:8]),
        "search": lambda: bob.search("rare"),
        "events": lambda: bob.events(task),
        "add": lambda: bob.add("new", depends_on=[task], repo="other"),
        "work": lambda: (bob.switch(task), bob.note(task, "x"), bob.update(task, status="pending")),
        "story": lambda: bob.cancel(bob.add("slice", parent_id=bob.add("story", kind="story")["id"])["parent_id"]),
        "finish": lambda: (bob.done(bob.add("quick")["id"]), bob.save_end()),
    }
    store.sql("ANALYZE tasks.tasks")
    # Often enough for PostgreSQL to settle on cached plans.
    for call in list(calls.values()) * 7:
        call()
    insert_tasks(store, 6000, repo="'site'")
    insert_tasks(store, 3000, created_by="'bob'", repo="'site'", blocked="true")
    insert_tasks(store, 3000, created_by="'bob'", repo="'other'")
    if statistics == "fresh":
        store.sql("ANALYZE tasks.tasks")
    # save-end counts what remains, so it is measured for a profile with few tasks.
    calls["finish"] = lambda: bob.done(bob.add("quick")["id"])
    other = store.connect("cy")
    calls |= {"list": Client(connection=other).list, "save-end": Client(connection=other).save_end}
    calls["brief"] = Client(connection=other).brief

    rows = {}
    for name, call in calls.items():
        used = other if name in ("list", "save-end", "brief") else connection
        with used.transaction():
            before = used.execute(ROWS_READ).fetchone()[0]
            call()
            rows[name] = used.execute(ROWS_READ).fetchone()[0] - before
    assert all(0 < count < 1000 for count in rows.values()), str(rows)
