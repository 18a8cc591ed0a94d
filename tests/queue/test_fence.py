import pytest

from taskdb import Conflict, Forbidden, LeaseLost
from tests.support.orders import post
from tests.support.queue import history, typed


def writes(client, task, **attempt):
    return {
        "heartbeat": lambda: client.heartbeat(task, **attempt),
        "submit": lambda: client.submit(task, summary="stale", **attempt),
        "fail": lambda: client.fail(task, **attempt),
        "release": lambda: client.release(task, **attempt),
        "done": lambda: client.done(task, **attempt),
        "pause": lambda: client.update(task, status="paused", **attempt),
        "take back": lambda: client.update(task, status="pending", **attempt),
        "edit": lambda: client.update(task, description="stale", **attempt),
        "message": lambda: client.add_messages(task, [{"text": "stale"}], **attempt),
        "upload": lambda: client.upload_artifact(task, b"stale", **attempt),
        "checkpoint": lambda: client.save_checkpoint(task, b"stale", **attempt),
    }


def assert_refused(store, calls, error, but=()):
    before = store.snapshot()
    for name in calls.keys() - set(but):
        with pytest.raises(error):
            calls[name]()
    assert store.snapshot() == before


@pytest.mark.parametrize("attempt", [{}, {"attempt": 1}])
def test_a_replaced_agent_cant_overwrite_its_successor(store, ada, bob, attempt):
    task = ada.add("contested", scope="fleet")["id"]
    ada.claim()
    store.move_clock("2 hours")
    stale = writes(ada, task, **attempt)
    assert_refused(store, stale, LeaseLost, but=["edit"])

    bob.claim()
    assert_refused(store, stale, LeaseLost)

    bob.submit(task, summary="bob's")
    assert_refused(store, stale, LeaseLost, but=["edit"])
    assert ada.attempts(task, accepted_only=True)["items"][0]["summary"] == "bob's"


def test_after_a_timeout_of_its_own_a_profile_must_name_the_attempt(store, ada):
    task = ada.add("contested")["id"]
    ada.claim()
    store.move_clock("2 hours")
    assert ada.claim()["attempt"] == 2

    assert_refused(store, writes(ada, task), Conflict)
    assert_refused(store, writes(ada, task, attempt=1), LeaseLost)
    assert_refused(store, writes(ada, task, attempt=3), LeaseLost)
    assert [ada.done(task, attempt=2)["changed"] for _ in range(2)] == [True, False]
    assert history(ada, task) == ("completed", ["lease_expired", "completed"])


@pytest.mark.parametrize("ending", ["timeout", "release"])
def test_sessions_tell_a_profiles_attempts_apart(store, ada, ending):
    old, new = (store.client("ada", session=name) for name in ("old", "new"))
    task = ada.add("contested")["id"]
    old.claim()
    store.move_clock("2 hours") if ending == "timeout" else ada.release(task)
    new.claim()
    assert_refused(store, writes(old, task), LeaseLost)
    assert new.submit(task)["accepted_attempt"] == 2


def test_an_editor_that_lost_a_lease_can_still_note_edit_and_cancel(store, ada, bob):
    task = ada.add("mine", scope="fleet")["id"]
    ada.claim()
    store.move_clock("2 hours")
    assert ada.update(task, priority=3)["status"] == "pending"
    bob.claim()
    ada.note(task, "what I had found")
    with pytest.raises(LeaseLost):
        ada.note(task, "fenced", attempt=1)
    assert ada.cancel(task)["status"] == "cancelled"


def test_only_the_claimant_ends_an_attempt(store, ada, bob):
    task = typed(ada, assignee="bob")
    editors = ["done", "pause", "take back", "edit"]
    assert_refused(store, writes(ada, task), Conflict, but=editors)
    bob.claim(start=True)
    assert_refused(store, writes(ada, task), Forbidden, but=editors)
    assert_refused(store, writes(store.client("owner"), task, attempt=1), Forbidden)


