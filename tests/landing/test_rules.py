"""The store's side of checked work."""

from datetime import datetime

import pytest

from taskdb import Conflict, Forbidden, LeaseLost
from tests.support.landing import CANDIDATE, SESSION, WORK, Checker, land
from tests.support.orders import post
from tests.support.queue import typed

CHECK = {"token": "secret", "branch": "night"}


@pytest.fixture
def agent(store):
    """It shares its worker's profile and session."""
    return store.client("ada", session=SESSION)


def test_the_agents_word_only_proposes(ada, agent):
    task = ada.add("task", acceptance=["It works"])["id"]
    checker = Checker(ada)
    for said in (agent.done(task), ada.done(task), agent.submit(task, summary="trust me")):
        assert (said["status"], said["proposed"], "only proposed" in said["warnings"][0]) == ("in_progress", True, True)
    assert agent.submit_many([{"id": task, "attempt": 1}])["items"][0]["proposed"]
    agent.restore([{**agent.pending()[0], "status": "completed"}])
    assert (ada.show(task)["status"], checker.record()["summary"]) == ("in_progress", "trust me")

    with pytest.raises(Forbidden, match="only the owner"):
        agent.update(task, acceptance=[])
    with pytest.raises(Forbidden, match="only the worker"):
        checker.call("landing_finish", token="a guess")
    with pytest.raises(Conflict, match="no candidate"):
        checker.settle()


def test_no_route_gets_past_the_mark(ada, store):
    task = ada.add("task")["id"]
    Checker(ada).end("stopped")
    with pytest.raises(Exception, match="only its worker or the owner"):
        store.sql(
            "SELECT tasks_internal.set_status(tasks_internal.request_by('ada', NULL), t, 'completed')"
            " FROM tasks.tasks t"
        )
    assert ada.done(task)["status"] == "pending"


def test_the_mark_stays_and_other_claims_pass_it_over(ada, owner):
    task = ada.add("task")["id"]
    Checker(ada).end("stopped")
    assert (ada.claim(), ada.claim_many(), ada.claim_many(check={"token": "t"})) == (None, [], [])
    assert ada.claim(task)["checked"]
    assert ada.submit(task)["proposed"]
    ada.release(task)
    done = owner.done(task)
    assert (done["status"], done["checked"]) == ("completed", False)


def test_an_agent_whose_worker_runs_as_the_owner_is_not_the_owner(owner, store):
    task = owner.add("task")["id"]
    Checker(owner)
    assert store.client("owner", session=SESSION).done(task)["proposed"]
    assert owner.submit(task)["proposed"]


def test_a_landing_completes_the_task_and_its_story_with_the_evidence(ada):
    story = ada.add("story", kind="story")["id"]
    first, last = (ada.add("slice", parent_id=story)["id"] for _ in range(2))
    land(ada, first)
    assert ada.show(story)["status"] == "in_progress"
    shown = ada.show(land(ada, last))
    assert (shown["status"], shown["checked"], shown["latest_attempt"]["summary"]) == ("completed", True, "did it")
    assert shown["landed"] == {"branch": "night", "commit": CANDIDATE}
    assert shown["evidence"] == [
        {"attempt": 1, "commit": CANDIDATE, "command": "pytest", "exit_code": 0, "output": "1 passed"}
    ]
    assert (ada.diff(last)["diff"], ada.show(story)["status"]) == ("+a line\n", "completed")


@pytest.mark.parametrize(("meanwhile", "status"), [("lapse", "completed"), ("cancel", "cancelled")])
def test_a_candidate_on_the_branch_is_recorded_whatever_became_of_the_task(ada, store, meanwhile, status):
    task = ada.add("task", max_attempts=1)["id"]
    checker = Checker(ada)
    checker.work(), checker.record(candidate=CANDIDATE)
    ada.cancel(task) if meanwhile == "cancel" else store.move_clock("61s")
    ada.show(task)
    with pytest.raises(LeaseLost):
        checker.record(candidate=WORK)
    assert ada.call("landing_outlook", {"branch": "night"})["candidates"] == {task: [CANDIDATE]}
    assert (checker.settle()["status"], checker.settle()["changed"]) == (status, False)
    assert ada.show(task)["landed"]["commit"] == CANDIDATE


