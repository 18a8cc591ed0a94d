"""Cancelling a task that has failed or expired."""

import pytest

from taskdb import Conflict, Forbidden
from tests.support.deciding import failed
from tests.support.orders import post


@pytest.mark.parametrize("fields", [{}, {"type": "freeform"}])
def test_it_is_one_move_that_never_queues_the_task(ada, fields):
    task = failed(ada, "Hopeless", **fields)
    behind = ada.add("Behind", depends_on=[task])["id"]
    cancelled = ada.cancel(task, "not worth it")
    assert (cancelled["status"], [other["id"] for other in cancelled["stuck"]]) == ("cancelled", [behind])
    assert (ada.show(task)["events"][-1]["from_status"], ada.attempts(task)["items"][0]["status"]) == ("failed",) * 2
    assert ada.digest()["failed"] == []


def test_an_expired_task_and_an_archived_one_can_be_given_up(ada, store, admin):
    archived, late = failed(ada, "Old"), ada.add("Late", claim_within=60)["id"]
    store.move_clock("400 days")
    admin.sweep(), ada.save_end()
    assert (ada.show(late)["status"], bool(ada.show(archived)["archived_at"])) == ("expired", True)
    assert [ada.cancel(task)["status"] for task in (archived, late)] == ["cancelled"] * 2


def test_it_takes_an_editor_and_leaves_an_order_that_has_ended(ada, bob, store):
    task = ada.add("Hers", assignee="bob")["id"]
    bob.start(task), bob.fail(task, "no")
    with pytest.raises(Forbidden):
        bob.cancel(task)
    order = post(ada, claim_within=60)
    store.move_clock("1 hour")
    with pytest.raises(Conflict, match="an order and expired"):
        ada.cancel(order)


def test_a_failed_slice_counts_until_it_is_given_up(ada, cli):
    story = ada.add("Story", kind="story")["id"]
    hopeless = failed(ada, "Hopeless", parent_id=story)
    ada.done(ada.add("Easy", parent_id=story)["id"])
    assert "1/2]" in cli("list").out
    assert cli("cancel", hopeless).status == 0
    assert (ada.show(story)["status"], ada.show(story)["slices"]["failed"]) == ("completed", 0)


def test_giving_up_a_turn_says_that_its_series_goes_on(ada):
    turn = failed(ada, "Weekly", every="1w")
    (coming,) = ada.list(status="pending")["items"]
    assert coming["id"][:8] in ada.cancel(turn)["warnings"][0]
    assert [task["id"] for task in ada.list(status="pending")["items"]] == [coming["id"]]
