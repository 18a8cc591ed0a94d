"""What a newcomer types first."""

import json
import subprocess

import pytest

from taskdb import Admin, Client, Conflict, Invalid, NotFound
from tests.support.commands import TASK_DB


def test_a_type_that_needs_more_than_a_title_says_what(ada):
    with pytest.raises(Invalid, match="packId"):
        ada.add("Title", type="render_pack")


def test_a_task_is_added_in_a_status_or_told_what_to_do(store, cli, ada):
    paused = cli("add", "Later", "--status", "paused", "--json").json
    assert (paused["status"], paused["attempt"], ada.claim()) == ("paused", None, None)
    assert ada.start(paused["id"])["status"] == "in_progress"
    before = store.snapshot()
    for fields, advice in [
        ({"status": "failed"}, "task-db fail"),
        ({"status": "review"}, "--review"),
        ({"status": "expired"}, "--claim-within"),
        ({"status": "paused", "type": "freeform"}, "--not-before"),
        ({"status": "in_progress", "not_before": "2h"}, "once it is ready"),
    ]:
        with pytest.raises(Conflict, match=advice):
            ada.add("task", **fields)
    assert store.snapshot() == before


def test_other_trackers_words_lead_to_ours(cli, ada):
    for word, ours in {"pause": "--status paused", "delete": "'cancel'", "Close": "'done'"}.items():
        assert ours in cli(word, "3f2a").err
    assert cli("update", ada.add("old")["id"], "--title", "new", "--json").json["items"][0]["content"] == "new"


def test_the_callers_time_zone_goes_with_an_interval_of_days(cli, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    added = subprocess.run([TASK_DB, "add", "task", "--every", "daily", "--json"], capture_output=True, check=True)
    assert json.loads(added.stdout)["every"] == "1 day in Asia/Tokyo"


def test_removing_an_agent_lists_what_it_leaves_and_reassigning_hands_it_over(empty, cli, monkeypatch):
    admin = empty.enter_context(Admin(dsn=empty.admin_dsn))
    admin.apply_schema()
    ada, bob, cy = (Client.through(admin, admin.add_agent(name)) for name in ("ada", "bob", "cy"))
    admin.add_team("web", ["ada", "bob"]), admin.add_team("solo", ["bob"])
    ada.add("assigned", assignee="bob"), ada.add("shared", allowed_profiles=["bob", "cy"]), bob.add("private")
    ada.add("of the team", team="web", assignee="bob"), bob.add("stranded", team="solo"), ada.add("unrelated")
    bob.add("finished", status="done"), bob.add("for ada", assignee="ada")
    for title, fields in [("claimed", {"assignee": "bob"}), ("pooled", {"team": "web"})]:
        bob.claim(ada.add(title, type="freeform", **fields)["id"], start=True)
    ada.add("order", review=True, assignee="bob"), bob.add("posted", review=True, assignee="ada")
    ada.add("judged by cy", assignee="bob", reviewer="cy")
    with pytest.raises(NotFound, match="nobody"):
        admin.remove_agent("bob", reassign="nobody")

    removed = admin.remove_agent("bob")
    assert {task["content"]: task["tie"] for task in removed["tasks"]} == {
        **dict.fromkeys(["assigned", "of the team", "claimed", "order", "judged by cy"], "assigned"),
        "shared": "allowed",
        "private": "private",
        "pooled": "held",
        "posted": "reviews",
    }
    assert {task["status"] for task in removed["tasks"]} == {"pending"}
    assert ["team solo" in warning for warning in removed["warnings"]] == [True]

    handed = admin.remove_agent("bob", reassign="cy")["tasks"]
    left = {task["content"]: task["obstacle"] for task in handed if not task["reassigned"]}
    assert left.keys() == {"of the team", "posted", "judged by cy"}
    assert "not in the team web" in left["of the team"]
    taken = iter(cy.claim, None)
    assert {claim["content"] for claim in taken} == {"assigned", "shared", "private", "claimed", "order"}

    monkeypatch.setenv("TASKS_DSN", empty.admin_dsn)
    task = ada.add("one more", assignee="cy")["id"][:8]
    said = cli("agent", "remove", "cy").out
    assert f"{task}  pending  one more  (assigned to it)" in said
    assert "agent remove cy --reassign AGENT" in said
    assert "Reassigned to ada:" in cli("agent", "remove", "cy", "--reassign", "ada").out
    assert ada.show(task)["assignee"] == "ada"
