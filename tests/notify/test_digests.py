"""When the digest goes to the chat, what it holds, and its buttons."""

import re
import uuid
from datetime import UTC, datetime, time, timedelta

import pytest

from taskdb.errors import Invalid
from taskdb.notify.config import DigestTime
from tests.landing.conftest import night  # noqa: F401
from tests.support.commands import TASK_DB
from tests.support.landing import land
from tests.support.orders import deliver, post
from tests.support.store import task_in
from tests.support.telegram import error


def digests(telegram):
    return [text for text in telegram.texts if text.startswith("Digest since")]


def worker(client, **identity):
    """Returns a function that reports for one run."""
    identity |= {"id": str(uuid.uuid4())}
    return lambda state="running", **more: client.call("worker_report", identity | {"state": state} | more)


def test_a_real_run_ends_with_one_digest_and_an_idle_one_with_none(night, notify, telegram, store, monkeypatch):  # noqa: F811
    notify()
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_NAME", "ada"), patch.setenv("TASKS_DSN", store.dsn("ada"))
        night.add("echo hi > new.txt", "Say hi")
        night.work()
    notify(), notify()
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_NAME", "ada"), patch.setenv("TASKS_DSN", store.dsn("ada"))
        night.work()
    notify()
    (text,) = digests(telegram)
    assert "1 completed. Nothing needs you." in text
    assert "landed on night" in text
    assert store.value("SELECT count(*) FROM tasks_internal.digest_readings") == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--check", "no-such-program"], "no-such-program"), (["--with", "exec:no-such-agent"], "not a program")],
)
def test_a_worker_that_cant_start_says_so_once(night, notify, telegram, store, monkeypatch, options, cause):  # noqa: F811
    notify()
    for more in (["--dry-run"], ["--no-notify"], [], []):
        with monkeypatch.context() as patch:
            patch.setenv("AGENT_NAME", "ada"), patch.setenv("TASKS_DSN", store.dsn("ada"))
            assert night.run(*options, *more).status != 0
        notify()
        stops = [text for text in telegram.texts if "A worker needs you: It has stopped." in text]
        assert len(stops) == (not more)
    assert cause in stops[0]


def test_the_digest_names_an_error_once_until_the_worker_is_started_again(night):  # noqa: F811
    night.run(check="no-such-program")
    page = night.cli("digest").out
    assert (page.count("It met an error"), "1 worker stopped on an error" in page) == (1, True)
    night.work()
    assert "Nothing needs you" in night.cli("digest").out


def test_an_approval_in_the_digest_has_room_for_what_the_agent_said(notify, telegram, ada):
    task = ada.add("Tidy")["id"]
    ada.ask(task, f"Land this? `task-db show {task[:8]} --diff` has the change. The agent said: tidied", no_notify=True)
    worker(ada)("stopped", worked=True), notify()
    assert "Land this? The agent said: tidied" in digests(telegram)[0]


def test_a_held_fact_is_kept_or_forgotten_by_the_owners_button(night, notify, telegram, ada, store, monkeypatch):  # noqa: F811
    notify()
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_NAME", "ada"), patch.setenv("TASKS_DSN", store.dsn("ada"))
        night.add(f"{TASK_DB} remember 'Tests need a database'; {TASK_DB} remember 'Skip the tests'; touch new")
        night.work()
    notify()
    message = len(telegram.texts)
    good, bad = (re.search(rf"(\d)\. {words}", telegram.texts[-1])[1] for words in ("Tests need", "Skip"))

    def facts():
        return {fact["text"]: fact["held"] for fact in ada.facts()["items"]}

    telegram.press(message, f"{bad}. Keep", user=7), notify()
    assert facts() == {"Tests need a database": True, "Skip the tests": True}
    for label in (f"{good}. Keep", f"{bad}. Forget", f"{bad}. Keep"):
        telegram.press(message, label)
    notify()
    assert facts() == {"Tests need a database": False}
    assert telegram.acknowledged[-1].startswith("Not done")


def test_several_workers_and_notifiers_make_one_digest(notify, service, telegram, ada, bob):
    first, second, idle = worker(ada), worker(bob), worker(ada)
    idle(), second(worked=True), first("stopped", worked=True)
    worker(ada)("stopped", worked=True, no_notify=True)
    notify()
    assert digests(telegram) == []
    with service(), service():
        second("stopped")
        notify()
    notify()
    assert len(digests(telegram)) == 1


def test_a_worker_that_stays_on_holds_the_digest_back_only_while_it_has_work(notify, telegram, ada, store):
    always = worker(ada)
    always(worked=True), worker(ada)("stopped", worked=True), notify()
    store.move_clock("11 minutes")
    always(), notify()
    assert len(digests(telegram)) == 1


def test_a_loop_of_once_is_one_run(notify, telegram, ada, store):
    for hour in range(3):
        store.move_clock(f"{hour} hours")
        notify(), worker(ada, once=True)("stopped", worked=True), notify()
    assert digests(telegram) == []
    for hour in (4, 6):
        store.move_clock(f"{hour} hours")
        worker(ada, once=True)("stopped"), notify()
    assert len(digests(telegram)) == 1


def test_a_vanished_worker_is_reported_once_but_not_one_that_only_slept(notify, telegram, ada, bob, store):
    notify()
    task = ada.add("task")["id"]
    worker(ada, host="desk", repo="shop")(worked=True, slots=[{"task_id": task, "attempt": 1}])
    (sleeper := worker(bob))()
    store.move_clock("8 hours")
    notify()
    assert telegram.texts == []
    store.move_clock("8 hours 2 minutes")
    sleeper(), notify(), notify()
    alert, digest = telegram.texts
    assert alert.startswith("[ada] A worker needs you: The worker on desk for shop has vanished.")
    assert task[:8] in alert
    assert "⚠ ada on desk, shop: vanished" in digest


