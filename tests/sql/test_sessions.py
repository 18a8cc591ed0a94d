from datetime import timedelta

import pytest

from taskdb import Invalid, NotFound
from tests.support.store import contents, task_in


def test_pending_lists_every_open_task_and_marks_the_inbox(ada):
    for status in ("pending", "paused", "in_progress", "completed"):
        task_in(ada, status, status)
    ada.add("from the bus", source="inbox")
    assert [(task["content"], task["untrusted"]) for task in ada.pending()] == [
        *(("in_progress", False), ("paused", False), ("pending", False), ("from the bus", True)),
    ]


def test_save_end_archives_every_end_state_and_counts_the_rest(ada, bob):
    for status in ("pending", "paused", "in_progress", "completed", "failed", "cancelled"):
        task_in(ada, status, status, assignee="bob")
    assert bob.save_end()["archived"] == 0

    assert ada.save_end() == {
        "archived": 3,
        "remaining": 3,
        "remaining_by_status": {"pending": 1, "paused": 1, "in_progress": 1, "review": 0},
    }
    assert contents(ada.list(archived=True)) == ["completed", "failed", "cancelled"]
    assert ada.save_end()["archived"] == 0


def test_archive_old_goes_by_the_time_of_finishing(store, ada):
    task_in(ada, "completed", "old")
    store.move_clock("8 days")
    task_in(ada, "completed", "new")
    assert ada.call("task_archive_old", {"older_than": "1 week"}) == {"archived": 1}
    assert contents(ada.list()) == ["new"]


def test_prune_deletes_only_the_callers_old_archived_tasks(store, ada, bob):
    old = task_in(ada, "completed", "old")
    task_in(bob, "completed")
    ada.save_end(), bob.save_end()
    task_in(ada, "completed", "never archived")
    store.move_clock("15 days")

    for age in ("3w", "16", "1 month", "400h", timedelta(days=16)):
        assert ada.prune(age)["pruned"] == 0
    assert ada.prune("2 weeks", dry_run=True)["pruned"] == ada.prune("2 weeks")["pruned"] == 1

    with pytest.raises(NotFound):
        ada.show(old)
    assert (contents(ada.list()), bob.list(archived=True)["total"]) == (["never archived"], 1)
    assert store.client("owner").events(limit=1)["items"][0]["kind"] == "pruned"


@pytest.mark.parametrize("age", ["3m", "-1d", "soon", "", "999999999y"])
def test_an_unclear_age_prunes_nothing(ada, age):
    with pytest.raises(Invalid, match="not a duration"):
        ada.prune(age)


def test_a_story_and_its_slices_are_pruned_together(store, ada):
    story = ada.add("story", kind="story")["id"]
    task_in(ada, "failed", parent_id=story)
    ada.save_end()
    store.move_clock("10 days")
    ada.done(story)
    ada.save_end()
    assert (ada.prune("5d")["pruned"], ada.prune("0d")["pruned"]) == (0, 2)
