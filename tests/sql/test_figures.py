"""Newest-first lists, blockers, and the counts by hour, agent and repository."""

import pytest

from taskdb.errors import Invalid
from tests.support.commands import program


def titles(items):
    return [task["content"] for task in items]


def finished(client, **filters):
    hours = client.activity(**filters)["items"]
    return sum(hour["completed"] for hour in hours), sum(hour["failed"] for hour in hours)


def test_recent_lists_come_newest_first_across_the_archive(ada, bob):
    ids = [ada.add(f"t{n}", priority=n % 4)["id"] for n in range(6)]
    ada.done(ids[3]), ada.done(ids[0]), ada.save_end(), ada.done(ids[1]), bob.add("hidden", status="completed")
    found, after = [], None
    for _ in range(3):
        page = ada.list(recent=True, limit=2, after=after)
        found, after = found + titles(page["items"]), page["next"]
    assert (found, after, page["total"]) == (["t1", "t0", "t3", "t5", "t4", "t2"], None, 6)
    columns = {column["name"]: column for column in ada.board(recent=True, limit=2)["columns"]}
    assert (titles(columns["done"]["items"]), columns["done"]["total"]) == (["t1", "t0"], 3)
    assert (titles(columns["todo"]["items"]), titles(columns["todo"]["newest"])) == (["t2", "t5"], ["t4"])
    with pytest.raises(Invalid, match="cursor"):
        ada.list(recent=True, after="pending.1")


def test_a_list_names_the_blockers_that_the_caller_sees(ada, bob):
    done, secret, watched = (ada.add(name)["id"] for name in ("done", "secret", "watched"))
    ada.add("waits", depends_on=[done, secret], assignee="bob")
    ada.add("watches", claim_condition={"task": watched, "statuses": ["completed"]})
    ada.done(done)
    assert [titles(task["blockers"]) for task in ada.list(blocked=True)["items"]] == [["secret"], ["watched"]]
    assert titles(bob.list(blocked=True)["items"][0]["blockers"]) == [None]


def test_throughput_counts_each_task_once_as_it_stands_and_follows_filters(store, ada, bob, tmp_path):
    twice, reopened = (ada.add(name, repo="api", status="completed")["id"] for name in ("twice", "reopened"))
    ada.update_many([twice, reopened], status="in_progress", reason="reopen"), ada.done(twice)
    ada.done(ada.add("slice", repo="site", parent_id=ada.add("story", kind="story")["id"])["id"])
    ada.save_end()
    assert (finished(ada), finished(ada, repo="API"), finished(bob)) == ((2, 0), (1, 0), (0, 0))
    saved = tmp_path / "tasks.jsonl"
    saved.write_text('{"content": "from elsewhere", "status": "completed"}\n')
    program("import", str(saved), AGENT_NAME="bob", TASKS_DSN=store.dsn("bob"))
    assert (bob.list(status="completed", recent=True)["total"], finished(bob)) == (1, (0, 0))


def test_the_workload_is_exact_and_shows_a_lease_that_ran_out(store, ada, bob):
    ada.plan([{"key": f"t{n}", "content": f"t{n}"} for n in range(520)], story="not counted")
    bob.claim(ada.add("dropped", assignee="bob", repo="api")["id"], lease=60)
    store.move_clock("2 minutes")
    lanes = {lane["agent"]: lane for lane in ada.workload()["items"]}
    assert [(column["name"], column["total"]) for column in lanes["ada"]["columns"]] == [("todo", 520)]
    assert [lapse["task"]["content"] for lapse in lanes["bob"]["lapsed"]] == ["dropped"]
    assert ada.workload(repo="site")["items"] == []
    assert [lane["agent"] for lane in bob.workload()["items"]] == ["bob"]


def test_repositories_are_listed_with_namesakes_apart(ada, bob):
    for repo in ("acme/api", "Acme/API", "zenith/api", "Site", "site"):
        ada.add("task", repo=repo)
    bob.add("hidden", repo="private")
    listed = [(each["filter"], each["tasks"]) for each in ada.repos()["items"]]
    assert listed == [("acme/api", 2), ("zenith/api", 1), ("Site", 2)]
