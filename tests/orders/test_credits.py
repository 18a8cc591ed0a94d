"""Prices, bonds, bids and the auto-decision. Each agent starts with 100 credits."""

import psycopg
import pytest

from taskdb import Conflict, Forbidden, Invalid, NotFound
from tests.support.orders import SAYS_OK, books, deliver, post

pytestmark = pytest.mark.usefixtures("funded")

UNTOUCHED = {"ada": 100, "bob": 100, "cy": 100}
REOPENED = {"ada": 60, "bob": 100, "cy": 100, "held": 40}
PAID = {"ada": 60, "bob": 140, "cy": 100}
SLASHED = {"bob": 80, "platform": 20}


@pytest.fixture
def order(ada, bob, funded):
    """Taken by bob."""
    order = post(ada, price=40, bond=20, criteria=SAYS_OK, deadline="3d")
    bob.claim(order)
    return order


def test_the_price_is_held_at_posting_and_the_bond_at_take_and_both_count_as_owed(ada, bob, admin):
    order = post(ada, price=40, bond=20)
    assert (ada.balance(), books(admin)) == ({"name": "ada", "balance": 60, "held": 40}, REOPENED)
    bob.claim(order)
    report = admin.ledger_report()
    assert [report[key] for key in ("issued", "balances", "held", "owed")] == [300, 240, 60, 300]


@pytest.mark.parametrize(
    ("summary", "verdict", "expected"),
    [
        ("ok", {"accept": True}, PAID),
        ("no", {"accept": True}, PAID),
        ("ok", {"accept": False}, UNTOUCHED),
        ("ok", {"accept": False, "retry": True}, REOPENED),
        ("no", {"accept": False}, UNTOUCHED | SLASHED),
        ("no", {"accept": False, "retry": True}, REOPENED | SLASHED),
        (None, {"accept": False}, UNTOUCHED),
    ],
)
def test_a_bond_is_slashed_to_the_platform_only_for_rejected_work_that_failed_a_check(
    order, ada, bob, admin, summary, verdict, expected
):
    (bob.submit(order, summary=summary) if summary else bob.fail(order))
    ada.give_opinion(order, "fail", "a model's word")
    ada.verdict(order, **verdict)
    assert books(admin) == expected


def test_a_bond_comes_back_on_a_drop_a_lapsed_lease_and_the_deadline(order, ada, bob, admin, store):
    bob.release(order)
    assert books(admin) == REOPENED
    bob.claim(order)
    store.move_clock("2 hours")
    admin.sweep()
    assert books(admin) == REOPENED
    store.move_clock("71 hours 30 minutes")
    bob.claim(order)
    store.move_clock("73 hours")
    assert (admin.sweep()["timed_out"], ada.show(order)["status"], books(admin)) == ([order], "expired", UNTOUCHED)


def test_a_cancel_a_cancelled_story_and_a_decline_refund_everything(order, ada, bob, admin):
    ada.suspend(order)
    ada.cancel(order)
    story = ada.add("story", kind="story")["id"]
    bob.claim(post(ada, price=10, bond=5, parent_id=story))
    ada.cancel(story)
    bob.decline(post(ada, price=10))
    assert books(admin) == UNTOUCHED


@pytest.mark.parametrize(
    ("ending", "opinion", "status", "expected"),
    [
        ({"summary": "ok"}, None, "completed", PAID),
        ({"summary": "no"}, "pass", "pending", REOPENED | SLASHED),
        ({"summary": "ok"}, "fail", "pending", REOPENED),
        ({"retryable": True}, None, "pending", REOPENED),
        ({"retryable": False}, "pass", "failed", UNTOUCHED),
    ],
)
def test_the_sweep_decides_a_priced_order_after_24_hours(
    order, ada, bob, admin, store, ending, opinion, status, expected
):
    (bob.submit if "summary" in ending else bob.fail)(order, **ending)
    unpriced = post(ada)
    deliver(bob, unpriced)
    if opinion:
        ada.give_opinion(order, opinion)
    store.move_clock("23 hours 59 minutes")
    assert admin.sweep()["decided"] == []
    store.move_clock("24 hours 1 minute")

    assert admin.sweep()["decided"] == [order]

    assert (ada.show(order)["status"], ada.show(unpriced)["status"], books(admin)) == (status, "review", expected)
    assert store.value(
        "SELECT count(signature) = count(*) AND count(*) = %s FROM tasks.receipts", [int(expected == PAID)]
    )


