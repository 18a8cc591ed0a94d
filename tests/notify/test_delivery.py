import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from taskdb import Admin, Client
from taskdb.base.settings import Settings
from taskdb.notify import notifier, runs
from taskdb.notify.config import NotifyConfig
from taskdb.notify.telegram import Telegram
from tests.support.landing import land
from tests.support.store import task_in
from tests.support.telegram import CHAT, TOKEN, error


@pytest.fixture
def deliver(owner_cli, telegram, monkeypatch):
    """`notify --once`, with Telegram's pace and ours both made twenty times as fast."""
    telegram.least_gap = 1 / 20
    monkeypatch.setattr(notifier, "CHAT_PACE_SECONDS", notifier.CHAT_PACE_SECONDS / 20)
    monkeypatch.setattr(notifier, "GROUP_PACE_SECONDS", notifier.GROUP_PACE_SECONDS / 20)
    yield lambda: owner_cli("notify", "--once", "--json")
    assert telegram.floods == 0


def hours_from_now(start, end):
    now = datetime.now().astimezone()
    return "-".join(f"{now + timedelta(hours=hours):%H:%M}" for hours in (start, end))


def test_a_message_names_the_agent_story_slice_status_and_id(deliver, telegram, ada):
    story = ada.add("Password reset", kind="story", no_notify=True)["id"]
    task = ada.add("Send mail", parent_id=story, description="only titles go out")["id"]
    deliver()
    ada.start(task, reason="only titles go out")
    ada.note(task, "only titles go out")
    ada.update(task, priority=3)

    assert deliver().json == {"messages": 1, "sent": 1, "refused": 0, "waiting": 0}
    assert telegram.texts == [f"[ada] Password reset → Send mail: {s} ({task[:8]})" for s in ("pending", "in_progress")]
    assert deliver().json["messages"] == 0


def test_titles_are_scrubbed_and_otherwise_arrive_readable(deliver, telegram, ada):
    for title, expected in [
        ("a_b *[<& and/or v1.2.3", "a_b *[<& and/or v1.2.3"),
        (
            "fix /home/ada/x.py, mail ada@example.com at 10.0.0.1",
            "fix [file path] mail [e-mail address] at [IP address]",
        ),
        ("cat >/home/ada/key; cc -I/opt/inc", "cat >[file path] cc -I[file path]"),
        ("ssh root@db1 or host_10.1.2.3", "ssh [address] or host_[IP address]"),
        ("/Users/A B/Clients/Acme Corp/plan.docx", "[file path] [file path] [file path]"),
        ("see https://u:pw@example.com/a?key=secret now", "see example.com now"),
        ("one\n[bob] two\u202e", "one [bob] two\ufffd"),
        ("🙂" * 4000, "🙂" * 299 + "…"),
    ]:
        task = ada.add(title)["id"]
        deliver()
        assert telegram.texts[-1] == f"[ada] {expected}: pending ({task[:8]})"


def test_turning_it_on_replays_nothing_and_off_drops_the_queue(deliver, owner_cli, telegram, store, monkeypatch):
    def add_without_token(title):
        with monkeypatch.context() as patch:
            patch.delenv("TELEGRAM_BOT_TOKEN")
            store.client("bob").add(title)

    add_without_token("history")
    deliver()
    add_without_token("news")
    deliver()
    add_without_token("dropped")
    assert owner_cli("notify", "--off", "--json").json == {"dropped": 1}
    add_without_token("never queued")
    deliver()
    assert [line.split()[1] for line in telegram.lines] == ["news:"]


def test_mutes_no_notify_restore_and_rollback_send_nothing(deliver, telegram, store, ada, monkeypatch):
    monkeypatch.setenv("TASKS_NOTIFY_MUTE", "In-Progress, paused")
    deliver()
    task = ada.add("task", no_notify=True)["id"]
    ada.start(task)
    ada.update(task, status="paused")
    ada.restore([{"content": "restored"}])
    connection = store.connect("ada")
    with connection.transaction(force_rollback=True):
        Client(connection=connection).add("rolled back")
    ada.done(task)
    deliver()
    assert telegram.texts == [f"[ada] task: completed ({task[:8]})"]


def test_quiet_hours_hold_everything_for_one_digest(deliver, telegram, ada, monkeypatch):
    # A span of 23 hours is sure to cross midnight, or else its complement is.
    monkeypatch.setenv("TASKS_NOTIFY_QUIET", hours_from_now(-1, -2))
    task_in(ada, "completed")
    assert (deliver().json["waiting"], telegram.texts) == (2, [])

    monkeypatch.setenv("TASKS_NOTIFY_QUIET", hours_from_now(1, -1))
    deliver()
    assert [text.splitlines()[0] for text in telegram.texts] == ["Digest of 2 changes:"]


