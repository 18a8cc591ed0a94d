"""Claim conditions, references to others' output, and continuations."""

import pytest

from taskdb import Conflict, Invalid, NotFound, TooLarge
from tests.support.queue import finish, typed


def test_a_condition_follows_the_tasks_that_it_names(ada):
    a, b, c = (typed(ada, max_attempts=2) for _ in range(3))
    either = {"any": [{"task": b[:8], "accepted": True}, {"op": "task_status", "taskId": c, "statuses": ["doing"]}]}
    task = typed(ada, claim_condition={"all": [{"task": a, "statuses": ["failed", "canceled"]}, either]})

    ada.cancel(a)
    assert ada.show(task)["blocked_by"] == [
        f"claim condition: one of [task {b[:8]} must have an accepted attempt (it is pending); "
        f"task {c[:8]} must be in_progress (it is pending)]"
    ]
    ada.claim(c)
    assert not ada.show(task)["blocked"]
    ada.release(c)
    with pytest.raises(Conflict, match="claim condition"):
        ada.claim(task)
    assert finish(ada, b)["unblocked"] == [task]


def test_a_failure_doesnt_cascade_and_show_says_so(ada, bob):
    first = typed(ada)
    task = typed(ada, assignee="bob", claim_condition={"task": first, "status": "completed"})
    ada.claim(first, start=True), ada.release(first)
    assert ada.show(task)["blocked_by"] == [f"claim condition: task {first[:8]} must be completed (it is failed)"]
    assert bob.show(task)["blocked_by"] == [f"claim condition: task {first[:8]} must be completed"]
    ada.save_end()
    assert ada.prune("0d")["kept"] == 1


def test_a_condition_added_while_its_task_finishes_is_not_left_blocked(store, ada):
    first = typed(ada)
    ada.claim(first, start=True)
    condition = {"task": first, "accepted": True}
    added = store.race(lambda c: c.submit(first, summary="s"), lambda c: typed(c, claim_condition=condition))
    assert ada.claim()["id"] == added.result()


def test_bad_conditions_are_refused(ada, bob):
    leaf = {"task": typed(ada), "accepted": True}
    typed(ada, claim_condition={"all": [{"any": [{"all": [leaf] * 8}]}]})
    for error, condition in [
        (TooLarge, {"all": [{"any": [{"all": [{"any": [leaf]}]}]}]}),
        (TooLarge, {"any": [leaf] * 9}),
        (NotFound, leaf | {"task": bob.add("hidden")["id"]}),
        *((Invalid, bad) for bad in ({}, {"all": []}, {"any": [1]}, {"task": leaf["task"]}, leaf | {"x": 1}, "done")),
        (Invalid, {"all": [leaf], "any": [leaf]}),
        (Invalid, {"task": leaf["task"], "statuses": ["finishd"]}),
    ]:
        with pytest.raises(error):
            typed(ada, claim_condition=condition)
    assert ada.list()["total"] == 2


def test_a_reference_pins_the_accepted_output(ada):
    source = typed(ada)
    with pytest.raises(Conflict, match="no accepted attempt"):
        typed(ada, references=[{"taskId": source}])
    cid = finish(ada, source)["output_cid"]
    with pytest.raises(Conflict, match="not the accepted output"):
        typed(ada, references=[{"taskId": source, "outputCid": "other"}])
    typed(ada, references=[{"taskId": source[:8], "role": "judged_work"}])
    assert ada.claim()["references"] == [{"taskId": source, "role": "judged_work", "attemptN": 1, "outputCid": cid}]


def test_a_continuation_carries_its_parents_context(ada, bob, crew):
    given = {"brief": "b", "execution": {"workspace": "dedicated_worktree"}}
    parent = ada.add(type="freeform", input=given, team=crew, project="p", repo="r", correlation_id="c")["id"]
    with pytest.raises(Conflict, match="only a completed one"):
        bob.continue_task(parent)
    finish(ada, parent), ada.save_end()
    with pytest.raises(Invalid, match="parent's workspace"):
        bob.continue_task(parent, input={"execution": {"workspace": "none"}})

    task = bob.continue_task(parent[:8], "Now the docs", mode="fork")
    assert [task[key] for key in ("content", "team", "project", "repo", "correlation_id", "workspace", "blocked")] == [
        *("Now the docs", crew, "p", "r", "c", "dedicated_worktree", False)
    ]
    assert task["input"]["continueFrom"] == {"taskId": parent, "attemptN": 1, "mode": "fork"}
    assert task["claim_condition"] == {"op": "task_status", "taskId": parent, "statuses": ["completed"]}
    with pytest.raises(Invalid, match="can't be continued"):
        ada.continue_task(ada.add(type="render_pack", input={"packId": "p"})["id"])


def test_extends_of_one_branch_run_one_at_a_time_and_forks_beside_them(store, ada):
    parent = typed(ada)
    finish(ada, parent)
    second = store.race(
        lambda c: c.continue_task(parent, "first"), lambda c: c.continue_task(parent, "second")
    ).result()
    by_hand = ada.add(type="freeform", input={"brief": "by hand", "continueFrom": {"taskId": parent}})["id"]
    ada.continue_task(parent, "fork", mode="fork")

    first, fork = ada.claim_many(start=True)
    assert (first["content"], fork["content"]) == ("first", "fork")
    assert ada.cancel(second["id"])["unblocked"] == []
    assert "same branch" in ada.show(by_hand)["blocked_by"][0]
    assert ada.submit(first["id"], summary="s")["unblocked"] == [by_hand]
    assert ada.continue_task(first["id"])["blocked"]
    ada.submit(fork["id"], summary="s")
    assert not ada.continue_task(fork["id"])["blocked"]
