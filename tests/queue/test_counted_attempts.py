"""Which attempts use up a try, and how questions and suspensions stop an attempt's clocks."""

from datetime import datetime

import pytest

from tests.support.orders import post
from tests.support.queue import history, typed


def counted(client, task):
    return [attempt["counts"] for attempt in client.attempts(task)["items"]]


def test_an_attempt_that_never_started_is_no_try(ada, store):
    task = typed(ada)
    ada.claim(task)
    ada.release(task)
    ada.claim(task)
    store.move_clock("290s")
    assert ada.show(task)["status"] == "in_progress"
    store.move_clock("301s")
    assert history(ada, task) == ("pending", ["released", "dispatch_expired"])

    ada.claim(task, start=True)
    assert "last of its attempts" in ada.release(task, attempt=3)["warnings"][0]
    assert (ada.show(task)["status"], counted(ada, task)) == ("failed", [False, False, True])


def test_a_holder_can_give_a_task_back_at_no_cost(ada):
    task = typed(ada)
    ada.claim(task, start=True)
    released = ada.release(task, counts=False)
    assert (released["status"], released["warnings"]) == ("pending", [])


@pytest.mark.parametrize("fields", [{"type": "freeform", "input": {"brief": "x"}}, {"max_attempts": 1}])
def test_a_task_claimed_ahead_is_kept_without_being_started(ada, store, fields):
    task = ada.add("task", **fields)["id"]
    held = [{"id": task, "attempt": claim["attempt"]} for claim in ada.claim_many(ahead=True, lease=60)]
    store.move_clock("50s")
    assert ada.heartbeat_many(held, start=False)[0]["attempt_status"] == "claimed"
    store.move_clock("100s")
    assert history(ada, task) == ("in_progress", ["claimed"])
    store.move_clock("111s")
    assert history(ada, task) == ("pending", ["dispatch_expired"])


def seconds_left(store, client, task):
    attempt = client.show(task)["latest_attempt"]
    now = store.value("SELECT tasks_internal.now()")
    return [
        (datetime.fromisoformat(attempt[key]) - now).total_seconds() for key in ("lease_ends_at", "running_ends_at")
    ]


@pytest.mark.parametrize("steps", [("answer", "resume"), ("resume", "answer")])
@pytest.mark.parametrize("hours", [1, 72])
def test_a_question_and_a_suspension_give_the_time_back_once(ada, bob, owner, store, steps, hours):
    order = post(ada, running_timeout=600)
    bob.claim(order, lease=60)
    bob.ask(order, "Which?")
    store.move_clock("10min")
    ada.suspend(order)
    store.move_clock(f"{hours}h")
    for minutes, step in zip((5, 15), steps, strict=True):
        store.move_clock(f"{hours}h {minutes}min")
        owner.answer(order, "That one") if step == "answer" else ada.resume(order)
    assert seconds_left(store, bob, order) == pytest.approx([60, 600], abs=20)