def test_200_changes_queued_during_an_outage_arrive_whole_and_in_order_as_a_digest(deliver, telegram, ada):
    ids = [ada.add(f"task number {n}")["id"] for n in range(200)]
    for outage in ((502, "<html>Bad Gateway</html>"), error(500, "Internal Server Error"), (None, None), (200, "[]")):
        telegram.script.append(outage)
        assert "Nothing is lost: 200 waiting" in deliver().error["hint"]

    assert deliver().json["messages"] == 3
    assert [line[-9:-1] for line in telegram.lines] == [task[:8] for task in ids]


def test_a_backlog_too_long_to_list_is_summed_up_in_one_message(deliver, telegram, ada):
    last = [task_in(ada, "completed", "🙂" * 4000) for _ in range(100)][-1]
    assert deliver().json == {"messages": 1, "sent": 200, "refused": 0, "waiting": 0}
    assert telegram.texts[0].startswith("Digest of 200 changes (100 pending, 100 completed).")
    assert telegram.texts[0].endswith(f"completed ({last[:8]})")


def test_429_is_waited_out_by_every_notifier(deliver, telegram, store, ada):
    ada.add("task")
    telegram.script.append(error(429, "Too Many Requests: retry after 2", retry_after=2))
    with Admin(dsn=store.dsn("owner")) as owner:
        notifier.Notifier(owner, NotifyConfig.load(owner.settings)).step()
    assert deliver().json["sent"] == 1
    assert telegram.requests[1] - telegram.requests[0] >= 2


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        (error(401, "Unauthorized"), "TELEGRAM_BOT_TOKEN"),
        (error(403, "Forbidden: bot was kicked from the group chat"), "Add the bot"),
        (error(404, "Not Found"), "TELEGRAM_API_URL"),
        (error(400, "Bad Request: chat not found"), "TELEGRAM_CHAT_ID"),
        (error(400, "Bad Request: message thread not found"), "TELEGRAM_THREAD_ID"),
        (error(409, "Conflict"), "Messages wait"),
    ],
)
def test_a_problem_with_the_bot_or_the_chat_names_the_fix_and_keeps_the_message(deliver, telegram, ada, answer, fix):
    ada.add("task")
    telegram.script.append(answer)
    assert fix in deliver().error["hint"]
    assert deliver().json["sent"] == 1


@pytest.mark.parametrize("description", ["message is too long", "can't parse entities"])
def test_a_refused_message_is_tried_again_shorter(deliver, telegram, ada, description):
    ada.add("x" * 200)
    telegram.script.append(error(400, f"Bad Request: {description}"))
    assert deliver().json["sent"] == 1
    assert len(telegram.texts[0]) < 100


def test_one_undeliverable_message_doesnt_hold_up_the_rest(deliver, telegram, ada):
    telegram.intercept = lambda message: "poison" in message["text"] and error(400, "Bad Request: no")
    titles = [f"t{n}" for n in range(9)]
    for title in [*titles[:5], "poison", *titles[5:]]:
        ada.add(title)
    assert deliver().json["refused"] == 1
    assert [line.split()[1].rstrip(":") for line in telegram.lines] == titles
    assert sum("Telegram refused a message" in text for text in telegram.texts) == 1


def test_a_group_that_became_a_supergroup_is_followed_and_remembered(deliver, telegram, ada, monkeypatch):
    monkeypatch.setenv("TELEGRAM_THREAD_ID", "7")
    telegram.moved[CHAT], telegram.chats = -1001234567890123, {"-1001234567890123"}
    for _ in range(2):
        time.sleep(0.15)
        ada.add("task")
        deliver()
    assert (len(telegram.requests), [message["message_thread_id"] for message in telegram.delivered]) == (3, [7, 7])


def test_two_notifiers_dont_send_twice(deliver, telegram, store, ada):
    telegram.intercept = lambda _: time.sleep(0.05)

    def drain():
        with Admin(dsn=store.dsn("owner")) as owner:
            runs.run_once(notifier.Notifier(owner, NotifyConfig.load(owner.settings)))

    ids, jobs = [], []
    with ThreadPoolExecutor(3) as pool:
        for _ in range(20):
            ids.append(ada.add("task")["id"][:8])
            jobs += [pool.submit(drain), pool.submit(drain)]
            time.sleep(0.02)
    assert [job.exception() for job in jobs] == [None] * 40
    assert [line[-9:-1] for line in telegram.lines] == ids


