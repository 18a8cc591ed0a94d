import json
import subprocess

import pytest

from taskdb import Conflict, Forbidden, Invalid, LeaseLost
from taskdb.brief import brief_text
from tests.support.commands import TASK_DB
from tests.support.orders import post
from tests.support.queue import history, typed
from tests.support.store import wait_until


def test_a_question_blocks_its_task_until_the_owner_answers_once(ada, bob, owner):
    task = ada.add("Migrate", scope="fleet")["id"]
    asked = ada.ask(task, "Drop the column?", ["Yes", "Not yet"])
    assert (bob.claim(), ada.show(task)["blocked_by"]) == (None, ["the owner must answer: Drop the column?"])
    assert ada.ask(task, "Drop the column?", ["Yes", "Not yet"]) == asked
    with pytest.raises(Conflict, match="already has"):
        ada.ask(task, "Another?")
    for agent in (ada, bob):
        with pytest.raises(Forbidden, match="only the owner"):
            agent.answer(task, "Yes")
    with pytest.raises(Invalid):
        owner.answer(task, option=3)
    assert [question["task"]["content"] for question in owner.questions()["items"]] == ["Migrate"]

    assert owner.answer(task, option=2)["answer"] == "Not yet"

    with pytest.raises(Conflict, match="already answered"):
        owner.answer(task, "Yes")
    assert "Drop the column? → Not yet" in brief_text(ada.brief())
    assert (owner.questions()["total"], bob.claim()["notes"][0]["text"][:7]) == (0, "Not yet")


def test_only_whoever_has_the_task_asks(ada, bob, owner):
    task = ada.add("task", scope="fleet")["id"]
    for agent in (bob, owner):
        with pytest.raises(Forbidden):
            agent.ask(task, "May I?")
    bob.claim(task)
    with pytest.raises(Forbidden):
        ada.ask(task, "May I?")
    with pytest.raises(Invalid, match="file path"):
        bob.ask(task, "Is /etc/hosts right?")


def test_the_lease_and_the_running_timeout_stand_still_until_the_answer(ada, owner, store):
    task = typed(ada, running_timeout=600)
    ada.claim(task, start=True, lease=300)
    store.move_clock("4 minutes")
    ada.ask(task, "Which?")
    ada.heartbeat(task)
    store.move_clock("10 hours 4 minutes")
    owner.answer(task, "That one")

    store.move_clock("10 hours 4 minutes 50 seconds")
    ada.heartbeat(task, lease=3600)
    store.move_clock("10 hours 9 minutes")
    assert history(ada, task) == ("in_progress", ["running"])
    store.move_clock("10 hours 11 minutes")
    assert history(ada, task) == ("failed", ["running_total_exceeded"])


def test_a_lease_waits_a_day_at_most_and_a_deadline_not_at_all(ada, bob, owner, store):
    task, order = bob.add("task")["id"], post(ada, deadline="2h")
    for held in (task, order):
        bob.claim(held, lease=600)
        bob.ask(held, "Which?")
    store.move_clock("24 hours 9 minutes")
    assert (history(bob, task)[0], history(ada, order)) == ("in_progress", ("expired", ["deadline_passed"]))
    assert bob.wait_for_answer(order)["open"] is False
    store.move_clock("24 hours 11 minutes")
    with pytest.raises(LeaseLost):
        bob.submit(task)
    assert bob.claim() is None
    owner.answer(task, "Late")
    assert bob.claim()["id"] == task


def test_ask_wait_wakes_with_the_answer(cli, ada, owner):
    task = ada.add("task")["id"]
    command = [TASK_DB, "ask", task, "Which?", "--option", "A, or so", "--wait", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as asker:
        wait_until(lambda: owner.questions()["total"])
        assert (cli("answer", task, "B", "--json").error["code"], cli("ask", task, "--timeout", "0").status) == (
            "forbidden",
            1,
        )
        assert "│ 1. A, or so" in cli("questions").out
        owner.answer(task, option=1)
        assert (json.loads(asker.communicate(timeout=20)[0])["answer"], asker.returncode) == ("A, or so", 0)
    assert f"/tasks/{task}" in cli("show", task).out
