"""The lists of other tasks in `show`, where there are many."""

import pytest

from tests.support.graphs import copies, wait


def counts(task, key):
    return len(task[key]), task[f"{key}_total"], task[f"{key}_capped"]


@pytest.mark.parametrize(
    ("size", "expected"), [(200, (200, 200, False)), (1000, (200, 1000, False)), (1001, (200, 1000, True))]
)
def test_long_lists_are_cut_and_counted_and_all_gives_them_whole(store, ada, size, expected):
    first, last = ada.add("first")["id"], ada.add("last")["id"]
    many = copies(store, ada.add("between"), size)
    wait(store, many + [last] * size, [first] * size + many)
    store.sql("INSERT INTO tasks.task_links SELECT unnest(%s::uuid[]), %s, 'relates'", [many, first])
    for task, key in ((first, "blocks"), (first, "links"), (last, "depends_on")):
        shown, whole = ada.call("task_show", {"id": task}), ada.show(task, all=True)
        assert counts(shown, key) == expected
        assert ("warnings" in shown) == (size > 200)
        assert counts(whole, key) == (size, size, False)
        assert {other["id"] for other in whole[key]} == set(many)
        assert "warnings" not in whole
    assert len(whole["blocked_by"]) == size
    assert shown["blocked_by"][200:] == ["more tasks must be completed than are named here"] * (size > 200)
    [listed] = [task for task in ada.list(limit=2)["items"] if task["id"] == last]
    assert (len(listed["blockers"]), listed["blockers_total"], listed["blockers_capped"]) == (3, 20, True)


def test_a_cut_list_starts_with_what_still_blocks_and_python_warns_of_it(store, ada):
    task, gate = ada.add("task")["id"], ada.add("gate")["id"]
    wait(store, [task] * 301, [*copies(store, ada.add("done", status="completed"), 300), gate])
    with pytest.warns(RuntimeWarning, match="all=True"):
        shown = ada.show(task)
    assert shown["depends_on"][0]["id"] == gate
    assert len({other["id"] for other in shown["depends_on"]}) == 200
    assert shown["warnings"] == ['"depends_on" has only 200 of 301 tasks. Use --all for every one.']


def test_hidden_tasks_take_no_place_in_a_list_or_its_count(store, ada, bob):
    shared = ada.add("shared", scope="fleet")["id"]
    wait(store, copies(store, bob.add("his"), 250), [shared] * 250)
    mine = ada.add("hers", depends_on=[shared])["id"]
    shown = ada.show(shared)
    assert ([other["id"] for other in shown["blocks"]], shown["blocks_total"]) == ([mine], 1)


def test_a_hidden_storys_prerequisites_stay_hidden_from_a_slices_assignee(ada, bob):
    story = ada.add("story", kind="story", depends_on=[ada.add("secret")["id"]])["id"]
    piece = ada.add("slice", parent_id=story, assignee="bob")["id"]
    shown = bob.show(piece)
    assert (shown["depends_on_total"], shown["blocked_by"]) == (0, ["its story is blocked"])
    assert bob.list()["items"][0]["blockers"] == []


def test_a_story_lists_its_oldest_slices_whatever_their_status(store, ada):
    story = ada.add("story", kind="story")["id"]
    slices = copies(store, ada.add("slice", parent_id=story), 205)
    ada.done(slices[1]), ada.start(slices[2]), ada.cancel(slices[3]), ada.done(slices[-1])
    ada.call("task_archive_old", {"id": slices[1]})
    shown = ada.show(story)
    assert [task["id"] for task in shown["children"]] == slices[:200]
    assert [task["id"] for task in shown["would_cancel"]] == [slices[0], slices[2], *slices[4:22]]
    assert (shown["slices"]["total"], shown["would_cancel_total"]) == (205, 202)
