"""Criteria that are only prose are never said to have passed."""

from taskdb.cli import order_views
from taskdb.receipts import verify_receipt
from tests.support.orders import SAYS_OK, deliver, post

PROSE = ["It reads well"]


def test_prose_alone_is_unchecked_until_a_model_has_read_it(cli, ada, bob):
    review = deliver(bob, order := post(ada, criteria=PROSE))["review"]
    assert (review["verdict"], review["unchecked"]) == ("unchecked", [1])
    for command in ("show", "order"):
        shown = cli(command, order).out
        assert ("[unchecked] It reads well" in shown, "it is unchecked" in shown, "pass" in shown) == (
            True,
            True,
            False,
        )
    assert ada.give_opinion(order, "pass")["verdict"] == "pass"


def test_a_passed_check_does_not_cover_the_prose_beside_it(cli, ada, bob):
    review = deliver(bob, order := post(ada, criteria=SAYS_OK + PROSE))["review"]
    assert (review["verdict"], review["unchecked"]) == ("pass", [2])
    assert "criterion 2 is unchecked" in cli("show", order).out


def test_silence_still_pays_for_unchecked_work_and_the_receipt_says_so(store, admin, ada, bob, funded):
    deliver(bob, order := post(ada, criteria=PROSE, price=10))
    store.move_clock("25 hours")
    assert admin.sweep()["decided"] == [order]
    receipt = ada.receipt(order)
    assert (receipt["verdict"], receipt["unchecked"]) == ("unchecked", [1])
    assert bob.balance()["balance"] == 110
    (line,) = order_views.chain(verify_receipt(receipt, admin.receipt_keys()[0]["public_key"]))
    assert "accepted by system, 10 credits, unchecked" in line
