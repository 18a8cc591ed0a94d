"""Tasks that come back: the timetable, what a turn keeps, and that a series never forks."""

from datetime import datetime, timedelta

import pytest

from taskdb import Conflict, Invalid, NotFound
from tests.support.orders import post
from tests.support.store import Store


def travel(store, moment):
    store.move_clock(store.value("SELECT extract(epoch FROM %s::timestamptz - now()) || ' seconds'", [moment]))


def open_tasks(client):
    return [task for task in client.list()["items"] if not task["finished_at"]]


def test_intervals_are_read_as_people_type_them(store, ada):
    spellings = {
        "1 day": ["1d", "day", " Daily ", "every night", "once a day", "1\u00a0DAY", timedelta(days=1)],
        "2 weeks": ["2w", "14 days", "every other week", "fortnightly"],
        "3 months": ["quarterly", "3mo"],
        "1 year": ["12 months", "annually"],
        "90 minutes": ["1.5h", 5400, timedelta(minutes=90)],
        "24 hours": ["24h", "24h in Asia/Tokyo"],
        "36 hours": ["1.5d"],
        None: ["", "none", "Never"],
    }
    for stored, typed in spellings.items():
        read = [ada.add("task", every=words)["every"] for words in typed]
        assert [every and every.partition(" in ")[0] for every in read] == [stored] * len(typed)

    before = store.snapshot()
    refusals = {"7": "no clear unit", "5m": "no clear unit", "59s": "1 minute", "0d": "1 minute", "101y": "100 years"}
    refusals |= {"monday": "--not-before", "weekdays": "days of the week", "1.5mo": "whole number", "-1d": "not an"}
    refusals |= {"day at 9": "time of day", "often": "not a duration", "1d in Mars/Base": "zone", "1d in UTC+2": "zone"}
    for words, cause in refusals.items():
        with pytest.raises(Invalid, match=cause):
            ada.add("task", every=words)
    assert store.snapshot() == before


@pytest.mark.parametrize(
    ("every", "first", "later"),
    [
        ("month in UTC", "2097-01-31T09:00Z", ["2097-02-28T09:00", "2097-03-31T09:00", "2097-04-30T09:00"]),
        ("day in Europe/Berlin", "2097-03-30T08:00Z", ["2097-03-31T07:00", "2097-04-01T07:00"]),
        # 02:30 doesn't exist on the 31st.
        ("day in Europe/Berlin", "2097-03-30T01:30Z", ["2097-03-31T01:30", "2097-04-01T00:30"]),
        ("24h in Europe/Berlin", "2097-03-30T08:00Z", ["2097-03-31T08:00"]),
    ],
)
def test_turns_follow_the_calendar_even_when_finished_early(ada, every, first, later):
    turn = ada.add("task", every=every, not_before=first)
    for expected in later:
        turn = ada.done(turn["id"])["next_turn"]
        assert turn["not_before"][:16] == expected


def test_a_late_turn_shifts_nothing_and_missed_ones_are_skipped(store, ada):
    turn = ada.add("task", every="week in UTC", not_before="2097-01-07T09:00Z")
    for now, expected in [("2097-01-09", "2097-01-14"), ("2097-03-01", "2097-03-04"), ("2090-01-01", "2097-03-11")]:
        travel(store, now)
        turn = ada.done(turn["id"])["next_turn"]
        assert turn["not_before"][:16] == expected + "T09:00"
        assert (len(open_tasks(ada)), ada.claim()) == (1, None)
    travel(store, "2097-03-11T09:01Z")
    assert ada.claim()["id"] == turn["id"]


def test_a_due_date_moves_along_and_a_turn_is_not_missed_until_it_is_due(store, ada):
    travel(store, "2097-01-02T15:00Z")
    rent = ada.add("rent", every="month in America/New_York", due="2097-01-31")
    travel(store, "2097-02-03T15:00Z")
    turn = ada.done(rent["id"])["next_turn"]
    assert (turn["due"], turn["not_before"][:16]) == ("2097-02-28", "2097-02-02T05:00")
    assert ada.claim(start=True)["id"] == turn["id"]
    assert ada.submit(turn["id"], summary="Paid")["next_turn"]["due"] == "2097-03-31"


