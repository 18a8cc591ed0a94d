"""A recurring task under a worker that checks."""

import pytest


@pytest.mark.parametrize("land", ["night", None])
def test_a_turn_with_no_change_completes_and_the_worker_does_not_wait_for_the_next(night, ada, land):
    task = night.add("echo Nothing to update", every="week")
    behind = night.add("touch after", depends_on=[task])
    assert night.work(land=land) == {"completed": 2}
    shown = ada.show(task)
    assert (shown["questions"], shown["landed"], ada.show(behind)["status"]) == ([], None, "completed")
    assert "no change to check" in night.cli("show", task).out
    assert night.leftovers() == (0, 0 if land else 1)


def test_the_turn_after_a_landed_one_is_not_held_and_lands_in_its_time(night, ada, store):
    first = night.add("touch one", every="week")
    night.work()
    turn = ada.show(ada.show(first)["next_turn"]["id"])
    assert (turn["held"], turn["checked"], turn["links"]) == (False, False, [])
    night.script(turn["id"], "touch two")
    store.move_clock("8 days")
    assert (night.work(), night.landed()) == ({"completed": 1}, [first, turn["id"]])


def test_an_agent_cannot_feed_the_night_with_a_series(night, ada):
    script = "task-db update $TASKS_TASK_ID --every 1min || touch refused; task-db add More --every 1min --status done"
    task = night.add(script)
    night.work()
    (turn,) = ada.list(status="pending")["items"]
    assert (night.files(), ada.show(task)["next_turn"], turn["held"]) == ({"refused"}, None, True)
