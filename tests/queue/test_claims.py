from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from taskdb import Client, Conflict, Forbidden, Invalid, NotFound
from taskdb.client import claims
from taskdb.db.listener import Listener
from tests.support.queue import history, typed
from tests.support.server import not_behind_a_pooler
from tests.support.store import wait_until


def claimed(client, **filters):
    return [task["content"] for task in client.claim_many(50, **filters)]


def test_claims_go_by_priority_then_age_across_lanes(ada, bob, crew):
    ada.add("old fleet", scope="fleet")
    bob.add("own", repo="site")
    ada.add("team", team=crew, priority=2)
    ada.add("assigned", assignee="bob", priority=3)
    ada.add("allowed", allowed_profiles=["bob", "cy"], priority=2)
    ada.add("hidden", priority=3)
    ada.add("another's", scope="fleet", assignee="cy", priority=3)
    ada.add("blocked", scope="fleet", priority=3, depends_on=[ada.add("story", kind="story", scope="fleet")["id"]])
    order = ["assigned", "team", "allowed", "old fleet", "own"]

    assert [task["content"] for task in bob.ready()["items"]] == order
    assert [bob.claim()["content"], *claimed(bob)] == order
    assert bob.claim() is None


def test_filters_choose_what_is_claimed(ada):
    typed(ada, "typed")
    ada.add("untrusted", source="inbox", priority=3)
    ada.add("elsewhere", repo="other", priority=3)
    ada.add("tagged", tags=["a", "b"])
    ada.add("project", project="site")
    ada.add("fleet", scope="fleet")
    ada.add("here", repo="this")

    assert claimed(ada, tags=["b"]) == ["tagged"]
    assert claimed(ada, project="site") == ["project"]
    assert claimed(ada, repo="this", trusted_only=True, only_mine=True, except_types=["freeform"]) == ["here"]
    assert claimed(ada, types=["FreeForm"]) == ["typed"]
    with pytest.raises(Invalid, match="unknown type"):
        ada.claim(types=["freefrom"])
    assert claimed(ada) == ["untrusted", "elsewhere", "fleet"]


def test_a_named_claim_says_why_it_is_refused(store, ada, bob):
    first = ada.add("first", scope="fleet")["id"]
    cases = [
        (NotFound, "no task", ada.add("hidden")),
        (Forbidden, "assigned to cy", ada.add("x", scope="fleet", assignee="cy")),
        (Forbidden, "only ada, cy may", ada.add("x", scope="fleet", allowed_profiles=["CY", "ada"])),
        (Invalid, "story", bob.add("x", kind="story")),
        (Conflict, "is completed", bob.add("x", status="completed")),
        (Conflict, "ada holds", ada.add("x", scope="fleet", status="in_progress")),
        (Conflict, f"{first[:8]} must be completed", bob.add("x", depends_on=[first])),
    ]
    before = store.snapshot()
    for error, message, task in cases:
        with pytest.raises(error, match=message):
            bob.claim(task["id"])
    with pytest.raises(Conflict, match="filters"):
        bob.claim(first, project="site")
    with pytest.raises(Forbidden):
        bob.start(cases[2][2]["id"])
    for lease in (0, 3601, "soon"):
        with pytest.raises(Invalid, match="lease"):
            bob.claim(first, lease=lease)
    assert store.snapshot() == before


@pytest.mark.parametrize("named", [True, False])
def test_of_eight_claimers_exactly_one_wins(store, ada, named):
    clients = [store.client(name) for name in ("ada", "ada", "ada", "bob", "bob", "bob", "cy", "cy")]
    together = Barrier(8)

    def claim(client, task_id):
        together.wait()
        try:
            return client.claim(task_id if named else None)
        except Conflict:
            return None

    with ThreadPoolExecutor(8) as pool:
        for _ in range(5):
            task = ada.add("wanted", scope="fleet")["id"]
            assert len(list(filter(None, pool.map(claim, clients, [task] * 8)))) == 1
            assert history(ada, task) == ("in_progress", ["running"])


def test_a_claim_in_flight_hides_only_the_task_that_it_took(store, ada):
    for repo in ("a", "b", "c"):
        ada.add(repo, repo=repo)
    connection = store.connect("ada")
    with connection.transaction():
        assert Client(connection=connection).claim()["content"] == "a"
        assert claimed(ada) == ["b", "c"]


def test_a_session_that_claims_again_gets_the_same_attempt(store, ada):
    first, second = (ada.add(title)["id"] for title in ("first", "second"))
    session = store.client("ada", session="s1")
    assert session.claim()["id"] == first

    for again in (session.claim(), session.claim(first)):
        assert (again["id"], again["attempt"], again["changed"]) == (first, 1, False)
    other = store.client("ada", session="s2")
    for take in (ada.claim, other.claim, other.start):
        with pytest.raises(Conflict, match="a session of yours"):
            take(first)
    assert session.claim(another=True)["id"] == second


def test_switch_leaves_typed_tasks_and_other_sessions_claims_alone(store, ada):
    plain, wanted = ada.add("plain")["id"], ada.add("wanted")["id"]
    store.client("ada", session="worker").claim(plain)
    ada.claim(typed(ada))
    assert ada.switch(wanted)["paused"] is None


def test_claiming_a_slice_starts_its_story_and_finishing_says_what_it_unblocked(ada):
    story = ada.add("story", kind="story")["id"]
    first = ada.add("first", parent_id=story)["id"]
    second = ada.add("second", parent_id=story, depends_on=[first])["id"]
    assert claimed(ada) == ["first"]
    assert ada.show(story)["status"] == "in_progress"
    assert ada.submit(first)["unblocked"] == [second]


@not_behind_a_pooler
def test_a_waiting_claim_is_woken_by_new_and_by_unblocked_work(ada, bob, monkeypatch):
    monkeypatch.setattr(claims, "POLL_SECONDS", 600)
    first = ada.add("first")["id"]
    ada.add("unblocked", assignee="bob", depends_on=[first])
    waits, wait = [], Listener.wait
    monkeypatch.setattr(Listener, "wait", lambda *arguments: (waits.append(1), wait(*arguments)))
    with ThreadPoolExecutor(1) as pool:
        for title, cause in (("new", lambda: ada.add("new", assignee="bob")), ("unblocked", lambda: ada.done(first))):
            waits.clear()
            waiting = pool.submit(bob.claim, wait=40)
            # The first wait only begins to listen.
            wait_until(lambda: len(waits) > 1)
            cause()
            assert waiting.result(timeout=20)["content"] == title
    assert bob.claim(wait=0.05) is None


@not_behind_a_pooler
def test_nothing_is_announced_while_nobody_waits(store, ada, bob):
    connection = store.connect("cy")
    connection.execute("LISTEN task_db_work")
    ada.add("quiet")
    assert list(connection.notifies(timeout=0.1)) == []
    bob.claim(wait=0)
    ada.add("secret title")
    assert [notice.payload for notice in connection.notifies(timeout=20, stop_after=1)] == [""]
