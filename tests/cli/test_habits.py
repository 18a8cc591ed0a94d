"""What users of hermes-cortex type."""

import subprocess
import time
from uuid import uuid4

import pytest

from tests.support.store import contents, task_in


def titles(outcome):
    return {task["content"] for task in outcome.json["items"]}


def test_agent_finds_who_added_it(cli, ada, bob):
    ada.add("mine"), bob.add("from bob", assignee="ada")
    assert titles(cli("list", "--agent", "bob", "--json")) == {"from bob"}


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_due_before_a_day_means_before_the_callers_midnight(cli, monkeypatch, request, zone):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        for due in ("2127-01-30", "2127-01-30 23:30", "2127-01-31", "2127-01-31 00:30"):
            cli("add", due, "--due", due)
        cli("add", "never")
        assert titles(cli("list", "--due-before", "2127-01-31", "--json")) == {"2127-01-30", "2127-01-30 23:30"}
        assert "2127-01-31" not in titles(cli("list", "--due-before", "2127-01-31 09:00", "--json"))


def test_all_is_every_repository_even_from_inside_one(cli, ada, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "--quiet", tmp_path / "ALL"], check=True)
    monkeypatch.chdir(tmp_path / "ALL")
    cli("add", "here"), ada.add("there", repo="api", priority=3)
    assert titles(cli("ready", "--json")) == titles(cli("list", "--repo", "all", "--json")) == {"here"}
    for command in ("list", "ready"):
        assert titles(cli(command, "--repo", "ALL", "--json")) == {"here", "there"}
    assert "there" in cli("brief", "--repo", "ALL").out
    assert "keep to one repository" in cli("worker", "--repo", "ALL", "--land", "night").err
    assert cli("claim", "--repo", "ALL", "--json").json["content"] == "there"


def test_restore_puts_blocked_and_waiting_rows_aside_and_flattens_stories_of_stories(ada):
    top, middle = str(uuid4()), str(uuid4())
    rows = [
        {"id": top, "content": "top", "kind": "story", "status": "pending"},
        {"id": middle, "content": "middle", "kind": "story", "parent_id": top, "status": "waiting"},
        {"id": str(uuid4()), "content": "leaf", "kind": "slice", "parent_id": middle, "status": "pending"},
        {"id": str(uuid4()), "content": "stuck", "status": "Blocked"},
    ]
    ids = [item["id"] for item in ada.restore(rows)["items"]]
    assert (contents(ada.ready()), set(contents(ada.list(status="paused")))) == (["leaf"], {"middle", "stuck"})
    assert set(contents(ada.list(parent_id=ids[0]))) == {"middle", "leaf"}
    assert ada.restore(rows)["unchanged"] == 4
    assert [note["text"][:14] for note in ada.show(ids[3])["notes"]] == ["It was blocked"]


@pytest.mark.parametrize(
    ("typed", "ours"), [("unclaim", "release"), ("report", "submit"), ("verify", "verdict"), ("summary", "show")]
)
def test_their_other_commands_name_ours(task_db, typed, ours):
    outcome = task_db(typed, "3f2a", "--reason", "x")
    assert (outcome.status, f"Did you mean '{ours} ID" in outcome.err) == (2, True)


def test_blocked_as_a_status_says_what_to_do_instead(cli):
    assert "list --blocked" in cli("list", "--status", "blocked").err


def test_a_command_from_the_bus_is_in_progress_and_leaves_the_task_in_hand_alone(ada):
    task_in(ada, "in_progress", "my own")
    subjects = ("EXEC", "UPDATE_REQUEST", "PROPOSAL")
    messages = [{"subject": subject, "correlation_id": subject} for subject in subjects]
    ids = [item["id"] for item in ada.receive(messages)]
    assert [ada.show(task)["status"] for task in ids] == ["in_progress", "in_progress", "pending"]
    assert ada.brief()["in_hand"]["content"] == "my own"
    ada.update(ids[0], status="paused")
    ada.receive(messages)
    assert ada.show(ids[0])["status"] == "paused"