def test_a_date_alone_moves_one_turn_and_with_every_the_series(ada):
    def after(turn, **changes):
        ada.update(turn["id"], **changes)
        return ada.done(turn["id"])["next_turn"]

    turn = ada.add("task", every="week in UTC", not_before="2097-01-07T09:00Z")
    turn = after(turn, not_before="2097-01-09T12:00Z")
    assert turn["not_before"][:13] == "2097-01-14T09"
    turn = after(turn, not_before="2097-01-15T12:00Z", every="week in UTC")
    assert turn["not_before"][:13] == "2097-01-22T12"
    turn = after(turn, every="2d in UTC")
    assert turn["not_before"][:13] == "2097-01-24T12"
    turn = after(turn, due="2097-01-25T17:00Z")
    assert turn["due"][:13] == "2097-01-27T17"
    turn = after(turn, due=None)
    assert turn["due"] is None
    assert (after(turn, every=None), open_tasks(ada)) == (None, [])


def test_a_failed_and_an_expired_turn_are_followed_and_retrying_them_forks_nothing(store, ada):
    first = ada.add("Audit", type="freeform", every="1d", claim_within="2h")["id"]
    ada.claim(first, start=True)
    second = ada.fail(first, reason="No network")["next_turn"]["id"]
    store.move_clock("27 hours")
    assert ada.call("store_sweep")["expired"] == [second]
    (third,) = open_tasks(ada)
    ready, expires = (datetime.fromisoformat(third[key]) for key in ("not_before", "expires_at"))
    assert expires - ready == timedelta(hours=2)

    for ended in (first, second):
        ada.retry(ended)
        ada.claim(ended, start=True)
        assert ada.submit(ended, summary="Done")["next_turn"]["id"] == third["id"]
    assert [turn["id"] for turn in ada.show(first)["turns"]] == [third["id"], second, first]


def test_a_retryable_failure_is_still_the_same_turn(ada):
    task = ada.add("task", every="1d", max_attempts=2)["id"]
    ada.claim(task, start=True)
    assert ada.fail(task, retryable=True)["next_turn"] is None
    assert [turn["id"] for turn in open_tasks(ada)] == [task]


def test_each_task_of_a_batch_gets_one_next_turn(ada):
    for number in range(6):
        ada.add(f"task {number}", every="1d" if number % 3 else None)
    claims = [ada.claim(start=True) for _ in range(6)]
    items = [{"id": claim["id"], "attempt": 1} | ({"summary": "ok"} if n > 2 else {}) for n, claim in enumerate(claims)]
    for _ in range(2):
        ada.call("task_submit_many", {"items": items})
        assert sorted(task["content"] for task in open_tasks(ada)) == ["task 1", "task 2", "task 4", "task 5"]


def test_two_callers_who_finish_one_turn_add_one_next(store, ada):
    task = ada.add("task", every="1d")["id"]
    store.race(lambda first: first.done(task), lambda second: second.done(task)).result()
    assert len(open_tasks(ada)) == 1


def test_cancelling_ends_a_series_and_earlier_turns_point_to_the_open_one(ada):
    first = ada.add("task", every="1d", correlation_id="backup")["id"]
    second = ada.done(first)["next_turn"]["id"]
    ada.save_end()
    for change in ({"status": "cancelled"}, {"every": "2d"}, {"every": None}):
        with pytest.raises(Conflict, match=second[:8]):
            ada.update(first, **change)
    ada.start(first, reason="reopen")
    ada.done(first)
    assert ada.update_many(by_correlation="backup", status="cancelled")["items"][0]["id"] == second
    assert open_tasks(ada) == []
    ada.start(second, reason="reopen")
    assert ada.done(second)["next_turn"]


