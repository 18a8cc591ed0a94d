import random

import pytest

from taskdb import Conflict, Forbidden, NotFound
from tests.support.store import contents, task_in


def test_a_task_is_blocked_until_every_prerequisite_is_completed(ada):
    one, two = ada.add("one")["id"], ada.add("two")["id"]
    task = ada.add("last", depends_on=[one, two])["id"]
    with pytest.raises(Conflict, match="waits for"):
        ada.start(task)

    assert ada.done(one)["unblocked"] == []
    assert ada.done(two)["unblocked"] == [task]
    assert contents(ada.ready()) == ["last"]

    ada.start(one, reason="reopen")
    assert ada.show(task)["blocked"]


def test_a_cancelled_prerequisite_blocks_until_the_link_is_removed(ada):
    gone = task_in(ada, "cancelled")
    task = ada.add("task", depends_on=[gone])["id"]
    assert [other["status"] for other in ada.show(task)["depends_on"]] == ["cancelled"]
    assert ada.remove_dependency(task, gone[:5])["blocked"] is False
    with pytest.raises(NotFound):
        ada.remove_dependency(task, gone)


def test_the_dependant_of_an_archived_prerequisite_can_be_edited_and_started(ada):
    first = ada.add("first")["id"]
    task = ada.add("second", depends_on=[first])["id"]
    ada.done(first)
    ada.save_end()
    assert ada.prune("0d")["kept"] == 1
    assert ada.update(task, content="edited", status="in_progress")["blocked"] is False


def test_slices_wait_for_what_their_story_depends_on(ada):
    first = ada.add("first")["id"]
    story = ada.add("story", kind="story", depends_on=[first])["id"]
    piece = ada.add("slice", parent_id=story)
    assert piece["blocked"]
    assert ada.show(piece["id"])["depends_on"][0]["through_story"]
    assert ada.done(first)["unblocked"] == [story, piece["id"]]


def test_cycles_are_refused(store, ada):
    story = ada.add("story", kind="story")["id"]
    piece = ada.add("slice", parent_id=story)["id"]
    middle = ada.add("middle", depends_on=[piece])["id"]
    last = ada.add("last", depends_on=[middle])["id"]
    after_story = ada.add("after", depends_on=[story])["id"]
    before = store.snapshot()

    for task, on in [(last, last), (piece, last), (story, piece), (piece, story), (story, last), (piece, after_story)]:
        with pytest.raises(Conflict, match="cycle"):
            ada.add_dependency(task, on)
    with pytest.raises(Conflict, match="cycle"):
        ada.update(after_story, parent_id=story)
    with pytest.raises(Conflict, match="cycle"):
        ada.add("new", parent_id=story, depends_on=[after_story])
    assert store.snapshot() == before


def test_two_racing_writers_cant_each_close_half_of_a_cycle(store, ada):
    b, d = ada.add("b")["id"], ada.add("d")["id"]
    a, c = ada.add("a", depends_on=[b])["id"], ada.add("c", depends_on=[d])["id"]
    second = store.race(lambda one: one.add_dependency(b, c), lambda two: two.add_dependency(d, a))
    assert "cycle" in second.exception().message


def test_prerequisites_that_finish_at_once_unblock_their_dependant(store, ada):
    one, two = ada.add("one")["id"], ada.add("two")["id"]
    task = ada.add("last", depends_on=[one, two])["id"]
    assert store.race(lambda a: a.done(one), lambda b: b.done(two)).result()["unblocked"] == [task]


@pytest.mark.parametrize("link_first", [True, False])
def test_a_link_to_a_task_that_is_finishing_ends_unblocked(store, ada, link_first):
    first, task = ada.add("first")["id"], ada.add("second")["id"]
    steps = [lambda client: client.add_dependency(task, first), lambda client: client.done(first)]
    store.race(*(steps if link_first else reversed(steps))).result()
    assert ada.show(task)["blocked"] is False


def test_finishing_unblocks_hidden_dependants_without_naming_them(ada, bob):
    shared = ada.add("shared", scope="fleet")["id"]
    hidden = bob.add("his", depends_on=[shared])["id"]
    assert ada.show(shared)["blocks"] == []
    assert ada.done(shared)["unblocked"] == []
    assert bob.show(hidden)["blocked"] is False
    with pytest.raises(Forbidden):
        bob.add_dependency(shared, hidden)


def test_the_stored_flag_matches_the_graph_after_any_changes(ada):
    chance = random.Random(7)
    stories = [ada.add("story", kind="story")["id"] for _ in range(2)]
    ids = stories + [ada.add("task")["id"] for _ in range(6)]
    steps = [
        lambda: ada.add_dependency(*chance.sample(ids, 2)),
        lambda: ada.remove_dependency(*chance.sample(ids, 2)),
        lambda: ada.update(chance.choice(ids[2:]), parent_id=chance.choice([*stories, None])),
        lambda: ada.update(chance.choice(ids), status=chance.choice(["done", "cancelled"])),
        lambda: ada.start(chance.choice(ids), reason="reopen"),
        lambda: ada.start(chance.choice(ids), reason="reopen"),
        ada.save_end,
    ]
    seen = set()
    for _ in range(200):
        try:
            chance.choice(steps)()
        except (Conflict, NotFound):
            continue
        for task in map(ada.show, ids):
            waits = any(other["status"] != "completed" for other in task["depends_on"])
            assert task["blocked"] == (waits and task["finished_at"] is None)
            assert not (task["finished_at"] and task["slices"] and task["slices"]["open"])
            seen.add(task["blocked"])
    assert seen == {True, False}


@pytest.mark.parametrize("other", ["done", "remove"])
def test_a_storys_prerequisites_that_go_at_once_unblock_its_slices(store, ada, other):
    one, two = ada.add("one")["id"], ada.add("two")["id"]
    story = ada.add("story", kind="story", depends_on=[one, two])["id"]
    piece = ada.add("slice", parent_id=story)["id"]
    second = {"done": lambda b: b.done(two), "remove": lambda b: b.remove_dependency(story, two)}[other]
    assert store.race(lambda a: a.done(one), second).result()["unblocked"] == [story, piece]


@pytest.mark.parametrize("link_first", [True, False])
def test_a_task_that_gains_a_completed_prerequisite_while_its_last_finishes_ends_unblocked(store, ada, link_first):
    last, done = ada.add("last")["id"], task_in(ada, "completed")
    task = ada.add("task", depends_on=[last])["id"]
    steps = [lambda client: client.add_dependency(task, done), lambda client: client.done(last)]
    store.race(*(steps if link_first else reversed(steps))).result()
    assert ada.show(task)["blocked"] is False


@pytest.mark.parametrize("slice_first", [True, False])
def test_a_slice_that_is_added_while_its_storys_prerequisite_finishes_ends_unblocked(store, ada, slice_first):
    gate, done = ada.add("gate")["id"], task_in(ada, "completed")
    story = ada.add("story", kind="story", depends_on=[gate])["id"]
    steps = [lambda client: client.add("slice", parent_id=story, depends_on=[done]), lambda client: client.done(gate)]
    store.race(*(steps if slice_first else reversed(steps))).result()
    assert contents(ada.ready()) == ["slice"]
