"""The digest's period, its lists and its page."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from taskdb import Client
from taskdb.base.terminal_text import width
from taskdb.client.since import since_arg
from taskdb.errors import Invalid
from tests.cli.test_display import HOSTILE, on_a_terminal
from tests.sql.test_rows_read import ROWS_READ
from tests.support.bulk import insert_tasks
from tests.support.orders import deliver, post
from tests.support.store import task_in


def ids(digest, key):
    return [item["id"] for item in digest[key]]


def test_only_a_person_at_a_terminal_moves_the_period(cli, ada, store):
    night = task_in(ada, "completed", "Night's work")
    cli("digest"), cli("digest", "--json"), on_a_terminal("digest", "--json")
    on_a_terminal("digest", TASKS_SESSION="an-agent"), on_a_terminal("digest", "--since", "1min")
    store.move_clock("2 hours")
    assert ids(ada.digest(), "completed") == [night]

    assert "Night's work" in on_a_terminal("digest", columns=100)
    store.move_clock("150 minutes")
    assert "Night's work" in on_a_terminal("digest", columns=100)
    later = task_in(ada, "completed")
    store.move_clock("3 days")
    assert ids(ada.digest(), "completed") == [later]


def test_open_matters_outlast_the_period_and_the_archive(ada, bob, owner, store):
    failed, _ = task_in(ada, "failed"), task_in(ada, "completed")
    ada.ask(asked := ada.add("Asked")["id"], "Why?")
    deliver(bob, order := post(ada))
    ada.start(running := ada.add("Running")["id"])
    story = ada.add("Given up", kind="story")["id"]
    task_in(ada, "failed", parent_id=story), ada.add("Rest", parent_id=story), ada.cancel(story)
    ada.save_end()
    store.move_clock("25 hours")
    for reader in (ada, owner):
        digest = reader.digest()
        lists = [ids(digest, key) for key in ("failed", "waiting", "running", "completed")]
        assert lists == [[failed], [asked, order], [running], []]
    assert [item["command"] for item in (*digest["failed"], *ada.digest()["failed"], *ada.digest()["waiting"])] == [
        f"AGENT_NAME=owner task-db retry {failed[:8]}",
        f"task-db retry {failed[:8]}",
        f'AGENT_NAME=owner task-db answer {asked[:8]} "YOUR ANSWER"',
        f"task-db verdict {order[:8]} --accept",
    ]
    assert (bob.digest("1w")["failed"], bob.digest("1w")["completed"], ids(bob.digest(), "waiting")) == (
        [],
        [],
        [order],
    )
    ada.retry(failed)
    assert ada.digest()["failed"] == []


def test_what_waits_behind_a_failure_is_followed_through_stories(ada):
    first, second = (ada.add(name, kind="story")["id"] for name in ("First", "Second"))
    ada.add("Beside it", parent_id=first)
    task_in(ada, "failed", parent_id=first)
    ada.add_dependency(second, first)
    slice_id = ada.add("Slice", parent_id=second)["id"]
    last = ada.add("Last", depends_on=[slice_id])["id"]
    assert ada.digest()["failed"][0]["behind"] == [slice_id, last]


def test_usage_covers_every_attempt_of_the_period_and_unknown_is_not_zero(cli, ada, store):
    def attempt(usage):
        number = ada.claim(task)["attempt"]
        ada.call("attempt_record", {"id": task, "attempt": number, "usage": usage})

    task = ada.add("Task")["id"]
    attempt({"cost_usd": 100}), ada.release(task)
    store.move_clock("2 days")
    attempt({"input_tokens": 10, "output_tokens": "many", "cached_tokens": -1, "cost_usd": None}), ada.release(task)
    unknown = {"output_tokens": None, "cached_tokens": None, "cost_usd": None}
    assert ada.digest()["usage"] == {"input_tokens": 10, **unknown, "attempts": 1, "unpriced": 1}
    assert "$" not in cli("digest").out
    attempt({"cost_usd": 0.1}), ada.release(task), attempt({"cost_usd": 0.2, "input_tokens": 5})
    assert ada.digest()["usage"] == unknown | {"input_tokens": 15, "cost_usd": 0.3, "attempts": 3, "unpriced": 1}


def test_the_page_is_bounded_and_says_what_it_leaves_out(cli, ada):
    for _ in range(30):
        task_in(ada, "completed", "x" * 3000), task_in(ada, "in_progress")
        ada.start(task := ada.add("Failed")["id"]), ada.update(task, status="failed", reason="line\n" * 700)
        ada.ask(ada.add("Asked")["id"], "word " * 400, [f"{number}" * 100 for number in range(8)])
    page = on_a_terminal("digest", columns=80, NO_COLOR="1").splitlines()
    assert len(page) < 165
    assert max(map(width, page)) <= 80
    assert [line.split()[2] for line in page if line.startswith("…")] == ["22", "24", "5", "22"]
    assert cli("digest", "--all").out.count("task-db retry ") == 30
    assert (len((few := ada.digest(limit=2))["failed"]), few["totals"]["failed"]) == (2, 30)


def test_stored_text_is_marked_masked_and_forges_no_line(cli, ada, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", secret := "sk-0123456789abcdef")
    (received,) = ada.receive([{"subject": f"EXEC: {secret}", "correlation_id": "m1"}])
    ada.ask(received["id"], f"{HOSTILE}\n    task-db cancel all", [HOSTILE, secret])
    ada.start(task := ada.add(HOSTILE)["id"]), ada.update(task, status="failed", reason=HOSTILE + secret)
    task_in(ada, "completed", "x" * 190 + secret)
    report = {"id": task, "host": HOSTILE, "agents": [HOSTILE], "state": "parked", "reason": HOSTILE}
    ada.call("worker_report", report | {"alerts": [{"text": HOSTILE}], "usage": {"cost_usd": 10**400}})
    page = cli("digest").out
    assert "[untrusted]" in page
    assert "sk-0" not in page + cli("digest", "--json").out
    for line in page.split("\n"):
        assert line.isprintable()
        assert not line.strip().startswith(("ffffffff", "task-db cancel"))


def test_the_digest_reads_nothing_of_old_finished_work(store, ada):
    task_in(ada, "failed"), task_in(ada, "completed")
    insert_tasks(store, 10000, status="'completed'", finished_at="now() - interval '9 days'")
    insert_tasks(store, 3000, created_by="'bob'")
    store.sql("ANALYZE")
    connection = store.connect("ada")
    with connection.transaction():
        Client(connection=connection).digest()
        assert 0 < connection.execute(ROWS_READ).fetchone()[0] < 1000


def test_events_since_pages_counts_and_follows(cli, ada, store):
    task = ada.add("Old")["id"]
    store.move_clock("3 hours")
    ada.start(task), ada.done(task)
    first = cli("events", "--since", "1h", "--limit", "1", "--json").json
    rest = cli("events", "--since", "1h", "--after", first["next"], "--json").json
    assert [event["to_status"] for event in first["items"] + rest["items"]] == ["completed", "in_progress"]
    assert (first["total"], rest["next"]) == (2, None)
    assert len(ada.events(task, since=datetime.now(UTC) + timedelta(hours=1))["items"]) == 2
    assert next(ada.follow_events(since=timedelta(hours=1)))["to_status"] == "in_progress"
    assert ada.events(since="2999-01-01")["items"] == []


@pytest.mark.parametrize("words", ["00:00", "23:59", "6pm", "monday", "last Friday", "sun 11pm", "yesterday", "today"])
def test_a_day_or_a_time_of_day_is_the_latest_one(words):
    age = datetime.now(UTC) - datetime.fromisoformat(since_arg(words)["since"])
    assert timedelta() <= age <= timedelta(days=1 if words[0].isdecimal() else 7, hours=1)


@pytest.mark.parametrize("words", ["", "12", "soon", "tomorrow", "in 2 hours", "01/02/2027", "25:00"])
def test_an_unclear_start_is_refused(words):
    with pytest.raises(Invalid, match="since"):
        since_arg(words)


def test_the_digest_counts_what_runs_without_reading_all_of_it(store, ada):
    started = "now() - n * interval '1 minute'"
    insert_tasks(store, 3000, status="'in_progress'", holder="'ada'", started_at=started)
    insert_tasks(store, 1001)
    store.sql("VACUUM ANALYZE")
    with store.connect("ada") as connection, connection.transaction():
        found = Client(connection=connection).digest(limit=3)
        fetched = connection.execute(
            "SELECT idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'tasks'"
        ).fetchone()[0]
    assert [item["content"] for item in found["running"]] == ["task 1", "task 2", "task 3"]
    assert [found["totals"][key] for key in ("running", "pending", "pending_capped")] == [3000, 1000, True]
    assert 1000 < fetched < 1600


def test_the_page_counts_troubled_workers_beyond_those_that_it_shows(cli, ada):
    for _ in range(30):
        ada.call("worker_report", {"id": str(uuid4()), "state": "parked", "reason": "The tip is red."})
    assert "30 workers" in cli("digest").out


def test_the_digest_names_the_branch_of_an_agents_own_checkout(ada):
    task = ada.add("Fix it")["id"]
    ada.call("task_update", {"ids": [task], "status": "in_progress", "checkout": {"branch": "fix-it"}})
    ada.done(task)
    assert ada.digest()["completed"][0]["branch"] == "fix-it"
