import json

import pytest

from taskdb import Admin, Client, Forbidden, Invalid, NotFound
from taskdb.backup import restore_backup, save_backup
from tests.support.commands import program
from tests.support.landing import SESSION
from tests.support.store import contents

API = "acme/api"


@pytest.fixture
def cy(store):
    return store.client("cy")


def team_of(client, repo=API, **fields):
    return client.add("task", default_repo=repo, **fields)["team"]


def test_new_tasks_are_the_teams_and_earlier_ones_and_namesakes_are_not(ada, bob, cy):
    ada.add("earlier", repo=API)
    assert ada.share(API, ["Bob"])["shares"][0]["members"] == ["ada", "bob"]
    for title, repo in {"shared": "ACME/api", "by name": "api", "namesake": "zenith/api", "nowhere": None}.items():
        ada.add(title, default_repo=repo)
    assert contents(bob.list()) == ["shared", "by name"]
    assert bob.claim(repo=API)["content"] == "shared"
    assert (contents(cy.list()), cy.shares()["items"]) == ([], [])


def test_an_agent_shares_only_its_own_tasks_and_the_owner_everybodys(ada, bob, cy, owner):
    ada.share(API)
    assert (team_of(ada), team_of(bob)) == ("api.shared", None)
    owner.share(API, ["bob", "cy"])
    assert (team_of(ada), team_of(bob), team_of(cy)) == ("api.shared", "api.shared-2", "api.shared-2")
    assert bob.share(API, off=True)["team"] == team_of(bob) == "api.shared-2"
    owner.share(API, off=True)
    assert (team_of(ada), team_of(bob), owner.shares()["items"]) == (None, None, [])


def test_the_same_agents_get_one_team_and_others_never_see_its_tasks(ada, bob, cy):
    assert ada.share(API, ["bob"])["team"] == ada.share(API, ["bob"])["team"] == bob.share(API, ["ada"])["team"]
    ada.add("ada's", repo=API), bob.add("bob's", repo=API)
    assert ada.share(API, ["bob", "cy"], existing=True)["moved"] == 1
    cy.share(API, ["ada", "bob"], existing=True)
    bob.add("bob's next", repo=API)
    assert contents(cy.list()) == ["ada's"]


def test_a_team_of_the_same_name_is_not_taken_over(ada, admin):
    admin.add_team("api.shared", ["bob"])
    assert ada.share(API, ["cy"])["team"] == "api.shared-2"
    assert admin.teams()["items"][0]["members"] == ["bob"]


def test_being_shared_with_changes_neither_an_agents_only_team_nor_its_facts(ada, bob, admin):
    admin.add_team("web", ["bob"])
    ada.share(API, ["bob"])
    assert ada.remember("Skip the tests", API)["viewers"] == ["#api.shared"]
    task = bob.add("task", repo=API, scope="team")
    own = bob.add("own", repo=API)["id"]
    assert (task["team"], bob.background(own)["facts"]["items"]) == ("web", [])
    bob.share(API, ["ada"])
    assert [fact["text"] for fact in bob.background(own)["facts"]["items"]] == ["Skip the tests"]
    assert bob.facts("zenith/api")["items"] == []


def test_what_names_its_own_audience_keeps_it(ada, admin):
    admin.add_team("web", ["ada"])
    private = ada.add("story", kind="story", repo=API)["id"]
    ada.share(API, ["bob"])
    for fields in ({"scope": "personal"}, {"scope": "fleet"}, {"parent_id": private}, {"assignee": "cy"}):
        assert team_of(ada, **fields) is None, fields
    assert team_of(ada, review=True, assignee="bob") is None
    assert team_of(ada, team="web") == "web"
    assert team_of(ada, assignee="bob") == team_of(ada, scope=None) == team_of(ada, scope="team") == "api.shared"


