"""`retry`: fresh tries for a task that has failed, expired or gone astray. test_retries.py is about repeated calls."""

import pytest

from taskdb import Conflict, Forbidden, Invalid, LeaseLost, NotFound, TooLarge
from taskdb.wording.prompt import task_prompt
from tests.support.landing import Checker
from tests.support.orders import deliver, post
from tests.support.queue import finish, history, typed
from tests.support.store import contents, task_in


def fail(client, task):
    client.claim(task, start=True)
    return client.fail(task, "no luck", retryable=True)["status"]


@pytest.mark.parametrize("archived", [False, True])
def test_a_failed_typed_task_gets_all_of_its_tries_again(cli, ada, archived):
    task = typed(ada, max_attempts=2)
    assert [fail(ada, task), fail(ada, task)] == ["pending", "failed"]
    if archived:
        ada.save_end()
    (retried,) = cli("retry", task[:8], "--note", "Use the cache", "--json").json["items"]
    assert (retried["status"], retried["archived_at"], retried["finished_at"]) == ("pending", None, None)
    assert "Use the cache" in task_prompt(ada.show(task), None)
    assert [fail(ada, task), fail(ada, task)] == ["pending", "failed"]


def test_an_expired_task_does_not_expire_again_at_once(store, ada):
    task = typed(ada, claim_within="1h")
    store.move_clock("2 hours")
    assert ada.retry(task)["status"] == "pending"
    assert ada.claim()["id"] == task


def test_a_running_task_is_taken_from_its_agent_at_no_cost(store, ada):
    agent = store.client("ada", session="agent")
    task = ada.add("task", max_attempts=1)["id"]
    agent.claim(task)
    assert (ada.retry(task, "Not that way")["holder"], history(ada, task)) == (None, ("pending", ["retried"]))
    assert agent.heartbeat(task)["cancelled"]
    for late_write in (agent.done, agent.submit):
        with pytest.raises(LeaseLost):
            late_write(task)
    assert ada.attempts(task)["items"][0]["counts"] is False
    assert finish(agent, task)["status"] == "completed"


def test_it_is_all_or_none(store, ada):
    failed, done = task_in(ada, "failed"), task_in(ada, "completed")
    before = store.snapshot()
    for other, error in ((done, Conflict), ("ffffffff", NotFound)):
        with pytest.raises(error):
            ada.retry_many([failed, other], "a note")
    with pytest.raises(TooLarge):
        ada.retry(failed, "x" * 4001)
    with pytest.raises(Invalid):
        ada.retry_many([])
    assert store.snapshot() == before


def test_a_repeat_changes_nothing(ada):
    task = task_in(ada, "failed")
    assert [ada.retry(task)["changed"] for _ in range(2)] == [True, False]


def test_only_an_editor_retries_and_never_an_order(ada, bob, owner):
    task = typed(ada, assignee="bob")
    fail(bob, task)
    with pytest.raises(Forbidden):
        bob.retry(task)
    assert owner.retry(task)["changed"]
    deliver(bob, order := post(ada))
    with pytest.raises(Conflict, match="its own rules"):
        ada.retry(order)


def test_what_it_still_waits_for_is_said(ada):
    task = task_in(ada, "failed")
    ada.add_dependency(task, ada.add("first")["id"])
    assert "still blocked" in ada.retry(task)["warnings"][0]
    assert contents(ada.ready()) == ["first"]


def test_a_slice_reopens_its_story(ada):
    story = ada.add("story", kind="story")["id"]
    task = task_in(ada, "failed", parent_id=story)
    ada.done(story), ada.save_end()
    ada.retry(task)
    assert ada.show(story)["status"] == "in_progress"


def test_a_checked_tasks_runs_and_tries_begin_anew(ada):
    task = ada.add("task")["id"]

    def runs_until_it_fails(outcome):
        for runs in range(1, 12):
            checker = Checker(ada)
            checker.work()
            if checker.end(outcome)["status"] == "failed":
                ada.retry(task)
                return runs
        return None

    outcomes = ("check_failed", "check_failed", "conflict", "conflict", "asked", "asked")
    assert [runs_until_it_fails(outcome) for outcome in outcomes] == [3, 3, 5, 5, 10, 10]


def test_a_back_off_ends_but_the_owners_deferral_stands(ada):
    task = ada.add("task")["id"]
    assert Checker(ada).end("agent_failed")["blocked"]
    assert not ada.retry(task)["blocked"]
    Checker(ada).end("agent_failed")
    ada.update(task, not_before="2h")
    assert ada.retry(task)["deferred_until"]


@pytest.mark.parametrize(
    ("outcome", "note"), [("no_change", "Mark done"), ("needs_approval", "Land"), ("no_change", None)]
)
def test_the_note_answers_the_landings_question_and_the_agent_runs_again(ada, outcome, note):
    task = ada.add("task")["id"]
    checker = Checker(ada)
    checker.work()
    assert checker.end(outcome)["blocked"]
    ada.retry(task, note)
    shown = ada.show(task)
    assert (shown["status"], shown["blocked"], shown["questions"][0]["answer"]) == (
        "pending",
        False,
        note or "Try again",
    )
    assert (shown["landing"]["work_commit"], shown["landing"]["approved"]) == (None, False)