def test_submitting_the_same_result_twice_is_harmless_also_from_the_archive(store, ada):
    task = typed(ada)
    ada.claim(start=True)
    first = ada.submit(task, {"summary": "s", "n": 1})
    ada.save_end()
    before = store.snapshot()
    again = ada.submit(task, {"n": 1.0, "summary": "s"})
    assert (again["changed"], again["output_cid"]) == (False, first["output_cid"])
    with pytest.raises(Conflict, match="another result"):
        ada.submit(task, {"summary": "s", "n": 2})
    assert store.snapshot() == before


def test_a_submit_that_races_a_cancel_loses_cleanly(store, ada, bob):
    task = typed(ada, assignee="bob")
    bob.claim(start=True)
    outcome = store.race(lambda c: c.cancel(task), lambda c: c.submit(task, summary="s"), names=("ada", "bob"))
    assert isinstance(outcome.exception(), LeaseLost)
    assert history(ada, task) == ("cancelled", ["cancelled"])


def test_a_refused_item_doesnt_cost_the_rest_of_its_batch(store, ada, bob):
    good, invalid, unsendable, cancelled, plain = *(typed(ada) for _ in range(4)), ada.add("plain")["id"]
    waiting = ada.add("waiting", depends_on=[good, plain])["id"]
    hidden = bob.add("hidden")["id"]
    claims = [*ada.claim_many(start=True), bob.claim()]
    ada.cancel(cancelled)
    renewals = ada.heartbeat_many(claims)
    assert [(r["held"], r["attempt_status"]) for r in renewals[2:]] == [
        *((True, "running"), (False, "cancelled"), (True, "running"), (False, None))
    ]

    outputs = {good: {"summary": "s"}, invalid: {"summary": 1}, unsendable: {"summary": "\0"}}
    outputs |= {cancelled: {"summary": "s"}, hidden: None, plain: [1]}
    items = [{"id": task, "attempt": 1, "output": output} for task, output in outputs.items()]
    batch = ada.submit_many([*items, items[0]])

    codes = [item["error"]["code"] if "error" in item else item["changed"] for item in batch["items"]]
    assert codes == [True, "invalid", "invalid", "lease_lost", "not_found", True, "invalid"]
    assert batch["unblocked"] == [waiting]
    assert [ada.attempts(task)["items"][0]["output"] for task in (good, plain)] == [{"summary": "s"}, [1]]
    assert ada.submit_many(items[:1])["items"][0] == batch["items"][0] | {"changed": False}


@pytest.mark.parametrize("result", [{}, {"summary": None}], ids=["in bulk", "one by one"])
def test_a_batch_without_results_obeys_the_fence(store, ada, bob, result):
    names = ("good", "replaced", "lapsed", "started", "theirs")
    good, replaced, lapsed, started, theirs = tasks = [ada.add(name, scope="fleet")["id"] for name in names]
    unstarted, order = typed(ada), post(bob, assignee="ada")
    waiting = ada.add("waiting", depends_on=[good])["id"]
    for task in (good, replaced, unstarted, order):
        ada.claim(task)
    ada.release(replaced), ada.claim(replaced), ada.claim(lapsed, lease=10), ada.start(started), bob.claim(theirs)
    store.move_clock("11 seconds")

    items = [{"id": task, "attempt": 1, **result} for task in (*tasks, unstarted, order, good)]
    batch = ada.call("task_submit_many", {"items": items})

    codes = [item["error"]["code"] if "error" in item else item["changed"] for item in batch["items"]]
    assert codes == [True, "lease_lost", "lease_lost", True, "forbidden", "conflict", True, "invalid"]
    assert batch["unblocked"] == [waiting]
    assert history(ada, good) == history(ada, started) == ("completed", ["completed"])
    assert [ada.show(task)["status"] for task in (replaced, theirs, order)] == ["in_progress", "in_progress", "review"]
    assert ada.events(good)["items"][-1]["detail"] == {"outcome": "completed"}