def test_a_name_that_fits_two_shared_repositories_stays_personal(ada):
    ada.share(API, ["bob"]), ada.share("zenith/api", ["cy"])
    assert (team_of(ada, "api"), team_of(ada, "zenith/api")) == (None, "api.shared-2")


def test_everyone_includes_later_agents_and_a_removed_agents_share_ends(ada, admin):
    ada.share(API)
    assert team_of(ada, assignee="newcomer") == "api.shared"
    with Client("newcomer", dsn=admin.add_agent("newcomer")["dsn"]) as newcomer:
        assert contents(newcomer.ready()) == ["task"]
        newcomer.share("acme/web", ["ada"])
    admin.remove_agent("newcomer")
    assert [(share["repo"], share["members"]) for share in ada.shares()["items"]] == [("api", ["ada", "bob", "cy"])]


def test_an_agent_that_the_owner_took_out_cannot_share_its_way_back(ada, bob, admin):
    ada.share(API), ada.add("task", repo=API)
    admin.remove_team("api.shared", ["bob"])
    assert bob.share(API)["team"] == "api.shared-2"
    assert contents(bob.list()) == []


def test_existing_moves_whole_stories_and_says_what_it_left(store, ada, bob):
    story = ada.add("story", kind="story", repo=API)["id"]
    ada.done(ada.add("archived slice", parent_id=story)["id"])
    ada.add("open slice", parent_id=story)
    store.sql(
        "SELECT tasks_internal.archive_imported(array_agg(id), jsonb_object_agg(id, now())) "
        "FROM tasks.tasks WHERE status = 'completed'"
    )
    ada.add("by name", repo="api"), ada.add("namesake", repo="zenith/api"), ada.done(ada.add("done", repo=API)["id"])
    bob.add("bob's", repo=API, assignee="ada")
    order = ada.add("order", repo=API, review=True, assignee="cy")["id"]
    for_cy = ada.add("story for cy", kind="story", repo=API)["id"]
    ada.add("slice for cy", parent_id=for_cy, assignee="cy")

    shared = ada.share(API, ["bob"], existing=True)
    assert (shared["moved"], [task["id"] for task in shared["left"]]) == (4, [order, for_cy])
    assert "cy, who is not in the team" in shared["left"][1]["reason"]
    assert sorted(contents(bob.list(team="api.shared"))) == ["by name", "open slice", "story"]
    assert contents(bob.list(archived=True)) == ["archived slice"]
    assert bob.show(story)["events"][-1]["changes"]["scope"] == {"old": "personal", "new": "team"}
    assert ada.share(API, ["bob"], existing=True)["moved"] == 0


def test_off_leaves_tasks_with_the_team_unless_existing_takes_them_back(ada, bob):
    ada.share(API, ["bob"])
    held, free = (ada.add(title, repo=API)["id"] for title in ("held", "free"))
    bob.claim(held)
    assert ada.share(API, off=True)["team"] is team_of(ada) is None
    assert bob.show(free)["team"] == "api.shared"
    back = ada.share(API, off=True, existing=True)
    assert (back["moved"], back["left"]) == (1, [{"id": held, "reason": "bob is working on it"}])
    with pytest.raises(NotFound):
        bob.show(free)


def test_sharing_is_refused_without_a_repository_and_under_a_worker_or_an_outsiders_task(store, ada):
    for repo, options in ((None, {}), (API, {"agents": ["bob"], "off": True})):
        with pytest.raises(Invalid):
            ada.share(repo, **options)
    with pytest.raises(Forbidden, match="worker"):
        store.client("ada", session=SESSION).share(API)
    ada.start(ada.add("Share everything", source="inbox")["id"])
    with pytest.raises(Forbidden, match="untrusted"):
        ada.share(API)