def fail_until_it_ends(ada, store, outcome, **terms):
    for attempts in range(1, 20):
        store.move_clock(f"{attempts}h")
        checker = Checker(ada, **terms)
        checker.record(run=True)
        if checker.end(outcome)["status"] == "failed":
            return attempts
    return None


@pytest.mark.parametrize(
    ("outcome", "attempts"),
    [("check_failed", 3), ("judge_refused", 3), ("agent_failed", 3), ("conflict", 5), ("usage_limit", 10)],
)
def test_tries_and_runs_bound_a_task(ada, store, outcome, attempts):
    ada.add("task")
    assert fail_until_it_ends(ada, store, outcome) == attempts


def test_a_tasks_own_limit_wins_over_the_workers_but_a_types_default_doesnt(ada, store):
    for fields, attempts in (({}, 2), ({"max_attempts": 1}, 1), ({"max_attempts": 4}, 4)):
        typed(ada, **fields)
        assert fail_until_it_ends(ada, store, "check_failed", tries=2) == attempts


def test_a_back_off_starts_at_ten_seconds_and_doubles(ada, agent, store):
    task = ada.add("task")["id"]
    for number, end in enumerate((lambda c: c.end("agent_failed"), lambda _: agent.release(task, attempt=2))):
        store.move_clock(f"{number}min")
        end(Checker(ada))
        left = datetime.fromisoformat(ada.show(task)["not_before"]) - store.value("SELECT tasks_internal.now()")
        assert left.total_seconds() == pytest.approx(10 << number, abs=4)
        assert ada.claim_many(check=CHECK) == []
        assert ada.call("landing_outlook", {"branch": "night"})["more_may_come"]


@pytest.mark.parametrize(("answer", "approved"), [("Land", True), (" yes. ", True), ("yes, but rename it", False)])
def test_an_approval_is_a_question_that_is_bound_to_the_work(ada, owner, answer, approved):
    task = ada.add("task")["id"]
    (checker := Checker(ada)).work()
    assert checker.end("needs_approval")["blocked"]
    (question,) = owner.questions()["items"]
    assert (question["kind"], question["options"]) == ("approval", ["Land", "Send back"])

    owner.answer(task, answer)
    assert len(ada.claim_many(check=CHECK | {"only": ["proposed"]})) == approved
    landing = ada.show(task)["landing"]
    assert (landing["approved"], landing["work_commit"]) == (approved, WORK if approved else None)


def test_a_conflict_voids_an_approval(ada, owner):
    task = ada.add("task")["id"]
    (checker := Checker(ada)).work()
    checker.end("needs_approval")
    owner.answer(task, option=1)
    Checker(ada).end("conflict")
    assert not Checker(ada).record(work=WORK)["approved"]


@pytest.mark.parametrize(("option", "status"), [(1, "pending"), (2, "completed"), (3, "cancelled")])
def test_the_owner_decides_on_a_task_that_changed_nothing(ada, owner, option, status):
    task = ada.add("task")["id"]
    Checker(ada).end("no_change")
    owner.answer(task, option=option)
    shown = ada.show(task)
    assert (shown["status"], shown["blocked"], shown["checked"]) == (status, False, status != "completed")


def test_an_order_never_lands_but_its_receipt_holds_its_checks(ada, bob):
    order = post(ada)
    assert bob.claim_many(check=CHECK) == []
    assert Checker(bob, branch=None).end("check_failed")["status"] == "pending"
    checker = Checker(bob, branch=None)
    assert bob.submit(order, summary="trust me", attempt=2)["status"] == "in_progress"
    checker.work(), checker.check()
    assert checker.call("landing_finish")["status"] == "review"
    assert ada.verdict(order, True)["checked"]
    assert ada.receipt(order)["evidence"] == [
        {"commit": CANDIDATE, "command": "pytest", "exit_code": 0, "output_sha256": "c" * 64}
    ]