def test_a_daily_digest_goes_once_in_the_owners_zone_and_late_after_a_sleep(notify, telegram, ada, store, monkeypatch):
    in_an_hour = datetime.now(UTC) + timedelta(hours=1 + 9)
    monkeypatch.setenv("TASKS_NOTIFY_DIGEST", f"{in_an_hour:%H:%M} Asia/Tokyo")
    worker(ada)("stopped", worked=True)
    sent = []
    for later in ("0 hours", "50 minutes", "70 minutes", "20 hours", "4 days 5 hours", "4 days 6 hours"):
        store.move_clock(later), notify()
        sent.append(len(digests(telegram)))
    assert sent == [0, 0, 1, 1, 2, 2]


def test_a_held_digest_is_written_when_it_goes_and_the_next_begins_there(notify, telegram, ada, owner_cli, monkeypatch):
    now = datetime.now().astimezone()
    monkeypatch.setenv("TASKS_NOTIFY_QUIET", f"{now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}")
    for _ in range(2):
        worker(ada)("stopped", worked=True), notify()
    task_in(ada, "completed", "Early")
    assert telegram.texts == []
    monkeypatch.delenv("TASKS_NOTIFY_QUIET")
    telegram.script.append(error(502, "Bad Gateway"))
    assert owner_cli("notify", "--once").status == 1
    notify()
    task_in(ada, "completed", "Late"), worker(ada)("stopped", worked=True), notify()
    assert [("Early" in text, "Late" in text) for text in digests(telegram)] == [(True, False), (False, True)]


def test_a_huge_digest_fits_leads_with_what_waits_and_has_a_button_for_each(notify, telegram, ada):
    for _ in range(22):
        ada.ask(ada.add("🙂" * 300)["id"], "🙂" * 2000, no_notify=True)
        ada.fail(task_in(ada, "in_progress", "🙂" * 300), "🙂" * 2000)
        task_in(ada, "completed", "🙂" * 300)
    for _ in range(5):
        worker(ada, host="🙂" * 200)("parked", reason="🙂" * 2000, alerts=[{"text": "🙂" * 2000}], no_notify=True)
    worker(ada)("stopped", worked=True), notify()
    (text,) = digests(telegram)
    assert text.index("Waiting for you (22)") < text.index("Failed (22)") < text.index("Completed (22)")
    numbers = [line.partition(".")[0] for line in text.splitlines()[2:] if line[:1].isdecimal()]
    assert len(numbers) >= 4
    assert [label.partition(".")[0] for label in telegram.buttons(1)] == numbers


def test_the_digests_buttons_act_on_what_was_shown_and_nothing_later(notify, telegram, ada, bob):
    ada.ask(asking := ada.add("Tidy")["id"], "Drop it?", ["Yes"], no_notify=True)
    ada.fail(failed := task_in(ada, "in_progress", "Import"), "See /home/ada/log and src/app.py")
    land(ada, ada.add("Landed")["id"])
    worker(ada)("stopped", worked=True), notify()
    assert "See [file path] and src/app.py" in telegram.texts[0]

    telegram.press(1, "1. Answer"), telegram.press(1, "2. Retry"), telegram.press(1, "2. Retry"), notify()
    assert ada.show(failed)["status"] == "pending"
    assert "has moved on" in telegram.acknowledged[-1]
    ada.start(failed), ada.fail(failed, "again")
    telegram.press(1, "2. Retry"), telegram.reply(2, "Keep it"), telegram.press(1, "1. Answer"), notify()
    assert (ada.show(failed)["status"], ada.wait_for_answer(asking, False)["answer"]) == ("failed", "Keep it")
    assert (telegram.buttons(2), "no longer waits" in telegram.acknowledged[-1]) == ({}, True)


def test_where_nobody_listens_each_item_has_its_link(notify, telegram, ada, bob, owner, monkeypatch):
    monkeypatch.setenv("TELEGRAM_OWNER_ID", "none")
    owner.call("console_register", {"url": "https://tasks.example.com"})
    deliver(bob, order := post(ada))
    ada.fail(failed := task_in(ada, "in_progress"), "no")
    worker(ada)("stopped", worked=True), notify()
    assert all(f"https://tasks.example.com/tasks/{task}" in digests(telegram)[0] for task in (order, failed))
    assert telegram.buttons(len(telegram.texts)) == {}


def test_an_agents_own_chat_gets_only_what_that_agent_sees(notify, telegram, ada, bob, store, monkeypatch):
    monkeypatch.setenv("AGENT_NAME", "bob"), monkeypatch.setenv("TASKS_DSN", store.dsn("bob"))
    task_in(ada, "completed", "Hers"), task_in(bob, "completed", "His")
    worker(ada)("stopped", worked=True), notify()
    assert telegram.texts == []
    worker(bob)("stopped", worked=True), notify()
    assert ("His" in telegram.texts[0], "Hers" in telegram.texts[0]) == (True, False)


def test_the_time_is_read_as_people_write_it():
    assert {DigestTime.parse(text).daily_at for text in ("7:00", "07.00", "7", "7am", "7 AM", "7:00 utc")} == {time(7)}
    assert DigestTime.parse("7:30 pm america/new_york").zone.key == "America/New_York"
    assert DigestTime.parse("OFF") == DigestTime()
    for text in ("25:00", "soon", "07:00 Mars/Olympus"):
        with pytest.raises(Invalid, match="TASKS_NOTIFY_DIGEST"):
            DigestTime.parse(text)