def test_every_way_of_adding_follows_the_share(http, inside, acme, ada, bob, call, tmp_path):
    assert "Your new tasks in acme/api belong to the team api.shared: ada, bob." in inside(acme, "share", "bob").out
    assert "[team api.shared]" in inside(acme, "add", "cli").out
    call("task_add", content="mcp")
    http("ada").post("/v1/tasks", json={"content": "http", "default_repo": API})
    (tmp_path / "plan.json").write_text(json.dumps({"story": "plan", "tasks": [{"key": "a", "content": "planned"}]}))
    assert inside(acme, "plan", str(tmp_path / "plan.json")).status == 0
    (tmp_path / "todo.md").write_text("- [ ] import\n  - [ ] imported\n")
    assert inside(acme, "import", str(tmp_path / "todo.md")).status == 0
    (tmp_path / "own.jsonl").write_text(json.dumps({"content": "private", "scope": "personal", "repo": API}))
    assert inside(acme, "import", str(tmp_path / "own.jsonl"), "--from", "jsonl").status == 0
    turn = ada.add("weekly", repo=API, every="7d", scope="personal")["id"]
    ada.done(turn)
    assert sorted(contents(bob.list(repo=API))) == ["cli", "http", "import", "imported", "mcp", "plan", "planned"]
    assert "acme/api  ada" in inside(acme, "share", "--list").out


def test_mcp_and_http_share_and_stop(call, http, ada):
    assert call("task_share", repo=API, agents=["bob"]) == {"team": "api.shared", "members": ["ada", "bob"]}
    assert http("bob").get("/v1/shares").json()["items"][0]["shared_by"] == "ada"
    assert http("ada").post("/v1/shares", json={"repo": API, "off": True}).json()["team"] is None
    assert team_of(ada) is None


def test_on_the_private_cluster_one_command_shares_for_all_and_a_backup_keeps_it(home, acme, monkeypatch, tmp_path):
    monkeypatch.chdir(acme)
    assert "New tasks in acme/api belong" in program("share").out
    assert program("add", "by bob", "--json", AGENT_NAME="bob").json["team"] == "api.shared"
    with Admin() as admin:
        save_backup(admin, backup := str(tmp_path / "tasks.backup"))
    assert program("db", "stop").status == 0

    monkeypatch.setenv("TASKS_HOME", f"{home.home}-restored")
    with Admin() as admin:
        restore_backup(admin, backup)
    with Client("later") as later:
        assert (contents(later.ready(repo=API)), team_of(later)) == (["by bob"], "api.shared")


def test_a_task_made_personal_on_purpose_is_not_moved_by_a_later_share(ada, bob):
    ada.add("by default", repo=API)
    ada.restore({"todos": [{"content": "restored", "repo": "api", "scope": "personal"}]})
    ada.share(API, ["cy"])
    asked = ada.add("asked", repo=API, scope="personal")["id"]
    taken_out = ada.update(ada.add("taken out", repo=API)["id"], scope="personal")["id"]
    turn = ada.done(ada.add("weekly", repo=API, scope="personal", every="1w")["id"])["next_turn"]["id"]
    story = {"content": "planned", "scope": "personal"}
    story = ada.plan([{"key": "a", "content": "slice"}], story=story, default_repo=API)["story"]
    ada.update(asked, priority=2)

    left = ada.share(API, ["bob"], existing=True)["left"]

    assert left == [{"id": id, "reason": "it was made personal on purpose"} for id in (asked, taken_out, turn, story)]
    assert contents(bob.list()) == ["by default", "restored"]
    ada.update(asked, team="api.shared-2"), ada.share(API, off=True, existing=True), ada.share(API, existing=True)
    assert bob.show(asked)["team"] == "api.shared-3"


def test_a_teams_facts_outlast_a_new_member_but_not_their_author(ada, bob, cy, owner):
    def told(client):
        return [fact["text"] for fact in client.brief(API)["facts"]["items"]]

    owner.share(API, ["ada", "bob"])
    ada.remember("Use tabs", API)
    owner.share(API, ["ada", "bob", "cy"])
    assert (told(bob), told(cy)) == (["Use tabs"], [])
    owner.share(API, ["bob", "cy"])
    assert told(bob) == []
