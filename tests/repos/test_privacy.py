"""A teammate learns nothing of a private task that is tied in every way to shared ones."""

import json

import psycopg
import pytest

from tests.support.landing import land

API, PRIVATE = "acme/api", "Wq8private"
READS = ("tasks", "ready", "board", "activity", "brief", "pending", "facts", "shares", "digest", "questions")


@pytest.fixture
def tied(ada):
    """The ids of the shared tasks, of the private one that they wait for, and of those that they only relate to."""

    def private(**fields):
        words = {"description": PRIVATE, "acceptance": [PRIVATE], "due": "2020-01-01"}
        return ada.add(PRIVATE, repo=API, scope="personal", **words, **fields)["id"]

    ada.remember(PRIVATE, API)
    ada.share(API, ["bob"])
    awaited, finished = private(), land(ada, private())
    tasks = [{"key": "a", "content": "a", "depends_on": [awaited, finished]}, {"key": "b", "content": "b"}]
    plan = ada.plan(tasks, story="shared", default_repo=API, idempotency_key="plan")
    shared = [plan["story"], *plan["ids"].values()]
    unnamed = [private(depends_on=[shared[1]]), private(kind="story", status="paused"), private(every="1d")]
    unnamed.append(ada.done(unnamed[-1])["next_turn"]["id"])
    for link in ("relates", "discovered-from", "duplicates"):
        ada.add_dependency(shared[1], unnamed[0], type=link), ada.add_dependency(unnamed[1], shared[2], type=link)
    ada.note(awaited, PRIVATE), ada.ask(awaited, PRIVATE)
    ada.share(API, ["bob", "cy"], existing=True)
    return shared, awaited, unnamed


def found_in(answers, unnamed):
    text = json.dumps(answers, default=str)
    return [secret for secret in (PRIVATE, *(task_id[:8] for task_id in unnamed)) if secret in text]


def test_no_route_or_error_tells_of_it(tied, http, bob):
    shared, awaited, unnamed = tied
    paths = [f"/v1/{name}" for name in READS]
    paths += [f"/v1/tasks/{task}{part}" for task in shared for part in ("", "/graph", "/events", "/background")]
    replies = list(map(http("bob").get, paths))
    assert {reply.status_code for reply in replies} == {200}
    assert found_in([reply.json() for reply in replies], unnamed) == []
    assert found_in([http("ada").get(paths[0]).json()], unnamed)[0] == PRIVATE
    assert bob.search(PRIVATE) == bob.search("nothing")

    def planned_after(task_id):
        plan = {"tasks": [{"key": "x", "content": "x", "depends_on": [task_id]}], "dry_run": True}
        return http("bob").post("/v1/plans", json=plan).text.replace(task_id, "ID").replace(task_id[:8], "ID")

    assert planned_after(awaited) == planned_after("0f0f0f0f-0000-4000-8000-000000000000")
    answers = [planned_after(shared[1]), http("bob").post(f"/v1/tasks/{shared[1]}/start").json(), bob.cancel(shared[0])]
    assert found_in(answers, unnamed) == []


def test_no_table_that_the_teammate_may_read_holds_it(tied, store):
    rows = []
    with store.connect("bob") as connection:
        for (table,) in store.sql("SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ '^tasks'"):
            try:
                rows += connection.execute(f"SELECT t::text FROM {table} t").fetchall()
            except psycopg.errors.InsufficientPrivilege:
                connection.rollback()
    assert found_in(rows, [tied[0][0]]) == [tied[0][0][:8]]
    assert found_in(rows, tied[2]) == []
