"""Failing notifications are told on every surface, for as long as they fail."""

from datetime import datetime, timedelta

import pytest

from task_mcp import compact
from taskdb.errors import Invalid
from taskdb.notify import notifier
from tests.support.serving import free_port
from tests.support.telegram import CHAT, TOKEN, error


@pytest.fixture
def told(owner_cli, owner, telegram, monkeypatch):
    """What the brief, the digest, the doctor and MCP's digest say, after one change has been queued."""
    monkeypatch.setattr(notifier, "CHAT_PACE_SECONDS", 0)
    telegram.least_gap = 0
    owner_cli("add", "task")

    def read():
        texts = [owner_cli(command).out for command in ("brief", "digest", "doctor")]
        return [" ".join(text.replace("│", " ").split()) for text in (*texts, str(compact.digest(owner.digest())))]

    return read


def troubles(client):
    return [(trouble["kind"], trouble["total"]) for trouble in client.call("notify_status")["troubles"]]


@pytest.mark.parametrize("cause", ["token", "blocked", "network"])
def test_a_failed_send_is_told_with_its_cause_until_one_works(told, owner_cli, owner, telegram, monkeypatch, cause):
    with monkeypatch.context() as broken:
        if cause == "token":
            broken.setenv("TELEGRAM_BOT_TOKEN", "654321:AAH-wrong_secret")
        elif cause == "network":
            broken.setenv("TELEGRAM_API_URL", f"http://127.0.0.1:{free_port()}")
        else:
            telegram.script.append(error(403, f"Forbidden: bot {TOKEN} was blocked"))
        owner_cli("notify", "--once")
        texts = told()
    way_out = {"token": "Check TELEGRAM_BOT_TOKEN", "blocked": "press Start", "network": "Check the network"}[cause]
    assert [(way_out in text, "AAH-" in text) for text in texts] == [(True, False)] * 4
    assert all("have been failing since" in text and "(1 waiting)" in text for text in texts[:3])
    assert "Nothing needs you" not in texts[1]
    owner_cli("notify", "--once")
    assert (troubles(owner), any(way_out in text for text in told())) == ([], False)


def test_since_is_the_first_failure(told, owner_cli, owner, telegram, store):
    telegram.script += [error(502, "Bad Gateway"), error(403, "Forbidden")]
    owner_cli("notify", "--once")
    (first,) = owner.digest()["notify_troubles"]
    store.move_clock("1 hour")
    owner_cli("notify", "--once")
    (second,) = owner.digest()["notify_troubles"]
    assert (second["since"], "403" in second["problem"]) == (first["since"], True)


def test_no_notifier_is_told_after_ten_minutes(told, owner_cli, owner, store):
    assert troubles(owner) == []
    store.move_clock("11 minutes")
    assert all("No notifier is sending them" in text for text in told())
    owner_cli("notify", "--off")
    assert troubles(owner) == []


def test_quiet_hours_are_no_trouble_until_they_have_ended(told, owner_cli, owner, store, monkeypatch):
    now = datetime.now().astimezone()
    monkeypatch.setenv("TASKS_NOTIFY_QUIET", f"{now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=2):%H:%M}")
    owner_cli("notify", "--once")
    store.move_clock("2 hours")
    assert troubles(owner) == []
    store.move_clock("2 hours 11 minutes")
    assert troubles(owner) == [("stalled", 1)]


def test_a_message_given_up_on_is_told_until_the_next_arrives(told, owner_cli, owner, telegram):
    telegram.script += [error(400, "Bad Request: no")] * 2
    owner_cli("notify", "--once")
    assert all("Bad Request: no" in text for text in told())
    owner_cli("add", "next")
    owner_cli("notify", "--once")
    assert troubles(owner) == []


def test_answers_that_cant_be_received_are_told_without_the_token(told, owner):
    owner.call("notify_trouble", {"kind": "receiving", "problem": f"409 for bot{TOKEN}", "fix": "Stop the other."})
    assert all("409 for bot[token]" in text and "Stop the other." in text for text in told())
    owner.call("notify_trouble", {"kind": "receiving"})
    assert troubles(owner) == []
    with pytest.raises(Invalid):
        owner.call("notify_trouble", {"kind": "other"})


def test_an_agent_hears_of_the_owners_notifier_but_of_no_other_agents_changes(owner, ada, bob, store):
    owner.call("notify_subscribe", {"chat": CHAT})
    ada.add("private"), ada.add("private too"), bob.add("own")
    owner.call("notify_trouble", {"kind": "sending", "problem": "blocked"})
    bob.call("notify_trouble", {"kind": "sending"})
    assert [troubles(client) for client in (owner, ada, bob)] == [[("sending", n)] for n in (3, 2, 1)]

    owner.call("notify_subscribe", {"chat": "43"})
    ada.call("notify_subscribe", {"chat": "44"})
    ada.call("notify_trouble", {"kind": "receiving", "problem": "ada's own"})
    store.sql("UPDATE tasks_internal.outbox SET refused_at = now(), refusal = 'private' WHERE actor = 'ada'")
    assert (troubles(owner), troubles(bob)) == ([("receiving", 0), ("refused", 2)], [])


def test_a_long_backlog_is_not_read_to_its_end(owner, store):
    owner.call("notify_subscribe", {"chat": CHAT})
    store.sql(
        "INSERT INTO tasks_internal.outbox SELECT %s, n, gen_random_uuid(), 'ada', 'pending', now() - interval '1 day'"
        " FROM generate_series(1, 20000) n",
        [CHAT],
    )
    store.sql("ANALYZE tasks_internal.outbox")
    rows_read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'outbox'"
    for name, capped in (("owner", [True]), ("ada", [True]), ("bob", [])):
        with (connection := store.connect(name)).transaction():
            before = connection.execute(rows_read).fetchone()[0]
            found = connection.execute("SELECT tasks.notify_status()").fetchone()[0]["troubles"]
            assert connection.execute(rows_read).fetchone()[0] - before < 2100, name
        assert [trouble["total_capped"] for trouble in found] == capped
