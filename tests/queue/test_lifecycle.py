"""Each arrow and timeout of the queue, on a movable clock."""

import pytest

from taskdb import Client, Conflict, Forbidden, Invalid, LeaseLost, NotFound
from tests.support.queue import finish, history, typed


def test_a_typed_task_is_claimed_then_runs_then_completes(ada):
    task = typed(ada)
    claim = ada.claim()
    assert (claim["attempt"], claim["attempt_status"], claim["input"]) == (1, "claimed", {"brief": "work"})
    for too_early in (lambda: ada.submit(task, summary="x"), lambda: ada.fail(task)):
        with pytest.raises(Conflict, match="has not started"):
            too_early()
    with pytest.raises(NotFound):
        ada.attempts(task, accepted_only=True)

    assert ada.heartbeat(task, progress="40%")["progress"] == 0.4
    assert history(ada, task) == ("in_progress", ["running"])
    ada.submit(task, {"summary": "x"}, usage={"inputTokens": 7})

    (accepted,) = ada.attempts(task, accepted_only=True)["items"]
    assert (accepted["output"], accepted["usage"], accepted["accepted"]) == ({"summary": "x"}, {"inputTokens": 7}, True)
    assert history(ada, task) == ("completed", ["completed"])


ENDINGS = {
    "lease_expired": "301 seconds",
    "released": lambda client, task: client.release(task),
    "flaky": lambda client, task: client.fail(task, code="flaky", retryable=True),
}


@pytest.mark.parametrize("code", ENDINGS)
def test_an_unfinished_attempt_requeues_while_attempts_remain(store, ada, code):
    ending = ENDINGS[code]
    task = typed(ada, max_attempts=2)
    for number, status in ((1, "pending"), (2, "failed")):
        assert ada.claim(start=True)["attempt"] == number
        if callable(ending):
            ending(store.client("ada"), task)
        else:
            store.move_clock(f"{301 * number - 11} seconds")
            assert ada.show(task)["status"] == "in_progress"
            store.move_clock(f"{301 * number} seconds")
        assert history(ada, task) == (status, [code] * number)
    assert ada.claim() is None


def test_a_failure_that_is_not_retryable_ends_the_task(ada):
    task = typed(ada, max_attempts=5)
    ada.claim(start=True)
    assert ada.fail(task, "no such repository", code="NO_REPO")["changed"]
    assert not ada.fail(task, "no such repository", code="NO_REPO")["changed"]
    assert history(ada, task) == ("failed", ["NO_REPO"])


def test_heartbeats_hold_a_claim_across_leases_but_not_past_the_running_timeout(store, ada, bob):
    task = typed(ada, scope="fleet", max_attempts=2, running_timeout=1000, dispatch_timeout="10min")
    bob.claim(lease=100)
    for seconds in range(590, 1590, 90):
        store.move_clock(f"{seconds} seconds")
        assert ada.claim() is None
        bob.heartbeat(task)
    store.move_clock("1595 seconds")
    with pytest.raises(LeaseLost, match="running_total_exceeded"):
        bob.heartbeat(task)
    assert history(ada, task) == ("pending", ["running_total_exceeded"])


def test_only_unclaimed_tasks_expire(store, ada, admin):
    usual, swept, held = typed(ada), typed(ada, claim_within=60), typed(ada, claim_within=60, max_attempts=2)
    plain = ada.add("plain")["id"]
    ada.claim(held, start=True)
    store.move_clock("61 seconds")
    assert admin.sweep()["expired"] == [swept]
    assert ada.show(held)["status"] == "in_progress"
    store.move_clock("89 days")
    assert admin.sweep()["timed_out"] == [held]
    assert (history(ada, held), history(ada, usual)) == (("expired", ["lease_expired"]), ("pending", []))
    store.move_clock("90 days")
    assert [task["id"] for task in ada.claim_many()] == [plain]
    assert ada.show(usual)["status"] == "expired"


