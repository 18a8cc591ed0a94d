"""`task_import` is public, so it keeps the store's rules without the client's help."""

import uuid

import pytest

from taskdb.errors import Conflict, Forbidden, Invalid


def send(client, *entries):
    return client.call("task_import", {"tasks": [{"content": entry["key"], **entry} for entry in entries]})


def test_what_would_break_a_rule_is_refused(ada, store):
    story, before = {"key": "s", "kind": "story"}, store.snapshot()
    for error, entries in [
        (Conflict, [{"key": "a", "depends_on": ["a"]}]),
        (Conflict, [{"key": "a", "depends_on": ["b"]}, {"key": "b", "depends_on": ["a"]}]),
        (Conflict, [story, {"key": "a", "parent": "s", "depends_on": ["s"]}]),
        (Conflict, [story, {"key": "a", "depends_on": ["s"]}, {"key": "b", "parent": "s", "depends_on": ["a"]}]),
        (Invalid, [{"key": "a"}, {"key": "b", "parent": "a"}]),
        (Invalid, [story, {"key": "a", "kind": "story", "parent": "s"}]),
        (Invalid, [story | {"status": "completed"}, {"key": "a", "parent": "s"}]),
        (Invalid, [{"key": "a", "created_by": "bob"}]),
        (Invalid, [{"key": "a", "scope": "fleet"}]),
        (Invalid, [{"key": "a", "notes": [{"text": "Approved.", "author": "owner"}]}]),
        (Invalid, [{"key": "a", "status": "review"}]),
        (Invalid, [{"key": "a", "created_at": "2026-13-01T00:00:00+00:00"}]),
        (Forbidden, [{"key": "a", "status": "in_progress", "assignee": "bob"}]),
    ]:
        with pytest.raises(error):
            send(ada, *entries)
    assert store.snapshot() == before


def test_a_cycle_through_stored_tasks_is_refused(ada):
    story = ada.add("story", kind="story")["id"]
    after = ada.add("after", depends_on=[story])["id"]
    with pytest.raises(Conflict, match="cycle"):
        send(ada, {"key": "a", "parent": story, "depends_on": [after]})


def test_a_hidden_task_answers_as_a_missing_one(ada, bob, stored):
    answers = []
    for other in (bob.add("secret", kind="story")["id"], str(uuid.uuid4())):
        answer = send(ada, {"key": f"to {other}", "parent": other, "depends_on": [other]})
        answers.append(str([answer, send(ada, {"key": other})]).replace(other, "ID"))
    assert answers[0] == answers[1]
    assert not any(task["parent_id"] or task["depends_on"] for task in stored().values())


def test_metadata_follows_its_task_but_not_into_the_fleet(ada, bob, store, stored):
    send(ada, {"key": "a", "metadata": {"owner": "ada@example.com"}})
    task = stored()["a"]["id"]
    assert store.connect("bob").execute("SELECT * FROM tasks.task_metadata").fetchall() == []
    ada.update(task, assignee="bob")
    assert bob.show(task)["metadata"] == {"owner": "ada@example.com"}
    ada.update(task, scope="fleet")
    assert (bob.show(task)["metadata"], ada.show(task)["metadata"]) == ({}, {"owner": "ada@example.com"})


def test_of_two_racing_imports_the_second_adds_nothing(store):
    second = store.race(lambda client: send(client, {"key": "a"}), lambda client: send(client, {"key": "a"}))
    assert second.result()["outcomes"] == ["existing"]