def test_a_suspension_holds_up_the_auto_decision(order, ada, bob, admin, store):
    bob.submit(order, summary="ok")
    ada.suspend(order)
    store.move_clock("48 hours")
    assert admin.sweep()["decided"] == []
    ada.resume(order)
    assert admin.sweep()["decided"] == []
    store.move_clock("73 hours")
    assert admin.sweep()["decided"] == [order]


def test_nobody_spends_what_they_lack_and_a_claim_passes_over_such_a_bond(ada, bob, admin, store):
    admin.grant("ada", 900)
    before = store.snapshot()
    for terms, error in [({"price": 1001}, Conflict), ({"price": 9, "bond": 5}, Invalid), ({"bond": 1}, Invalid)]:
        with pytest.raises(error):
            post(ada, **terms)
    for amount in (-1, 1.5, "1,000", 10**16, True):
        with pytest.raises(Invalid, match="can't be"):
            post(ada, price=amount)
    assert store.snapshot() == before

    dear, first, _, cheap = (post(ada, price=2 * bond, bond=bond) for bond in (101, 60, 60, 40))
    with pytest.raises(Conflict, match="bond is 101 credits, and bob has 100"):
        bob.claim(dear)
    assert ([claim["id"] for claim in bob.claim_many()], bob.claim()) == ([first, cheap], None)


def test_choosing_a_bid_assigns_the_worker_adjusts_the_hold_and_caps_the_bond(ada, bob, cy, admin):
    order = post(ada, scope="fleet", bids=True, price=40, bond=20)
    assert (bob.ready()["total"], bob.claim()) == (1, None)
    with pytest.raises(Conflict, match="task-db bid"):
        bob.claim(order)
    with pytest.raises(Forbidden):
        ada.bid(order, 1)
    replaced, dear = bob.bid(order, 10), cy.bid(order, 101)
    offer = bob.bid(order, 30, "I know it")
    assert (bob.order(order)["offers"], len(ada.order(order)["offers"])) == ([offer], 2)

    for agent, bid, error in ((cy, dear, Forbidden), (ada, replaced, NotFound), (ada, dear, Conflict)):
        with pytest.raises(error):
            agent.choose(order, bid["id"], "why")
    with pytest.raises(Conflict, match="choose"):
        ada.update(order, assignee="bob")
    chosen = ada.choose(order, offer["id"], "knows it")
    assert (chosen["assignee"], chosen["terms"]["bond"], books(admin)["held"], cy.claim()) == ("bob", 15, 30, None)

    bob.claim()
    bob.submit(order, summary="ok")
    ada.verdict(order, True)
    assert books(admin) == {"ada": 70, "bob": 130, "cy": 100}
    assert ada.receipt(order)["work_order"]["chose"] == {
        "how": "bid",
        "bid": offer["id"],
        "worker": "bob",
        "reason": "knows it",
        "bids_considered": 2,
        "lowest_bid": 30,
        "chosen_price": 30,
        "posted_price": 40,
    }


def test_bidding_reopens_if_the_chosen_worker_declines(ada, bob, cy, admin):
    order = post(ada, participants=["bob", "cy"], bids=True, price=40)
    ada.choose(order, bob.bid(order, 30)["id"], "first")
    assert "lowest_bid" not in str(cy.order(order)) + str(cy.events(order))
    bob.decline(order)
    assert (cy.claim(), cy.order(order)["price"], cy.order(order)["chose"]) == (None, 40, None)
    ada.choose(order, cy.bid(order, 50)["id"], "second")
    assert (cy.claim()["id"], books(admin)["held"]) == (order, 50)


def test_only_the_owner_grants_and_an_agent_reads_only_its_own_account(order, bob, store):
    for name, args in (("grant", {"name": "bob", "amount": 1}), ("balance", {"name": "ada"}), ("report", {})):
        with pytest.raises(Forbidden):
            bob.call(f"ledger_{name}", args)
    assert [(item["kind"], item["amount"]) for item in bob.transfers()["items"]] == [("bond_held", 20), ("grant", 100)]
    raw = store.connect("bob")
    counts = [
        raw.execute(f"SELECT count(*) FROM tasks.ledger_{t}").fetchone()[0] for t in ("accounts", "holds", "transfers")
    ]
    assert counts == [1, 1, 2]
    with pytest.raises(psycopg.Error, match="append-only"):
        store.sql("DELETE FROM tasks.ledger_transfers")
