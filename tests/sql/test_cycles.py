"""Cycles, against a model of what waits for what, and between racing writers."""

import graphlib
import random
from contextlib import nullcontext

import pytest

from taskdb import Conflict


def has_cycle(prerequisites, stories):
    """A task waits for its prerequisites and its story's, and a story for its slices."""
    waits = {task: others | prerequisites.get(stories.get(task), set()) for task, others in prerequisites.items()}
    for piece, story in stories.items():
        if story:
            waits[story].add(piece)
    try:
        graphlib.TopologicalSorter(waits).prepare()
    except graphlib.CycleError:
        return True
    return False


@pytest.mark.parametrize("seed", range(3))
def test_a_change_is_refused_exactly_when_it_would_make_a_cycle(ada, seed):
    chance = random.Random(seed)
    all_stories = [ada.add("story", kind="story")["id"] for _ in range(3)]
    stories = {ada.add("task")["id"]: None for _ in range(7)}
    prerequisites = {task: set() for task in [*all_stories, *stories]}
    seen = set()
    for _ in range(120):
        task, *others = chance.sample(list(prerequisites), chance.choice([2, 2, 3]))
        story = chance.choice(all_stories)
        step = chance.choice(["depend", "depend", "depend", "remove", "move", "move", "add", "plan"])
        if step == "remove":
            for other in prerequisites[task]:
                ada.remove_dependency(task, other)
            prerequisites[task] = set()
            continue
        if step == "move" and task in all_stories:
            continue
        if step in ("add", "plan"):
            task = "new"
        wanted = prerequisites.get(task, set()) | (set() if step == "move" else set(others))
        moved = {} if step == "depend" else {task: story}
        is_cycle = has_cycle(prerequisites | {task: wanted}, stories | moved)
        seen.add((step, is_cycle))
        with pytest.raises(Conflict, match="cycle") if is_cycle else nullcontext():
            if step == "depend":
                ada.update(task, depends_on=others)
            elif step == "move":
                ada.update(task, parent_id=story)
            elif step == "add":
                task = ada.add("new", parent_id=story, depends_on=others)["id"]
            else:
                entry = {"key": "new", "content": "new", "depends_on": others}
                task = ada.plan([entry], story={"id": story})["ids"]["new"]
        if is_cycle:
            continue
        prerequisites[task] = wanted
        if moved:
            stories[task] = story
    assert len(seen) == 8


@pytest.mark.parametrize("longer", ["ahead", "behind"])
def test_a_cycle_is_found_whichever_walk_is_shorter(ada, longer):
    first = ada.add("first")["id"]
    last = ada.add("last", depends_on=[first])["id"]
    for _ in range(10):
        if longer == "ahead":
            ada.add_dependency(last, ada.add("other")["id"])
        else:
            ada.add("other", depends_on=[first])
    with pytest.raises(Conflict, match="cycle"):
        ada.add_dependency(first, last)


def test_a_cycle_through_a_hidden_and_an_archived_task_is_refused(ada, bob):
    first, last = (ada.add(title, scope="fleet")["id"] for title in ("first", "last"))
    shared = bob.add("his, for ada", assignee="ada")["id"]
    hidden = bob.add("his own", depends_on=[first])["id"]
    bob.add_dependency(shared, hidden)
    ada.add_dependency(last, shared)
    bob.cancel(hidden)
    assert bob.call("task_archive_old")["archived"] == 1
    with pytest.raises(Conflict, match="cycle"):
        ada.add_dependency(first, last)


@pytest.mark.parametrize("joins_first", [True, False])
@pytest.mark.parametrize("way", ["move", "add", "plan"])
def test_a_new_slice_and_a_dependency_cant_each_close_half_of_a_cycle(store, ada, way, joins_first):
    story, between = ada.add("story", kind="story")["id"], ada.add("between")["id"]
    loose = ada.add("loose", depends_on=[between])["id"]
    joins = {
        "move": lambda one: one.update(loose, parent_id=story),
        "add": lambda one: one.add("new", parent_id=story, depends_on=[between]),
        "plan": lambda one: one.plan([{"key": "a", "content": "a", "depends_on": [between]}], story={"id": story}),
    }
    steps = [joins[way], lambda two: two.add_dependency(between, story)]
    assert "cycle" in store.race(*(steps if joins_first else reversed(steps))).exception().message


def test_a_callers_open_cursor_doesnt_disturb_the_search(store, ada):
    one, two = ada.add("one")["id"], ada.add("two")["id"]
    with (connection := store.connect("ada")).transaction():
        connection.execute("DECLARE waiting CURSOR FOR SELECT 1")
        added = connection.execute(
            "SELECT tasks.dependency_add(jsonb_build_object('id', %s::text, 'on', %s::text))", [one, two]
        )
        assert added.fetchone()[0]["blocked"]
