"""Teams, and what the queue's tables show to whom."""

import psycopg
import pytest

from taskdb import Admin, Conflict, Forbidden, Invalid, NotFound
from tests.support.queue import history, typed

TABLES = ("task_specs", "task_attempts", "task_messages", "task_artifacts", "task_checkpoints")


def test_members_share_a_teams_tasks_and_outsiders_see_nothing(store, ada, bob, crew):
    task = typed(ada, "launch", scope="team")
    assert bob.update(task, priority=2)["team"] == crew
    bob.claim(start=True)
    bob.add_messages(task, [{"text": "m"}]), bob.upload_artifact(task, b"a"), bob.save_checkpoint(task, b"c")

    cy, raw = store.client("cy"), store.connect("cy")
    for read in (cy.show, cy.claim, cy.attempts, cy.messages, cy.artifacts, cy.checkpoint, cy.schema_of, cy.heartbeat):
        with pytest.raises(NotFound, match="no task has"):
            read(task)
    assert cy.list()["total"] == cy.search("launch")["total"] == cy.events()["total"] == 0
    for table in TABLES:
        counts = [c.execute(f"SELECT count(*) FROM tasks.{table}").fetchone()[0] for c in (raw, store.connect("ada"))]
        assert counts == [0, 1]
    for table in (*TABLES, "task_types"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            store.connect("bob").execute(f"DELETE FROM tasks.{table}")
    for team in (crew, "no-such-team"):
        with pytest.raises(Forbidden, match="not in a team"):
            cy.add("intruder", team=team)
    assert store.client("owner").list(team=crew, type="freeform")["total"] == 1


def test_naming_a_taker_narrows_a_team_task_and_lets_no_outsider_in(store, ada, bob, crew):
    task = ada.add("restricted", team=crew, allowed_profiles=["bob", "cy"])
    assert "cy is not in the team" in task["warnings"][0]
    assert ada.claim() is store.client("cy").claim() is None
    assert store.client("cy").ready()["total"] == 0
    assert bob.claim(repo="site")["id"] == task["id"]


def test_a_member_who_leaves_gives_back_what_it_holds(store, ada, bob, admin, crew):
    task = ada.add("shared", team=crew)["id"]
    bob.claim()
    with pytest.raises(Forbidden):
        store.enter_context(Admin(dsn=store.dsn("ada"))).remove_team(crew, ["bob"])
    with pytest.raises(Conflict, match="still has tasks"):
        admin.remove_team(crew)
    assert admin.remove_team(crew, ["bob"])["released"] == 1
    assert history(ada, task) == ("pending", ["released"])
    assert bob.list()["total"] == bob.call("team_list")["total"] == 0
    held = [{"id": task, "attempt": 1}]
    assert bob.heartbeat_many(held)[0]["attempt_status"] is None
    assert bob.call("task_submit_many", {"items": held})["items"][0]["error"]["code"] == "not_found"
    assert store.connect("bob").execute("SELECT FROM tasks.task_attempts").rowcount == 0
    assert ada.update(task, scope="personal")["team"] is None
    admin.remove_team(crew)
    assert admin.teams()["items"] == []


def test_a_slice_shares_its_storys_team(ada, admin, crew):
    admin.add_team("other", ["ada"])
    with pytest.raises(Invalid, match="crew, other"):
        ada.add("which?", scope="team")
    story = ada.add("story", kind="story", team=crew)["id"]
    assert ada.add("slice", parent_id=story)["team"] == crew
    with pytest.raises(Invalid, match="same scope"):
        ada.add("slice", parent_id=story, team="other")
    with pytest.raises(Conflict):
        ada.update(story, team="other")


def test_the_fleet_gate_refuses_input_and_results_and_redacts_streams(store, ada, bob):
    path = "see /home/ada/notes.txt"
    with pytest.raises(Invalid, match="input"):
        ada.add("title", type="freeform", input={"brief": "b", "more": [{path: 1}]}, scope="fleet")
    task = typed(ada, scope="fleet")
    bob.claim(start=True)
    for leak in (lambda: bob.submit(task, summary=path), lambda: bob.upload_artifact(task, b"", title=path)):
        with pytest.raises(Invalid, match="file path"):
            leak()
    bob.add_messages(task, [{"text": path}]), bob.heartbeat(task, message=path), bob.fail(task, path)
    assert "/home/ada" not in str(store.snapshot())

    private = ada.add("private")["id"]
    ada.claim(private), ada.submit(private, {"log": path})
    with pytest.raises(Invalid, match="history"):
        ada.update(private, scope="fleet")
