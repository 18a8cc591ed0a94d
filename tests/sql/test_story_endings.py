"""A story ends with its last slice, and a cancel says what it did."""

import pytest

from taskdb import Conflict
from tests.support.store import task_in


@pytest.fixture
def story(ada):
    return ada.add("story", kind="story")["id"]


def state(client, story):
    shown = client.show(story)
    return shown["status"], shown["attention"]


def ids(references):
    return [other["id"] for other in references]


@pytest.mark.parametrize(
    ("endings", "expected"),
    [
        (["completed", "completed"], ("completed", None)),
        (["completed", "cancelled"], ("completed", None)),
        (["cancelled", "cancelled"], ("cancelled", None)),
        (["failed", "completed"], ("in_progress", "failed")),
    ],
)
def test_the_last_slice_decides_the_story_and_what_follows_it(ada, story, endings, expected):
    slices = [task_in(ada, "in_progress", parent_id=story) for _ in endings]
    following = ada.add("next", kind="story", depends_on=[story])["id"]
    waiting = ada.add("waiting", parent_id=following)["id"]
    first, last = (ada.update(task, status=status) for task, status in zip(slices, endings, strict=True))
    assert "story" not in first
    assert (last["story"]["status"], last["story"]["attention"]) == state(ada, story) == expected
    assert last["unblocked"] == ([following, waiting] if expected[0] == "completed" else [])


def test_a_retried_slice_completes_the_story(ada, story):
    ada.retry(task := task_in(ada, "failed", parent_id=story))
    assert state(ada, story) == ("in_progress", None)
    ada.claim(task)
    assert ada.submit(task)["story"]["status"] == "completed"


@pytest.mark.parametrize("result", [{}, {"summary": "done"}])
def test_a_batch_completes_stories_that_its_worker_cant_see(ada, bob, story, result):
    stories = [story, ada.add("other", kind="story")["id"]]
    for parent in stories * 2:
        ada.add("slice", parent_id=parent, assignee="bob")
    bob.call("task_submit_many", {"items": [{"id": c["id"], "attempt": 1, **result} for c in bob.claim_many(4)]})
    assert [state(ada, parent) for parent in stories] == [("completed", None)] * 2


def test_two_last_slices_that_finish_at_once_complete_the_story(store, ada, bob, story):
    one, two = (ada.add("slice", parent_id=story, assignee="bob")["id"] for _ in range(2))
    bob.claim_many(2)
    late = store.race(lambda first: first.submit(one), lambda second: second.submit(two), names=("bob", "bob"))
    assert "story" not in late.result()
    assert state(ada, story) == ("completed", None)


def test_slices_can_be_added_one_at_a_time_until_the_story_is_declared_done(ada, story):
    following = ada.add("next", depends_on=[story])["id"]
    for _ in range(2):
        task = ada.add("slice", parent_id=story)["id"]
        assert ada.show(following)["blocked"]
        assert ada.done(task)["unblocked"] == [following]
        ada.save_end()
    done = ada.done(story, reason="shipped")
    assert (done["status"], done["changed"], done["warnings"]) == ("completed", True, [])
    assert not ada.done(story)["changed"]
    with pytest.raises(Conflict, match="Reopen it first"):
        ada.add("late", parent_id=story)


@pytest.mark.parametrize("status", ["cancelled", "failed", "paused", "pending", "in_progress"])
def test_a_story_that_ended_by_itself_takes_any_status_that_an_open_one_does(ada, story, status):
    task_in(ada, "completed", parent_id=story)
    assert ada.update(story, status=status)["status"] == status


def test_a_reopened_story_stays_open_and_is_findable(ada, story):
    task_in(ada, "completed", parent_id=story)
    ada.start(story, reason="reopen")
    assert [(found["id"], found["attention"]) for found in ada.ready()["stories"]] == [(story, "finished")]


def test_moving_out_the_last_open_slice_completes_the_story_and_moving_it_back_reopens_it(ada, story):
    task = ada.add("slice", parent_id=story)["id"]
    task_in(ada, "completed", parent_id=story)
    ada.update(task, parent_id=None)
    assert state(ada, story) == ("completed", None)
    ada.update(task, parent_id=story)
    assert state(ada, story) == ("in_progress", None)


def test_ready_names_the_empty_stories_that_the_caller_sees_and_that_dont_wait(ada, bob, story):
    ada.add("later", kind="story", depends_on=[story])
    ada.add("elsewhere", kind="story", repo="other")
    ready = ada.ready(repo="here")
    assert (ready["items"], ids(ready["stories"]), ready["stories_total"]) == ([], [story], 1)
    assert "stories" not in bob.ready()


def test_cancelling_a_story_with_its_slice_never_completes_it_on_the_way(ada, story):
    task = ada.add("slice", parent_id=story)["id"]
    task_in(ada, "completed", parent_id=story)
    ada.update_many([story, task], status="cancelled")
    assert [event["to_status"] for event in ada.show(story)["events"]] == ["pending", "in_progress", "cancelled"]


def test_a_cancel_names_what_went_with_it_and_what_is_unblocked_or_stuck(ada, story):
    slices = [ada.add("slice", parent_id=story)["id"] for _ in range(22)]
    other = ada.add("other")["id"]
    stuck = [
        ada.add("after the story", depends_on=[story])["id"],
        ada.add("after a slice", claim_condition={"task": slices[0], "status": "completed"})["id"],
    ]
    ada.add("either", claim_condition={"any": [{"task": task, "status": "completed"} for task in (story, other)]})
    freed = ada.add("fallback", claim_condition={"task": slices[1], "status": "cancelled"})["id"]
    assert ada.show(story)["would_cancel_total"] == 22
    result = ada.cancel(story)
    assert (ids(result["also_cancelled"]), result["also_cancelled_total"]) == (slices[:20], 22)
    assert (ids(result["stuck"]), result["stuck_total"], result["unblocked"]) == (stuck, 2, [freed])


def test_a_cancel_neither_names_nor_counts_anothers_private_tasks(ada, bob, owner):
    orders = []
    for _ in range(2):
        order = ada.add("order", assignee="bob", review=True)["id"]
        bob.claim(order, start=True)
        part = bob.add("private part", review=True, assignee="owner", delegated_from=order)["id"]
        orders.append((order, part, bob.add("private", depends_on=[order])["id"]))
    assert ada.show(orders[0][0])["would_cancel_total"] == 0
    hidden = ada.cancel(orders[0][0])
    assert [hidden[key] for key in ("also_cancelled", "also_cancelled_total", "stuck", "stuck_total")] == [[], 0, [], 0]
    order, part, waiting = orders[1]
    seen = owner.cancel(order)
    assert (ids(seen["also_cancelled"]), ids(seen["stuck"])) == ([part], [waiting])


def test_the_command_line_tells_all_of_it(cli, ada):
    story = ada.add("Reset", kind="story", priority="high", acceptance=["A link arrives"])["id"]
    assert "[needs slices]" in cli("ready").out
    task = ada.add("Mail", parent_id=story)["id"]
    assert "(high)" in cli("ready").out
    assert "high, from its story" in cli("show", task).out
    assert "its own acceptance list.\n  - A link arrives" in cli("done", task).out
    more, after = ada.add("More", parent_id=story)["id"], ada.add("After", depends_on=[story])["id"]
    said = f"Also cancelled (1):\n  {more[:8]}  More\nStuck behind a cancelled task (1):\n  {after[:8]}  After"
    assert said in cli("cancel", story).out
