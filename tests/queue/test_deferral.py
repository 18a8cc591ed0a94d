"""`not_before`: a task that waits for a time."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from taskdb import Client, Conflict, Invalid
from tests.sql.test_rows_read import ROWS_READ
from tests.support.bulk import insert_tasks
from tests.support.store import contents


def test_a_deferred_task_is_not_ready_claimable_or_startable(ada):
    task = ada.add("later", not_before="2h")
    assert (task["blocked"], task["deferred_until"]) == (True, task["not_before"])
    assert (contents(ada.ready()), ada.claim(), ada.claim_many()) == ([], None, [])
    for take in (ada.start, ada.claim, ada.switch):
        with pytest.raises(Conflict, match="deferred until"):
            take(task["id"])
    with pytest.raises(Conflict, match="deferred until"):
        ada.add("at once", not_before="2h", status="in_progress")


FIRST_LOOKS = {
    "ready": lambda client, task: client.ready()["items"][0],
    "list": lambda client, task: client.list(blocked=False, kind="slice")["items"][0],
    "board": lambda client, task: client.board(kind="slice")["columns"][0]["items"][0],
    "search": lambda client, task: client.search("later")["items"][0],
    "show": lambda client, task: client.show(task["id"]),
    "show its story": lambda client, task: client.show(task["parent_id"])["children"][0],
    "start": lambda client, task: client.start(task["id"]),
    "claim": lambda client, task: client.claim(),
    "claim by name": lambda client, task: client.claim(task["id"]),
}


@pytest.mark.parametrize("look", FIRST_LOOKS)
@pytest.mark.parametrize("deferred", ["itself", "its story"])
def test_the_first_look_after_its_time_finds_it_free(store, ada, look, deferred):
    story = ada.add("story", kind="story", not_before="2h" if deferred == "its story" else None)["id"]
    task = ada.add("later", parent_id=story, not_before="2h" if deferred == "itself" else None)
    assert task["blocked"]
    assert task["deferred_until"]
    store.move_clock("3 hours")
    found = FIRST_LOOKS[look](ada, task)
    assert (found["id"], found["blocked"], found["deferred_until"]) == (task["id"], False, None)
    assert found["not_before"] == task["not_before"]


def test_deferring_a_story_holds_its_slices_until_that_is_undone(ada):
    story = ada.add("story", kind="story")["id"]
    task = ada.add("slice", parent_id=story)["id"]
    ada.update(story, not_before="2097-01-31T09:00:00Z")
    assert ada.show(task)["blocked_by"] == ["its story is deferred until 2097-01-31 09:00:00 UTC"]
    ada.update(story, not_before="none")
    assert contents(ada.ready()) == ["slice"]


def test_the_time_coming_does_not_lift_a_dependency_nor_the_reverse(store, ada):
    first, second = ada.add("first")["id"], ada.add("second")["id"]
    ada.add("after the first", depends_on=[first], not_before="2h")
    ada.add("after the second", depends_on=[second], not_before="2h")
    assert ada.done(first)["unblocked"] == []
    store.move_clock("3 hours")
    assert contents(ada.ready()) == ["second", "after the first"]


def test_a_time_in_the_past_defers_nothing(ada):
    task = ada.add("task", not_before="yesterday")
    assert task["not_before"]
    assert not task["blocked"]


def test_a_waiting_claim_wakes_by_itself(ada):
    task = ada.add("soon", not_before=timedelta(seconds=1))
    claim = ada.claim(wait=30)
    assert claim["id"] == task["id"]
    assert datetime.fromisoformat(claim["started_at"]) >= datetime.fromisoformat(task["not_before"])


def test_a_day_means_its_local_start(ada, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "JST-9")
        time.tzset()
        task = ada.add("task", not_before="31 Jan 2097")
    time.tzset()
    assert datetime.fromisoformat(task["not_before"]) == datetime(2097, 1, 30, 15, tzinfo=UTC)


@pytest.mark.parametrize("words", ["90min", "in 90 minutes", "+1.5h", 5400, timedelta(minutes=90)])
def test_a_duration_counts_from_now(ada, words):
    task = ada.add("task", not_before=words)
    ahead = datetime.fromisoformat(task["not_before"]) - datetime.fromisoformat(task["created_at"])
    assert timedelta(minutes=90) <= ahead < timedelta(minutes=91)


@pytest.mark.parametrize("words", ["soonish", "30m", "2097-02-30", "01/02/2097", -5, "9999 years", ["2h"]])
def test_an_unclear_time_is_refused(ada, words):
    with pytest.raises(Invalid):
        ada.add("task", not_before=words)


@pytest.mark.parametrize("words", ["2h", "tomorrow"])
def test_a_repeated_add_is_the_same_request(ada, words):
    first, again = (ada.add("task", not_before=words, idempotency_key="k") for _ in range(2))
    assert (again["id"], again["not_before"]) == (first["id"], first["not_before"])


def test_a_task_never_expires_before_it_is_ready(store, ada):
    task = ada.add("task", not_before="10d", claim_within="1h")["id"]
    with pytest.raises(Invalid, match="would expire"):
        ada.update(task, not_before="11d")
    with pytest.raises(Invalid, match="would expire"):
        ada.add("order", assignee="bob", deadline="1h", not_before="2h")
    store.move_clock("10 days 30 minutes")
    assert ada.claim()["id"] == task


def test_a_back_off_logs_no_edit_and_shortens_no_deferral(store, ada):
    task = ada.add("task")["id"]

    def defer(interval):
        store.sql("SELECT tasks_internal.defer(%s, now() + %s::interval)", [task, interval])
        return ada.show(task)

    long = defer("2 hours")
    assert long["blocked"]
    assert [event["kind"] for event in long["events"]] == ["created"]
    assert defer("1 minute")["not_before"] == long["not_before"]
    assert not defer(None)["blocked"]


def test_a_read_only_transaction_can_still_look(store, ada):
    task = ada.add("task", not_before="1h")["id"]
    store.move_clock("2 hours")
    connection = store.connect("ada")
    with connection.transaction():
        connection.execute("SET TRANSACTION READ ONLY")
        reader = Client(connection=connection)
        assert reader.list()["total"] == 1
        assert reader.show(task)["id"] == task


def test_a_claim_does_not_read_past_deferred_tasks(store, ada):
    later = "now() + interval '1 day'"
    insert_tasks(store, 5000, priority="3", blocked="true", not_before=later, deferred_until=later)
    ada.add("ready")
    connection = store.connect("ada")
    with connection.transaction():
        before = connection.execute(ROWS_READ).fetchone()[0]
        assert Client(connection=connection).claim()["content"] == "ready"
        assert connection.execute(ROWS_READ).fetchone()[0] - before < 200


def test_lists_say_until_when(cli, ada):
    task = ada.add("task", not_before="2097-01-31 09:00")["id"]
    assert "[deferred until 2097-01-31 09:00] task" in cli("list").out
    assert "2097-01-31 09:00" in cli("show", task).out
