"""A slice follows its story's priority and pause."""

import pytest

from taskdb import Conflict, Forbidden
from taskdb.exchange import export_text, import_tasks
from tests.support.store import contents


@pytest.fixture
def story(ada):
    return ada.add("story", kind="story", priority="high")["id"]


def priorities(task):
    return task["priority"], task["effective_priority"]


def test_a_slice_without_a_priority_ranks_by_its_storys_everywhere(ada, story):
    ada.add("plain", priority="normal")
    ada.add("own", parent_id=story, priority="normal")
    assert priorities(ada.add("follows", parent_id=story)) == (0, 2)
    assert contents(ada.ready()) == ["follows", "plain", "own"]
    assert contents(ada.list()) == ["story", "follows", "plain", "own"]
    ada.update(story, priority="none")
    assert contents(ada.ready()) == ["plain", "own", "follows"]
    ada.update(story, priority="urgent")
    assert [(task["content"], *priorities(task)) for task in ada.claim_many(1)] == [("follows", 0, 3)]


def test_a_priority_is_given_back_and_follows_a_move(ada, story):
    task = ada.add("task", priority="urgent", parent_id=story)["id"]
    assert priorities(ada.update(task, priority="none")) == (0, 2)
    other = ada.add("other", kind="story", priority="normal")["id"]
    assert priorities(ada.update(task, parent_id=other)) == (0, 1)
    assert priorities(ada.update(task, parent_id=None)) == (0, 0)


def test_a_slice_added_while_the_priority_changes_gets_the_new_one(store, ada, story):
    store.race(
        lambda first: first.add("early", parent_id=story), lambda second: second.update(story, priority=3)
    ).result()
    store.race(
        lambda first: first.update(story, priority=1), lambda second: second.add("late", parent_id=story)
    ).result()
    assert [task["effective_priority"] for task in ada.ready()["items"]] == [1, 1]


def test_an_export_keeps_the_pause_and_whose_priority_it_is(ada, bob, story, tmp_path):
    ada.add("slice", parent_id=story)
    ada.update(story, status="paused")
    (path := tmp_path / "tasks.jsonl").write_text("".join(export_text(ada, "jsonl")))
    import_tasks(bob, path)
    (task,) = bob.list(kind="slice")["items"]
    assert (*priorities(task), task["blocked"]) == (0, 2, True)


def test_a_paused_story_holds_back_its_slices_and_says_so(ada, story):
    first = ada.add("first", parent_id=story)["id"]
    ada.update(story, status="paused")
    second, moved = ada.add("second", parent_id=story)["id"], ada.add("moved")["id"]
    ada.update(moved, parent_id=story)
    assert (ada.ready()["items"], ada.claim()) == ([], None)
    assert ada.show(first)["blocked_by"] == [f"its story is paused, until `task-db start {story[:8]}` resumes it"]
    for take in (ada.claim, ada.start):
        with pytest.raises(Conflict, match="its story is paused"):
            take(second)
    assert not ada.update(moved, parent_id=None)["blocked"]
    assert ada.start(story)["unblocked"] == [first, second]


def test_only_an_editor_pauses_a_story(ada, bob):
    with pytest.raises(Forbidden):
        bob.update(ada.add("story", kind="story", scope="fleet")["id"], status="paused")


def test_a_running_slice_finishes_without_resuming_its_story(ada, story):
    task = ada.add("slice", parent_id=story)["id"]
    ada.start(task)
    ada.update(story, status="paused")
    ada.done(task)
    assert ada.show(story)["status"] == "paused"
    assert ada.start(story)["status"] == "completed"


def test_resuming_wakes_a_waiting_worker(store, ada, story):
    ada.add("slice", parent_id=story)
    ada.update(story, status="paused")
    store.sql("SELECT tasks_internal.expect_waiter('ada')")
    with store.connect("ada") as listener:
        listener.execute("LISTEN task_db_work")
        listener.commit()
        ada.start(story)
        assert list(listener.notifies(timeout=10, stop_after=1))