def test_the_next_turn_is_its_creators_and_keeps_the_job_but_not_the_history(store, ada, bob):
    fields = {"description": "All of it", "priority": 2, "project": "site", "repo": "api", "tags": ["chore"]}
    fields |= {"assignee": "bob", "acceptance": ["No warnings"], "source": "inbox", "type": "freeform"}
    fields |= {"max_attempts": 4, "running_timeout": 60, "every": "2 hours", "input": {"brief": "Look"}}
    file = ada.call("artifact_stage", {"content_base64": "aGk="})["cid"]
    first = ada.add("Audit", correlation_id="mail-1", references=[{"artifact": {"cid": file}}], **fields)["id"]
    bob.claim(first, start=True)
    bob.note(first, "Halfway")
    turn = ada.show(bob.submit(first, summary="Clean")["next_turn"]["id"])

    assert {key: turn[key] for key in fields} == fields
    assert (turn["created_by"], turn["untrusted"], turn["series"], turn["blocked"]) == ("ada", True, first, True)
    assert (turn["notes"], turn["attempt"], turn["started_at"], turn["correlation_id"]) == ([], None, None, None)
    assert [item["cid"] for item in ada.artifacts(turn["id"])["items"]] == [file]
    assert ada.search("audit")["total"] == 2
    with pytest.raises(NotFound):
        store.client("cy").show(turn["id"])


def test_a_turn_that_is_no_longer_someones_stays_hidden_from_them(ada, bob):
    first = ada.add("task", every="1d", assignee="bob")["id"]
    bob.start(first)
    ada.update(bob.done(first)["next_turn"]["id"], assignee=None)
    shown = bob.show(first)
    assert (shown["next_turn"], [turn["id"] for turn in shown["turns"]]) == (None, [first])


def test_only_unmet_dependencies_go_on_to_the_next_turn(ada):
    met, unmet = ada.add("met", status="done")["id"], ada.add("unmet")["id"]
    turn = ada.done(ada.add("task", every="1d", depends_on=[met, unmet])["id"])["next_turn"]
    assert [other["id"] for other in ada.show(turn["id"])["depends_on"]] == [unmet]


def test_what_cannot_recur_is_refused_with_the_reason(ada):
    story, recurring = ada.add("story", kind="story")["id"], ada.add("task", every="1d")["id"]
    work = ada.add("work", type="fulfill_brief")["id"]
    judging = {"type": "assess_brief", "input": {"targetTaskId": work, "successCriteria": []}, "depends_on": [work]}
    for cause, attempt in [
        ("a story can't", lambda: ada.update(story, every="1d")),
        ("a slice can't", lambda: ada.add("slice", parent_id=story, every="1d")),
        ("a slice can't", lambda: ada.update(recurring, parent_id=story)),
        ("an order can't", lambda: post(ada, every="1d")),
        ("judges or continues", lambda: ada.add(every="1d", **judging)),
    ]:
        with pytest.raises(Invalid, match=cause):
            attempt()
    with pytest.raises(Conflict, match="no turn would follow"):
        ada.update(ada.add("task", status="done")["id"], every="1d")


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_a_series_survives_export_and_import(cli, ada, server, template, tmp_path, monkeypatch, file_format):
    ada.done(ada.add("task", every="week in Asia/Tokyo", not_before="2097-01-07T09:00Z", due="2097-01-09")["id"])
    (path := tmp_path / f"tasks.{file_format}").write_text(cli("export", "--format", file_format).out)
    with server.database(template[0]) as params, Store(params, template[1]) as other:
        monkeypatch.setenv("TASKS_DSN", other.dsn("ada"))
        assert cli("import", str(path)).status == 0
        (turn,) = open_tasks(there := other.client("ada"))
        following = there.done(turn["id"])["next_turn"]
        assert (following["not_before"][:13], following["due"]) == ("2097-01-21T09", "2097-01-23")
        assert len(there.show(turn["id"])["turns"]) == 3
