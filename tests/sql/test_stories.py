import pytest

from taskdb import Conflict, Forbidden, Invalid
from tests.support.store import task_in


@pytest.fixture
def story(ada):
    return ada.add("story", kind="story", project="web", repo="site")["id"]


def test_a_parent_makes_a_slice_that_takes_the_storys_labels(ada, story):
    task = ada.add("slice", parent_id=story[:6], default_repo="elsewhere")
    assert (task["kind"], task["parent_id"], task["project"], task["repo"]) == ("slice", story, "web", "site")
    assert ada.update(task["id"], parent_id=None)["kind"] is None


def test_the_hierarchy_is_one_level_deep(ada, story):
    plain, piece = ada.add("plain")["id"], ada.add("slice", parent_id=story)["id"]
    for fields, message in [
        ({"kind": "slice"}, "needs a story"),
        ({"parent_id": plain}, "not a story"),
        ({"parent_id": piece}, "slices have no slices"),
        ({"parent_id": story, "kind": "story"}, "don't nest"),
        ({"parent_id": story, "scope": "fleet"}, "same scope"),
    ]:
        with pytest.raises(Invalid, match=message):
            ada.add("task", **fields)
    with pytest.raises(Invalid):
        ada.update(story, parent_id=story, kind="slice")
    for change in ({"kind": None}, {"scope": "fleet"}):
        with pytest.raises(Conflict, match="has slices"):
            ada.update(story, **change)


def test_a_story_starts_with_its_first_slice_even_for_an_assignee_who_cant_see_it(ada, bob, story):
    piece = ada.add("slice", parent_id=story, assignee="bob")["id"]
    bob.start(piece)
    assert (ada.show(story)["status"], ada.show(story)["holder"]) == ("in_progress", None)
    assert bob.show(piece)["parent"]["content"] is None


def test_a_story_cant_complete_while_a_slice_is_open(ada, story):
    piece = task_in(ada, "paused", parent_id=story)
    with pytest.raises(Conflict, match="open slices"):
        ada.done(story)
    assert [task["id"] for task in ada.update_many([story, piece], status="done")["items"]] == [story, piece]
    with pytest.raises(Conflict, match="Reopen it first"):
        ada.add("late", parent_id=story)


def test_a_slice_cant_slip_into_a_story_that_is_completing(store, ada, story):
    late = store.race(lambda first: first.done(story), lambda second: second.add("late", parent_id=story))
    assert isinstance(late.exception(), Conflict)

    other = ada.add("other", kind="story")["id"]
    early = store.race(lambda first: first.add("early", parent_id=other), lambda second: second.done(other))
    assert isinstance(early.exception(), Conflict)


def test_cancelling_a_story_cancels_its_open_slices(ada, story):
    for status in ("completed", "in_progress", "pending"):
        task_in(ada, status, parent_id=story)
    ada.cancel(story)
    assert [task["status"] for task in ada.show(story)["children"]] == ["completed", "cancelled", "cancelled"]


def test_reopening_a_slice_reopens_its_archived_story(ada, story):
    piece = task_in(ada, "completed", parent_id=story)
    ada.done(story)
    ada.save_end()
    ada.start(piece, reason="reopen")
    assert (ada.show(story)["status"], ada.show(story)["archived_at"]) == ("in_progress", None)


def test_an_archived_slice_still_counts_and_is_not_pruned(ada, story):
    task_in(ada, "completed", parent_id=story)
    task_in(ada, "pending", parent_id=story)
    assert ada.save_end()["archived"] == 1
    assert ada.prune("0d") == {"pruned": 0, "kept": 1, "dry_run": False}
    assert ada.show(story)["slices"] == {"total": 2, "open": 1, "completed": 1, "failed": 0}


def test_only_an_editor_moves_a_story_or_adds_to_it(ada, bob):
    story = ada.add("story", kind="story", scope="fleet")["id"]
    with pytest.raises(Forbidden):
        bob.add("slice", parent_id=story, scope="personal")
    with pytest.raises(Forbidden):
        bob.start(story)
