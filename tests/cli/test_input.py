"""Text from standard input, and dates that count from now."""

import time

import pytest

from taskdb import Conflict
from tests.support.commands import program
from tests.support.queue import typed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_piped_text_is_stored_as_it_was_written(cli, ada, encoding):
    task = ada.add("task")["id"]
    for text in ("é", "ok ✓", "\x1b[31mFAILED\x1b[0m"):
        assert program("note", task, "-", "--json", stdin=text.encode(encoding)).json["text"] == text


@pytest.mark.parametrize("data", [b"a\0bc", b"\0abc", b"a\0", b"a\0\0\0", b"abc\0"])
def test_a_nul_byte_in_piped_text_is_refused_and_not_taken_for_utf16(cli, ada, store, data):
    task = ada.add("task")["id"]
    before = store.snapshot()
    for command in (["note", task, "-"], ["update", task, "-d", "-"], ["add", "-"]):
        assert "NUL byte" in program(*command, "--json", stdin=data).error["message"]
    assert store.snapshot() == before


def test_empty_standard_input_erases_nothing_and_ends_nothing(cli, ada, store):
    task = ada.add("task", description="kept")["id"]
    ada.claim(task, start=True)
    ada.save_checkpoint(task, b"kept")
    ada.claim(done := typed(ada), start=True)
    ada.submit(done, summary="done")
    before = store.snapshot()
    for command, data in [
        (["update", task, "--description", "-"], b""),
        (["update", task, "--description", "-"], b" \r\n"),
        (["submit", task, "--summary", "-"], b""),
        (["continue", done, "-"], b""),
        (["checkpoint", "save", task, "-"], b""),
    ]:
        assert program(*command, "--json", stdin=data).error["message"] == "standard input is empty", command
    assert store.snapshot() == before
    assert program("add", "new", "--description", "-", "--json").json["description"] is None
    assert cli("update", task, "--description", "", "--json").json["items"][0]["description"] is None


def test_a_relative_time_doesnt_defeat_an_idempotency_key(cli, ada):
    command = ("add", "once", "--due", "in 2 hours", "--idempotency-key", "k", "--json")
    first = cli(*command).json
    time.sleep(1)
    again = cli(*command).json
    assert (again["id"], again["due"], again["existed"]) == (first["id"], first["due"], True)
    with pytest.raises(Conflict):
        ada.add("once", due="in 3 hours", idempotency_key="k")


def test_nor_does_midnight_passing_between_two_tries(ada, monkeypatch):
    ids = set()
    try:
        # These two zones never have the same day.
        for zone in ("WEST12", "EAST-14"):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            ids.add(ada.add("order", assignee="bob", due="tomorrow", deadline="next week", idempotency_key="k")["id"])
    finally:
        monkeypatch.undo()
        time.tzset()
    assert len(ids) == 1


def test_a_key_that_was_stored_with_the_resolved_date_still_matches(ada):
    due = ada.add("for its date", due="next week")["due"]
    first = ada.add("once", due=due, idempotency_key="k")
    assert ada.add("once", due="next week", idempotency_key="k")["id"] == first["id"]


def test_a_deadline_in_digits_is_a_day(cli):
    order = cli("add", "order", "--assignee", "bob", "--deadline", "20900615", "--json").json
    assert order["terms"]["deadline"].startswith("2090-06-1")
