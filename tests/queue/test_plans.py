"""A claim reads rows in proportion to its batch, whatever else is in the table."""

import pytest

from taskdb import Client
from tests.support.bulk import insert_tasks
from tests.support.queue import typed

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)"""


@pytest.mark.parametrize(("crowd", "statistics"), [(100_000, "fresh"), (3000, "from when the table was small")])
def test_a_claim_skips_blocked_tasks_and_other_profiles(store, ada, crew, crowd, statistics):
    connection = store.connect("bob")
    bob = Client(connection=connection)

    def work(batch, **filters):
        claims = bob.claim_many(batch, start=True, **filters) if batch else [bob.claim(start=True, **filters)]
        bob.heartbeat_many(claims)
        bob.submit_many(
            [{"id": c["id"], "attempt": 1, "summary": "s" if n % 2 else None} for n, c in enumerate(claims)]
        )
        return len(claims)

    store.sql("ANALYZE")
    # Often enough for PostgreSQL to settle on cached plans.
    for batch in (0, 1, 2) * 4:
        typed(bob), ada.add("x", team=crew)
        work(batch)
    work(100)

    insert_tasks(store, crowd, created_by="'bob'", blocked="true", priority="3")
    insert_tasks(store, crowd, priority="3", assignee="CASE n % 2 WHEN 0 THEN 'cy' END")
    insert_tasks(store, 2000, scope="'team'", team=f"'{crew}'", assignee="'ada'", priority="3")
    insert_tasks(store, 2000, created_by="'bob'", repo="'other'", priority="3")
    insert_tasks(store, 2000, created_by="'bob'", source="'inbox'", priority="3")
    insert_tasks(store, 2000, created_by="'bob'")
    insert_tasks(store, 2000, scope="'fleet'")
    typed(bob)
    ada.claim_many(1000)
    if statistics == "fresh":
        store.sql("ANALYZE")

    rows = {}
    for name, batch, filters in [
        *((f"batch of {size}", size, {}) for size in (0, 1, 10, 100)),
        ("one lane", 100, {"only_mine": True, "except_types": ["freeform"]}),
        ("rare type", 1, {"types": ["freeform"]}),
    ]:
        with connection.transaction():
            before = connection.execute(ROWS_READ).fetchone()[0]
            assert work(batch, repo="site", trusted_only=True, **filters) == max(batch, 1)
            rows[name] = (connection.execute(ROWS_READ).fetchone()[0] - before, 200 + 60 * batch)
    assert all(0 < read < limit for read, limit in rows.values()), str(rows)
