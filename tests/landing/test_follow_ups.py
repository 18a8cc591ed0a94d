"""What an agent adds during a checked run waits for the owner, who may also stop a run and steer it."""

import json

import pytest

from taskdb import Conflict, Forbidden
from taskdb.exchange import export_text, import_tasks
from tests.support.landing import CANDIDATE, SESSION, Checker
from tests.support.queue import finish, history, typed
from tests.support.store import contents, wait_until


@pytest.fixture
def agent(store):
    return store.client("ada", session=SESSION)


def the_task(client, title):
    return client.show(client.search(title)["items"][0]["id"])


@pytest.mark.parametrize("follow_ups", [False, True])
@pytest.mark.parametrize("route", ["add", "continue", "import", "restore"])
def test_every_route_links_and_holds_a_follow_up(ada, agent, tmp_path, route, follow_ups):
    finish(ada, earlier := typed(ada))
    ada.add("the run")
    run = Checker(ada, follow_ups=follow_ups)
    (path := tmp_path / "tasks.csv").write_text("title\nidea\n")
    {
        "add": lambda: agent.add("idea"),
        "continue": lambda: agent.continue_task(earlier, "idea"),
        "import": lambda: import_tasks(agent, path),
        "restore": lambda: agent.restore([{"content": "idea", "status": "pending"}]),
    }[route]()
    idea = the_task(ada, "idea")
    assert [(link["type"], link["id"]) for link in idea["links"]] == [("discovered-from", run.id)]
    assert (idea["held"], contents(ada.ready())) == (not follow_ups, ["idea"] * follow_ups)


def test_nobody_takes_a_held_task_until_it_is_let_go(cli, ada, agent, owner):
    ada.add("the run")
    run = Checker(ada)
    idea = agent.add("idea")["id"]
    assert "[held] idea" in cli("list").out
    assert ada.claim() is None
    for take in (agent.start, ada.start, ada.claim, owner.start):
        with pytest.raises(Conflict, match="is held"):
            take(idea)
    for task in (idea, run.id):
        with pytest.raises(Forbidden, match="checked run"):
            agent.retry(task)
    assert (owner.retry(idea)["held"], ada.claim()["id"]) == (False, idea)


def test_a_list_that_says_in_progress_starts_no_follow_up(ada, agent, tmp_path):
    ada.add("the run")
    Checker(ada)
    (path := tmp_path / "tasks.csv").write_text("title,status\nimported,doing\n")
    import_tasks(agent, path)
    agent.restore([{"content": "restored", "status": "in_progress"}])
    for task in (the_task(ada, "imported"), the_task(ada, "restored")):
        assert (task["status"], task["held"]) == ("pending", True)


def test_an_agent_that_has_failed_its_task_is_still_in_its_run(ada, agent):
    task = ada.add("the run")["id"]
    Checker(ada)
    agent.fail(task, "too hard")
    assert agent.add("idea")["held"]
    with pytest.raises(Forbidden):
        agent.retry(task)


def test_a_held_slice_does_not_hold_up_its_story(ada, agent):
    story = ada.add("story", kind="story")["id"]
    ada.add("the run", parent_id=story)
    run = Checker(ada)
    idea = agent.add("idea", parent_id=story)["id"]
    run.work(), run.record(candidate=CANDIDATE), run.settle()
    assert ada.show(story)["status"] == "completed"
    ada.retry(idea)
    assert (ada.show(story)["status"], contents(ada.ready())) == ("in_progress", ["idea"])


def test_letting_a_story_go_frees_its_slices(ada, agent):
    ada.add("the run")
    Checker(ada)
    story = agent.add("story", kind="story")["id"]
    one, _ = (agent.add(title, parent_id=story)["id"] for title in ("one", "two"))
    assert [(task["changed"], task["blocked"]) for task in ada.retry_many([story, one])["items"]] == [(True, False)] * 2
    assert contents(ada.ready()) == ["one", "two"]


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_a_copy_of_a_held_task_is_held(ada, agent, bob, tmp_path, file_format):
    ada.add("the run")
    Checker(ada)
    agent.add("idea")
    (path := tmp_path / f"tasks.{file_format}").write_text("".join(export_text(ada, file_format)), newline="")
    import_tasks(bob, path)
    bob.restore([{"content": "saved", "held": True}])
    assert {task["content"] for task in bob.list()["items"] if task["held"]} == {"idea", "saved"}
    assert bob.ready()["total"] == 0


def test_a_night_does_not_feed_itself(night, ada):
    night.add("touch a; task-db add 'More to do'")
    assert night.work() == {"completed": 1}
    assert the_task(ada, "More to do")["held"]


@pytest.mark.parametrize("concurrency", ["1", "2"])
def test_a_retry_stops_the_agent_before_it_runs_again_with_the_note(night, ada, concurrency):
    pid = night.folder / "pid"
    task = night.add(
        f"if [ $TASKS_ATTEMPT = 1 ]; then touch begun; echo $$ > {pid}; exec sleep 60; fi\n"
        f"kill -0 $(cat {pid}) && touch overlapped; touch steered"
    )
    with night.start("--tries", "1", "--concurrency", concurrency) as worker:
        wait_until(pid.exists)
        ada.retry(task, "Go left")
        assert json.loads(worker.communicate(timeout=50)[0])["completed"] == 1
    assert (history(ada, task), night.files()) == (("completed", ["retried", "completed"]), {"begun", "steered"})
    assert "Go left" in night.prompt(task, 2)