def test_a_notifier_that_died_mid_turn_loses_nothing(deliver, telegram, store, ada):
    ada.add("task")
    assert len(ada.call("notify_take", {"chat": CHAT})["items"]) == 1
    assert "turn" not in ada.call("notify_take", {"chat": CHAT})
    store.move_clock("61 seconds")
    assert deliver().json["sent"] == 1


def test_an_agents_notifier_gets_and_drops_only_its_own(deliver, store, ada, bob):
    deliver()
    story = ada.add("hidden story", kind="story")["id"]
    bob.start(ada.add("slice", parent_id=story, assignee="bob")["id"])

    batch = bob.call("notify_take", {"chat": CHAT})
    assert [(item["title"], item["story"]) for item in batch["items"]] == [("slice", None)]
    everything = [str(n) for n in range(10)]
    bob.call("notify_settle", {"chat": CHAT, "turn": batch["turn"], "sent": everything, "chat_moved_to": "666"})
    bob.call("notify_take", {"chat": CHAT, "mute": ["pending"]})
    bob.call("notify_subscribe", {"off": True})
    assert deliver().json["sent"] == 2


def test_the_token_is_in_no_output_log_or_row(deliver, owner_cli, telegram, store, ada, caplog):
    caplog.set_level(logging.DEBUG)
    ada.add("task")
    telegram.script.append(error(404, f"Not Found: /bot{TOKEN}/sendMessage"))
    seen = [deliver(), store.sql("SELECT * FROM tasks_internal.subscriptions"), owner_cli("doctor")]
    telegram.close()
    seen += [deliver(), store.sql("SELECT * FROM tasks_internal.subscriptions"), owner_cli("doctor"), caplog.text]

    assert "can't reach Telegram" in seen[3].err
    assert "/bot[token]/sendMessage" in caplog.text
    assert "secret_part" not in str(seen)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TASKS_NOTIFY_QUIET", "late"),
        ("TASKS_NOTIFY_QUIET", "25:00-07:00"),
        ("TASKS_NOTIFY_MUTE", "nearly"),
        ("TELEGRAM_BOT_TOKEN", "a/b secret_part"),
        ("TELEGRAM_CHAT_ID", ""),
    ],
)
def test_a_bad_setting_stops_the_notifier_but_no_other_command(deliver, ada, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert ada.add("task")["changed"]
    assert deliver().error["code"] == "invalid"
    assert "secret_part" not in deliver().err


def test_a_chat_that_refuses_everything_loses_nothing(deliver, telegram, ada):
    ada.add("one")
    ada.add("two")
    telegram.intercept = lambda _: error(400, "Bad Request: CHAT_RESTRICTED")
    assert "2 waiting" in deliver().error["hint"]
    telegram.intercept = lambda _: None
    assert deliver().json["sent"] == 2


def test_an_agents_own_chat_takes_nothing_from_the_owners(deliver, telegram, bob, monkeypatch):
    deliver()
    with monkeypatch.context() as patch:
        patch.setenv("TELEGRAM_CHAT_ID", "200")
        bob.add("task")
    batch = bob.call("notify_take", {"chat": "200"})
    sent = [str(batch["items"][0]["id"])]
    bob.call("notify_settle", {"chat": "200", "turn": batch["turn"], "sent": sent, "pause": "1h"})
    assert deliver().json["sent"] == 1


def test_messages_follow_a_corrected_chat_id_once(deliver, owner_cli, telegram, store, ada, bob, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TELEGRAM_CHAT_ID", "typo")
        ada.add("one")
        bob.add("two")
        assert "chat not found" in deliver().error["message"]
    ada.add("three")
    deliver()
    assert [line.split()[1] for line in telegram.lines] == ["one:", "two:", "three:"]
    assert store.value("SELECT count(*) FROM tasks_internal.outbox") == 0


def test_a_message_tells_a_landed_completion_from_one_on_somebodys_word(deliver, telegram, ada):
    deliver()
    land(ada, ada.add("Proven")["id"]), task_in(ada, "completed", "Plain")
    deliver()
    assert "Proven: completed and landed (" in telegram.texts[0]
    assert "Plain: completed (" in telegram.texts[0]


def test_a_wait_of_a_fraction_of_seconds_is_kept(telegram):
    telegram.script.append(error(429, "Too Many Requests", retry_after=7.5))
    assert Telegram(NotifyConfig.load(Settings())).send(CHAT, None, "text", []).retry_after == 7.5
