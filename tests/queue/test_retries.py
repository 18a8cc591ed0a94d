"""A write whose reply was lost can be repeated, and stores nothing twice."""

import pytest

from taskdb import Client, Conflict, Forbidden, LeaseLost, Unavailable
from tests.support.orders import deliver, post

KEY = {"idempotency_key": "k"}
KEYED = {
    "task_note": lambda client, task_id: client.note(task_id, "half done", **KEY),
    "message_add": lambda client, task_id: client.add_messages(task_id, [{"text": "a"}, {"text": "b"}], **KEY),
    "question_ask": lambda client, task_id: client.ask(task_id, "Which?", **KEY),
    "run_start": lambda client, _: client.call("run_start", {"task": "label", "model": "m", "input": {}, **KEY}),
}


@pytest.fixture
def held(ada):
    return ada.claim(ada.add("task")["id"])["id"]


@pytest.fixture
def unlucky(store, relay):
    return store.enter_context(Client("ada", dsn=relay.dsn(store.params("ada"))))


def attempts(claims):
    return [(claim["id"], claim["attempt"]) for claim in claims]


@pytest.mark.parametrize("function", KEYED)
def test_a_write_whose_reply_was_lost_is_stored_once(store, relay, unlucky, held, function):
    before = store.snapshot()
    relay.drop_reply(to=function.encode())
    with pytest.raises(Unavailable):
        KEYED[function](unlucky, held)
    stored = store.snapshot()
    assert KEYED[function](unlucky, held)
    assert store.snapshot() == stored != before


@pytest.mark.parametrize("function", KEYED)
def test_a_repeat_that_overtakes_the_first_call_gets_its_result(store, held, function):
    first = []
    second = store.race(lambda ada: first.append(KEYED[function](ada, held)), lambda ada: KEYED[function](ada, held))
    assert first == [second.result()]


def test_a_repeat_is_answered_after_the_lease_is_lost(ada, store, held):
    def write():
        note = ada.note(held, "x", attempt=1, idempotency_key="note")
        return note, ada.add_messages(held, [{"text": "x"}], attempt=1, idempotency_key="line")

    first = write()
    store.move_clock("2 hours")
    ada.claim(held)
    assert write() == first


def test_a_repeated_question_brings_its_answer_and_blocks_nothing(ada, owner, held):
    ada.ask(held, "Which?", **KEY)
    owner.answer(held, "That")
    assert (ada.ask(held, "Which?", **KEY)["answer"], ada.show(held)["blocked"]) == ("That", False)


def test_a_late_heartbeat_renews_the_lease_and_repeats_no_news(ada, held):
    ada.heartbeat(held, progress=0.1, message="first", **KEY)
    latest = ada.heartbeat(held, progress=0.2, message="second")
    repeat = ada.heartbeat(held, progress=0.1, message="first", **KEY)
    assert (repeat["progress"], repeat["lease_ends_at"] > latest["lease_ends_at"]) == (0.2, True)
    assert [message["payload"]["text"] for message in ada.messages(held)["items"]] == ["first", "second"]


def test_a_grant_is_made_once(admin, owner_cli):
    admin.grant("bob", "5", **KEY)
    assert owner_cli("ledger", "grant", "bob", "5", "--idempotency-key", "k").status == 0
    assert admin.grant("bob", "5", **KEY)["balance"] == 5


def test_a_repeated_batch_returns_its_live_claims_with_whole_leases(ada, store):
    for number in range(5):
        ada.add(f"task {number}")
    first = ada.claim_many(3, lease=100, **KEY)
    ada.release(first[0]["id"])
    store.move_clock("90 seconds")
    assert ada.claim_many(3, lease=100, **KEY) == first[1:]
    store.move_clock("180 seconds")
    assert [renewal["held"] for renewal in ada.heartbeat_many(first)] == [False, True, True]
    store.move_clock("1 hour")
    assert ada.claim_many(3, lease=100, wait=True, **KEY) == []


def test_a_repeated_claim_takes_no_second_task(ada):
    assert ada.claim(**KEY) is None
    ada.add("one"), ada.add("two")
    first = ada.claim(**KEY)
    assert attempts([ada.claim(**KEY)]) == attempts([first])
    ada.release(first["id"])
    with pytest.raises(LeaseLost, match="has ended"):
        ada.claim(**KEY)


@pytest.mark.parametrize("method", ["claim", "claim_many"])
def test_a_waiting_claim_recovers_the_task_whose_reply_was_lost(ada, store, relay, unlucky, method, monkeypatch):
    task_id = ada.add("task", depends_on=[first := ada.add("first", status="in_progress")["id"]])["id"]
    listen = unlucky.listener

    def listener():
        relay.drop_reply(to=b"idempotency_key")
        ada.done(first)
        return listen()

    monkeypatch.setattr(unlucky, "listener", listener)
    claimed = getattr(unlucky, method)(wait=10)
    assert attempts([claimed] if method == "claim" else claimed) == [(task_id, 1)]
    assert relay.connections_made >= 3


def test_a_key_is_for_one_request_of_one_profile(ada, bob, held):
    with pytest.raises(Forbidden):
        bob.note(ada.add("shared", scope="fleet")["id"], "refused", **KEY)
    assert bob.note(bob.add("his")["id"], "his", **KEY)["text"] == "his"
    ada.note(held, "one", **KEY)
    ada.claim_many(1, idempotency_key="claim")
    for other in (
        lambda: ada.note(held, "two", **KEY),
        lambda: ada.add("task", **KEY),
        lambda: ada.claim(idempotency_key="claim"),
    ):
        with pytest.raises(Conflict, match="was used for another request"):
            other()


def test_the_sweep_removes_a_key_after_a_day_unless_it_added_a_task(ada, admin, store):
    ada.note(ada.add("task", idempotency_key="add")["id"], "x", idempotency_key="note")
    for age, left in (("23 hours", ["add", "note"]), ("25 hours", ["add"])):
        store.move_clock(age)
        admin.sweep()
        assert store.value("SELECT array_agg(key ORDER BY key) FROM tasks_internal.idempotency_keys") == left


def test_other_writes_need_no_key(ada, bob, admin, store):
    held = ada.add("task", status="in_progress")["id"]
    admin.grant("ada", 10)
    bid = bob.bid(auction := post(ada, participants=["bob", "cy"], bids=True, price=10), 5)
    deliver(bob, order := post(ada))
    for write in (
        lambda: ada.update(held, priority="high", reason="it blocks the release"),
        lambda: ada.update(held, priority="high", reason="only a remark"),
        lambda: ada.done(held, reason="shipped"),
        lambda: bob.bid(auction, 5),
        lambda: ada.choose(auction, bid["id"], "cheap"),
        lambda: ada.give_opinion(order, "pass", "fine"),
        lambda: ada.verdict(order, True, "good"),
    ):
        write()
        stored = store.snapshot()
        write()
        assert store.snapshot() == stored
    assert [note["text"] for note in ada.show(held)["notes"]] == ["only a remark"]
