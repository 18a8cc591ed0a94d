"""The owner's commands."""

import signal
import time

import pytest

from tests.landing.conftest import night  # noqa: F401
from tests.notify.test_digests import worker
from tests.notify.test_processes import running
from tests.support.commands import program
from tests.support.store import task_in, wait_until

GROUP = -100


@pytest.fixture
def say(service, telegram):
    """Writes to the bot of a running notifier, and returns its reply."""

    def exchange(text, **how):
        before = len(telegram.texts)
        telegram.write(text, **how)
        return wait_until(lambda: telegram.texts[before:])[0]

    with service():
        yield exchange


def test_a_task_added_on_the_phone_is_landed_by_tonights_worker(night, telegram, owner, store, monkeypatch):  # noqa: F811
    telegram.least_gap = 0
    monkeypatch.setenv("TASKS_NOTIFY_MUTE", "pending,in_progress,completed")
    night.with_origin()
    options = ("--exec", "echo hi > hello.txt", "--land", "night", "--check", "test -d .")
    with monkeypatch.context() as patch:
        patch.setenv("TASKS_DSN", store.dsn("owner"))
        with running("daemon") as daemon:
            patch.undo()
            with running("worker", *options, "--max-tasks", "1") as tonight:
                wait_until(lambda: owner.workers()["items"])
                telegram.write("/add Say hello\nIn a file of its own.")
                assert tonight.wait(60) == 0
            wait_until(lambda: len(telegram.texts) == 2)
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(20) == 0
    (task,) = night.landed()
    assert telegram.texts[0].startswith(f"Added {task[:8]} in ")
    assert "for ada. A worker is running there." in telegram.texts[0]
    assert f"✓ Say hello ({task[:8]}): landed on night" in telegram.texts[1]
    assert program("show", task, "--json").json["description"] == "In a file of its own."


def test_add_goes_to_the_repository_that_is_named(say, ada, bob, owner):
    worker(bob, repo="acme/api")("stopped"), worker(ada, repo="acme/shop")()
    assert "in acme/shop, for ada" in (reply := say("/add One"))
    assert "repo:acme/api" in reply
    for text in ("/add repo:api Two", "/Add Two Repo: API", "/add Two —repo acme/api", "/add repo:api\nTwo"):
        assert "in acme/api, for bob. No worker runs there now" in say(text)
    assert "There are: acme/shop, acme/api" in say("/add repo:shpo Three")
    assert "no title" in say("/add")
    assert sorted(task["content"] for task in owner.call("task_list")["items"]) == ["One", *["Two"] * 4]


def test_a_command_counts_once_and_only_as_the_owner_typed_it(say, telegram, owner, store):
    first = telegram.write("/add Once")
    wait_until(lambda: telegram.texts and not telegram.updates)
    # As after a crash between adding the task and recording that.
    store.sql("UPDATE tasks_internal.listening_turns SET handled = '{}'")
    telegram.updates.append(first)
    wait_until(lambda: not telegram.updates)
    assert "was forwarded" in say("/add Forwarded", forward_origin={"type": "hidden_user"})
    assert "180 min ago was not run" in say("/add Old", date=int(time.time()) - 3 * 3600)
    telegram.write("/add Edited", kind="edited_message", message_id=first["message"]["message_id"])
    telegram.write("/add A stranger's", user=7)
    telegram.write("/add Elsewhere", chat=-5)
    assert say("/help").startswith("/add TITLE")
    assert [task["content"] for task in owner.call("task_list")["items"]] == ["Once"]


def test_retry_steers_once_and_status_and_digest_say_how_it_stands(say, telegram, ada, store):
    ada.fail(task := task_in(ada, "in_progress", "Import"), "no")
    worker(ada, repo="shop")("parked", reason="claude is at its limit.")
    assert say("/status").splitlines()[:2] == ["1 failed.", "ada, shop: parked. claude is at its limit."]
    assert "Failed (1)" in say("/digest")
    assert store.value("SELECT count(*) FROM tasks_internal.digest_readings") == 0

    update = telegram.write(f"/retry {task[:8]} use the new parser")
    wait_until(lambda: telegram.texts[-1] == f"Retrying: Import ({task[:8]})." and not telegram.updates)
    ada.start(task)
    store.sql("UPDATE tasks_internal.listening_turns SET handled = '{}'")
    telegram.updates.append(update)
    wait_until(lambda: not telegram.updates)
    assert ada.show(task)["status"] == "in_progress"
    assert [note["text"] for note in ada.show(task)["notes"]] == ["use the new parser"]
    assert "no task has the id" in say("/retry 00000000")


def test_in_a_forum_only_real_replies_and_our_commands_count_and_answers_stay_in_the_topic(
    service, notify, telegram, ada, monkeypatch
):
    telegram.chats.add(str(GROUP)), telegram.topics.add(8)
    for name, value in (("CHAT_ID", GROUP), ("OWNER_ID", 42), ("THREAD_ID", 7)):
        monkeypatch.setenv(f"TELEGRAM_{name}", str(value))
    ada.ask(task := ada.add("task")["id"], "Which?"), notify()
    telegram.write("lunch?", chat=GROUP, topic=7)
    # A topic whose first message has the id of the question's.
    telegram.write("not an answer", chat=GROUP, topic=1)
    telegram.write("/status@other_bot", chat=GROUP, topic=7)
    telegram.write("/status@Test_Bot", chat=GROUP, topic=8)
    telegram.write("/status", chat=GROUP)
    telegram.reply(1, "The second")
    with service():
        wait_until(lambda: telegram.edits)
    assert ada.wait_for_answer(task)["answer"] == "The second"
    assert [message.get("message_thread_id") for message in telegram.delivered] == [7, 8, None, 7]