@pytest.mark.parametrize("stage", ["pending", "claimed", "running"])
def test_the_holder_learns_of_a_cancel_at_its_next_heartbeat(ada, bob, stage):
    task = typed(ada, assignee="bob")
    if stage != "pending":
        bob.claim(start=stage == "running")
    with pytest.raises(Forbidden):
        bob.cancel(task)
    ada.cancel(task, "not needed")
    assert history(ada, task) == ("cancelled", [] if stage == "pending" else ["cancelled"])
    if stage != "pending":
        beat = bob.heartbeat(task)
        assert (beat["cancelled"], beat["cancel_reason"], beat["status"]) == (True, "not needed", "cancelled")
        with pytest.raises(LeaseLost, match="cancelled: not needed"):
            bob.submit(task, summary="too late")


def test_update_can_only_cancel_a_typed_task(ada):
    pending, running, completed = typed(ada), typed(ada), typed(ada)
    ada.claim(running, start=True)
    finish(ada, completed)
    for task in (pending, running, completed):
        for status in {"pending", "in_progress", "paused", "completed", "failed", "expired"} - {
            ada.show(task)["status"]
        }:
            with pytest.raises(Conflict, match="is typed"):
                ada.update(task, status=status, reason="reopen")
    with pytest.raises(Conflict):
        typed(ada, status="completed")
    with pytest.raises(Invalid, match="unknown key"):
        ada.call("task_upsert", {"id": pending, "input": {"brief": "other"}})


def test_an_untyped_claim_runs_at_once_is_renewed_by_writes_and_returns_with_its_notes(store, ada, bob):
    task = ada.add("plain", scope="fleet")["id"]
    assert bob.claim()["attempt_status"] == "running"
    writes = (lambda: bob.note(task, "half done"), lambda: bob.start(task), lambda: bob.upload_artifact(task, b"x"))
    for place, write in enumerate(writes, 1):
        store.move_clock(f"{55 * place} minutes")
        write()
    store.move_clock("220 minutes")
    assert ada.claim() is None

    for number in (2, 3, 4):
        store.move_clock(f"{2 * number} hours")
        assert ada.ready()["total"] == 1
        claim = ada.claim()
        assert (claim["attempt"], [note["text"] for note in claim["notes"]]) == (number, ["half done"])


def test_a_started_task_has_no_lease(store, ada, bob, admin):
    task = ada.add("plain", scope="fleet")["id"]
    bob.start(task)
    store.move_clock("30 days")
    admin.sweep()
    assert ada.claim() is None
    assert bob.submit(task, summary="at last")["status"] == "completed"


def test_a_long_idle_task_that_is_claimed_again_survives_the_sweep(store, ada, admin):
    task = ada.add("idle", source="inbox")["id"]
    ada.claim()
    store.move_clock("30 days")
    ada.claim()
    for minutes in (0, 50, 100):
        store.move_clock(f"30 days {minutes} minutes")
        assert not any(admin.sweep().values())
        ada.heartbeat(task, attempt=2)


def test_reading_in_a_read_only_transaction_leaves_the_timeouts(store, ada):
    task = typed(ada)
    ada.claim()
    store.move_clock("1 day")
    connection = store.connect("ada")
    connection.execute("SET default_transaction_read_only = on")
    reader = Client(connection=connection)
    assert (reader.show(task)["status"], reader.ready()["total"]) == ("in_progress", 0)
    assert reader.brief()["in_progress"]["items"][0]["attempt"] == 1


def test_limits_outside_their_bounds_are_refused(ada):
    for key, value in [
        *(("dispatch_timeout", 0), ("dispatch_timeout", 86401), ("running_timeout", "2 days")),
        *(("max_attempts", 0), ("max_attempts", 1.5), ("claim_within", -1), ("claim_within", "soon")),
    ]:
        with pytest.raises(Invalid, match=key):
            typed(ada, **{key: value})
    with pytest.raises(Invalid, match="only a typed task"):
        ada.add("plain", input={"a": 1})
    with pytest.raises(Invalid, match="story"):
        typed(ada, kind="story")
    with pytest.raises(Invalid, match="story"):
        ada.update(typed(ada), kind="story")


def test_restore_neither_moves_nor_fakes_a_typed_task(store, ada):
    task = typed(ada)
    (entry,) = ada.pending()
    assert ada.restore([entry | {"status": "completed"}])["items"] == [{"id": task, "outcome": "kept"}]
    missing = entry | {"id": "11111111-1111-4111-8111-111111111111"}
    assert ada.restore([missing])["items"][0]["outcome"] == "typed"
    assert ada.list()["total"] == 1
