"""What a decision shows in the chat, and what happens when it is decided somewhere else."""

import re

import pytest

from taskdb import Client
from taskdb.db import driver
from tests.landing.conftest import night  # noqa: F401
from tests.support.landing import Checker
from tests.support.orders import deliver, post
from tests.support.store import in_background, wait_until
from tests.web.conftest import http, site  # noqa: F401


def test_an_approval_shows_the_change_its_checks_the_judge_the_cost_and_a_link(
    night,  # noqa: F811
    notify,
    telegram,
    owner,
    store,
    monkeypatch,
):
    owner.call("console_register", {"url": "https://tasks.example.com"}), notify()
    script = "mkdir src; printf '++ a\\n-- b\\n' > src/app.py; sed -i /two/d app.txt; echo \"Wrote $PWD/src/app.py\""
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_NAME", "ada"), patch.setenv("TASKS_DSN", store.dsn("ada"))
        task = night.add(script)
        night.work("--approve", "src/*", "--no-notify", *night.judge("yes"), check="test -e app.txt")
    night.client.call("attempt_record", {"id": task, "attempt": 1, "usage": {"cost_usd": 0.42}})
    night.client.call("worker_report", {"id": task, "state": "stopped", "worked": True}), notify()
    telegram.press(1, "1. Review"), notify()
    assert telegram.texts[1].split("\n\n")[1:] == [
        "Land this on night? Its checks pass. It touches src/app.py.\nThe agent said: Wrote src/app.py",
        "Changes 2 files, +2 -1: app.txt, src/app.py\nCheck passed: test -e app.txt\nJudge: yes. It reads well\n"
        "Cost: $0.42",
        "To send it back with a note, reply to this message.",
        f"https://tasks.example.com/tasks/{task}",
    ]
    telegram.press(2, "Land"), notify()
    assert (owner.show(task)["landing"]["approved"], telegram.buttons(2)) == (True, {})


def test_a_button_never_approves_a_later_change(notify, telegram, ada, owner):
    task = ada.add("task")["id"]
    (first := Checker(ada)).work(), first.end("needs_approval"), notify()
    telegram.reply(1, "Add a test"), notify()
    assert telegram.texts[-1].startswith("Sent back with your words")
    (second := Checker(ada)).work(), second.end("needs_approval"), notify()
    telegram.press(1, "Land"), notify()
    assert "The answer is “Add a test”" in telegram.acknowledged[-1]
    assert not owner.show(task)["landing"]["approved"]


def test_a_message_that_is_decided_elsewhere_loses_its_buttons_and_says_how(notify, telegram, ada, bob, owner):
    answered, cancelled, still_open = tasks = [ada.add("task")["id"] for _ in range(3)]
    for task in tasks:
        ada.ask(task, "Which?", ["A", "B"])
    deliver(bob, order := post(ada)), notify()
    owner.answer(answered, option=2), ada.cancel(cancelled), ada.verdict(order, False, retry=True), notify(), notify()
    assert sorted(text.splitlines()[-1] for text in telegram.edits) == [
        "✓ It was sent back by ada.",
        "✓ The answer is “B”.",
        "✓ The task is cancelled.",
    ]
    assert [bool(telegram.buttons(number)) for number in (1, 2, 3, 4)] == [False, False, True, False]
    assert still_open[:8] in telegram.texts[2]


def test_a_double_tap_on_a_verdict_says_so(notify, telegram, ada, bob):
    deliver(bob, post(ada)), notify()
    telegram.press(1, "Accept"), telegram.press(1, "Accept"), notify()
    assert telegram.acknowledged[-1] == "Not done: that submission is already decided. It was accepted by owner."


def test_the_longest_question_fits_with_its_outcome(notify, telegram, ada, owner, monkeypatch):
    monkeypatch.setenv("TELEGRAM_OWNER_ID", "none")
    story = ada.add("🙂" * 400, kind="story")["id"]
    ada.ask(task := ada.add("🙂" * 400, parent_id=story)["id"], "🙂" * 2000, [f"{n}" + "🙂" * 99 for n in range(8)])
    notify(), owner.answer(task, "🙂" * 4000), notify()
    assert len(telegram.edits) == 1


@pytest.mark.parametrize("winner", ["telegram", "console"])
def test_a_tap_and_a_post_at_once_leave_one_answer_and_the_loser_is_told_which(
    winner,
    site,  # noqa: F811
    http,  # noqa: F811
    service,
    telegram,
    ada,
    store,
    monkeypatch,
):
    # The notifier needs a connection for its sending while its listener waits for the lock.
    monkeypatch.setattr(driver, "MAX_CONNECTIONS", 4)
    asked = ada.ask(task := ada.add("task")["id"], "Which?", ["By tap", "By post"])
    browser = http()
    browser.get(site.sign_in_link)
    key = re.search(r'name="key" value="(\w+)"', browser.get(f"/tasks/{task}").text)[1]
    form, posts = {"key": key, "question": asked["id"], "option": 2}, []
    acts = {
        "telegram": lambda: telegram.press(1, "By tap"),
        "console": lambda: posts.append(in_background(browser.post, f"/tasks/{task}/answer", data=form)),
    }
    with service():
        wait_until(lambda: telegram.texts)
        # Both answers queue behind this lock, in a known order, and are under way together when it is released.
        with (holder := store.connect("ada")).transaction():
            Client(connection=holder).update(task, priority=2)
            for waiting, side in enumerate(sorted(acts, key=winner.__ne__), 1):
                acts[side]()
                wait_until(lambda: store.lock_waits() == waiting)  # noqa: B023
        page = posts[0].result(20)
        wait_until(lambda: telegram.acknowledged and telegram.edits)

    answer = {"telegram": "By tap", "console": "By post"}[winner]
    assert [note["text"] for note in ada.show(task)["notes"]] == [f"{answer} (in answer to: Which?)"]
    assert (telegram.buttons(1), telegram.edits[0].splitlines()[-1]) == ({}, f"✓ The answer is “{answer}”.")
    assert f"“{answer}”" in telegram.acknowledged[0]
    assert telegram.acknowledged[0].startswith("Not done") == (winner == "console")
    assert ("already answered: “By tap”" in page.text) == (winner == "telegram")
