"""A bot that another program uses too."""

import time
from pathlib import Path

from taskdb.notify import listener
from tests.support.store import wait_until
from tests.support.telegram import TOKEN


def trouble(owner):
    return " ".join(found["problem"] for found in owner.call("notify_status")["troubles"])


def doctor(owner_cli):
    return next(line for line in owner_cli("doctor").out.splitlines() if "telegram" in line)


def end_our_wait(telegram):
    """Poll as another program would, until that has met our own poll."""
    before = telegram.ended_waits
    wait_until(lambda: telegram.answer(f"/bot{TOKEN}/getUpdates", {}) and telegram.ended_waits > before)


def test_another_programs_updates_and_settings_are_left_alone(service, telegram, ada, owner):
    ada.ask(ada.add("task")["id"], "Which?", ["A"])
    with service():
        wait_until(lambda: telegram.texts)
        telegram.write("/help")
        theirs = [telegram.write("Hello, assistant"), telegram.write("/weather")]
        their_message = {"message_id": 99, "from": {"id": 123456}, "text": "It will rain."}
        theirs.append(telegram.write("Thanks", reply_to_message=their_message))
        telegram.press(1, "A", data="their:button"), telegram.write("/add Ours")
        wait_until(lambda: len(telegram.texts) == 3)
    with service():
        telegram.write("/status")
        wait_until(lambda: len(telegram.texts) == 4)
    assert telegram.updates[:3] == theirs
    assert [text.split()[0] for text in telegram.texts[1:]] == ["/add", "Added", "1"]
    assert (telegram.acknowledged, telegram.allowed_updates) == ([], None)
    assert set(telegram.methods) == {"sendMessage", "getUpdates"}


def test_updates_that_nobody_reads_never_hide_ours(service, telegram):
    for _ in range(250):
        telegram.write("chatter", user=7)
    telegram.write("/help")
    with service():
        wait_until(lambda: telegram.texts)


def test_the_bot_of_an_agent_host_is_not_read_for_commands_unless_asked(service, telegram, monkeypatch):
    (folder := Path("~/.hermes-cortex").expanduser()).mkdir()
    (folder / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\n")
    telegram.write("/help")
    with service():
        time.sleep(0.3)
    assert "getUpdates" not in telegram.methods
    monkeypatch.setenv("TELEGRAM_COMMANDS", "on")
    with service():
        wait_until(lambda: telegram.texts)


def test_our_own_notifiers_take_turns(service, notify, telegram, ada, owner):
    ada.ask(ada.add("task")["id"], "Which?")
    with service(), service():
        wait_until(lambda: telegram.methods.count("getUpdates") > 1)
        notify(), telegram.write("/help")
        wait_until(lambda: len(telegram.texts) == 2 and not telegram.updates)
    assert (telegram.ended_waits, len(telegram.texts), trouble(owner)) == (0, 2, "")


def test_a_second_reader_is_named_and_given_room_until_it_has_gone(
    service, notify, telegram, ada, owner, owner_cli, store
):
    ada.ask(ada.add("task")["id"], "Which?")
    with service():
        for paused in (30, 60):
            end_our_wait(telegram)
            pause = "SELECT extract(epoch FROM busy_until - tasks_internal.now()) FROM tasks_internal.listening_turns"
            assert paused - 10 < wait_until(lambda: store.sql(f"{pause} WHERE listener IS NULL"))[0][0] <= paused  # noqa: B023
            assert "another program reads" in trouble(owner)
            polls = telegram.methods.count("getUpdates")
            notify()
            assert telegram.methods.count("getUpdates") == polls
            if paused == 60:
                assert "another program reads" in doctor(owner_cli).lower()
            store.sql("UPDATE tasks_internal.listening_turns SET busy_until = '-infinity'")
        wait_until(lambda: not trouble(owner))


def test_a_webhook_is_named_and_never_deleted(service, telegram, owner, owner_cli, monkeypatch):
    monkeypatch.setitem(listener.PAUSE_SECONDS, "webhook", (0.01, 0.01))
    telegram.webhook = "https://example.com/secret-path"
    assert "has a webhook" in doctor(owner_cli)
    with service():
        assert "has a webhook" in wait_until(lambda: trouble(owner))
        assert "deleteWebhook" not in telegram.methods
        telegram.webhook = ""
        telegram.write("/help")
        wait_until(lambda: telegram.texts and not trouble(owner))
    telegram.allowed_updates = ["message"]
    assert "has turned off" in doctor(owner_cli)


def test_sending_only_ends_the_trouble(notify, telegram, ada, owner, monkeypatch):
    telegram.webhook = "https://example.com/hook"
    ada.ask(ada.add("task")["id"], "Which?"), notify()
    assert (len(telegram.texts), "has a webhook" in trouble(owner)) == (1, True)
    monkeypatch.setenv("TELEGRAM_OWNER_ID", "none")
    notify()
    assert trouble(owner) == ""
