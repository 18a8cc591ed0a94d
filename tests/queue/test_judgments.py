"""What a judgment decides, and who may give it."""

import pytest

from taskdb import Forbidden, Invalid
from tests.support.queue import finish
from tests.support.store import contents

WORK = {"branch": "b", "commits": [], "summary": "s"}
WORKERS = ("worker-" + "a" * 16, "worker-" + "b" * 16)


def produce(client, **fields):
    task = client.add(type="fulfill_brief", input={"brief": "b"}, **fields)["id"]
    finish(client, task, WORK)
    return task


def assess(client, target, criteria=None, **fields):
    given = {"targetTaskId": target[:8], "successCriteria": criteria or {}}
    return client.add(type="assess_brief", input=given, **fields)["id"]


def judge(client, judgment, composite=1, **more):
    return finish(client, judgment, {"scores": [], "composite": composite, "verdict": "So I find.", **more})


def awaiting(client, target, passed=True):
    return client.add(f"if {passed}", claim_condition={"task": target, "passed": passed})["id"]


@pytest.mark.parametrize(
    ("criteria", "output", "passed"),
    [
        ({}, {"composite": 0.5}, True),
        ({}, {"composite": 0.49}, False),
        ({}, {"composite": 1, "passed": False}, False),
        ({}, {"composite": 0.2, "passed": True}, True),
        ({"minComposite": 0.9}, {"composite": 0.8, "passed": True}, False),
        ({"minComposite": 0.3}, {"composite": 0.3}, True),
    ],
)
def test_a_verdict_frees_only_the_task_that_waits_for_it(ada, bob, cli, criteria, output, passed):
    work = produce(ada)
    early = awaiting(ada, work, passed)
    judgment = assess(ada, work, criteria, assignee="bob")
    late, _ = awaiting(ada, work, passed), awaiting(ada, work, not passed)
    assert contents(ada.ready()) == []
    assert "has no verdict yet" in ada.show(early)["blocked_by"][0]
    judge(bob, judgment, **output)
    assert [task["id"] for task in ada.ready()["items"]] == [early, late]
    shown = ada.show(work)
    assert shown["passed"] is passed
    assert [(one["id"], one["passed"], one["verdict"]) for one in shown["judgments"]] == [
        (judgment, passed, "So I find.")
    ]
    assert f"{'passed' if passed else 'failed'} its judgment" in cli("show", work).out


def test_a_yes_waits_for_the_other_judges_and_a_no_stands(ada, bob):
    work = produce(ada)
    release = awaiting(ada, work)
    first, second = (assess(ada, work, assignee="bob") for _ in range(2))
    judge(bob, first)
    assert ada.show(release)["blocked"]
    assert ada.cancel(second)["unblocked"] == [release]
    third = assess(ada, work, assignee="bob")
    assert ada.show(release)["blocked"]
    judge(bob, third, 0), judge(bob, assess(ada, work, assignee="bob"))
    assert (ada.show(release)["blocked"], ada.show(work)["passed"]) == (True, False)


@pytest.mark.parametrize("first", ["the judgment", "the waiting task"])
def test_a_judgment_and_a_waiting_task_that_are_added_at_once_find_each_other(store, ada, bob, first):
    work = produce(ada)
    calls = [lambda client: assess(client, work, assignee="bob"), lambda client: awaiting(client, work)]
    store.race(*(calls if first == "the judgment" else reversed(calls))).result()
    judge(bob, bob.ready()["items"][0]["id"])
    assert contents(ada.ready()) == ["if True"]


def test_a_judgment_that_the_producer_arranged_binds_nothing(store, ada, bob):
    work = ada.add(type="fulfill_brief", input={"brief": "b"}, assignee="bob")["id"]
    finish(bob, work, WORK)
    judge(store.client("cy"), assess(bob, work, assignee="cy"))
    assert (ada.show(work)["passed"], ada.show(awaiting(ada, work))["blocked"]) == (None, True)


def test_waiting_for_a_verdict_that_nothing_gives_is_refused(ada):
    with pytest.raises(Invalid, match="no type of task judges a plain task"):
        awaiting(ada, ada.add("plain")["id"])


@pytest.mark.parametrize("sessions", [(None, None), ("one", "one"), ("one", None), (None, "one"), WORKERS[:1] * 2])
def test_nobody_judges_their_own_work(store, ada, sessions):
    producer, same = (store.client("ada", session=session) for session in sessions)
    work = produce(producer)
    judgment, _ = (assess(ada, work, priority=3) for _ in range(2))
    ada.add("other")
    with pytest.raises(Forbidden, match="can't judge it"):
        same.claim(judgment)
    assert [claim["content"] for claim in same.claim_many()] == ["other"]
    assert same.claim(another=True) is None
    store.client("ada", session=WORKERS[1]).claim(judgment)
    with pytest.raises(Forbidden, match="can't judge it"):
        same.claim(judgment, take_over=True)


@pytest.mark.parametrize("sessions", [("one", "two"), WORKERS, (None, WORKERS[0]), (WORKERS[0], None)])
def test_another_session_of_the_same_profile_may_judge(store, ada, sessions):
    producer, other = (store.client("ada", session=session) for session in sessions)
    judgment = assess(ada, produce(producer))
    assert other.claim()["id"] == judgment


def test_a_brief_continues_in_its_worktree(ada):
    work = produce(ada)
    task = ada.continue_task(work, "Now the docs")
    assert (task["type"], task["workspace"], task["blocked"]) == ("fulfill_brief", "dedicated_worktree", False)
    elsewhere = {"brief": "b", "execution": {"workspace": "none"}}
    assert ada.add(type="fulfill_brief", input=elsewhere)["workspace"] == "dedicated_worktree"


def test_show_lists_the_latest_judgments_and_its_verdict_counts_them_all(ada, bob, cli):
    work = produce(ada)
    judgments = [assess(ada, work, assignee="bob") for _ in range(22)]
    judge(bob, judgments[0], composite=0)
    shown = ada.show(work)
    assert [one["id"] for one in shown["judgments"]] == judgments[2:]
    assert (shown["judgments_total"], shown["passed"]) == (22, False)
    assert len(ada.show(work, all=True)["judgments"]) == 22
    assert "Judgments (20 of 22; --all shows every one)" in cli("show", work).out
