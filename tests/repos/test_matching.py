"""The store's side: how a repository is passed, stored and matched."""

import pytest

from taskdb import Conflict, Invalid
from tests.support.store import contents


@pytest.fixture
def namesakes(ada):
    repos = {"acme": "acme/api", "zenith": "zenith/api", "named": "api", "web": "acme/web", "anywhere": None}
    return {title: ada.add(title, default_repo=repo)["id"] for title, repo in repos.items()}


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("api", ("api", None)),
        ("Acme/API", ("API", "acme/api")),
        ("acme/api.git/", ("api", "acme/api")),
        ("group/sub/api|me/fork", ("api", "group/sub/api")),
        ("/api", ("api", "api")),
        ("org/My%20Repo", ("My-Repo", "org/my%20repo")),
        ("site|.bare", ("site", None)),
    ],
)
def test_a_task_keeps_the_short_name_beside_the_path(ada, given, stored):
    task = ada.add("task", repo=given)
    assert (task["repo"], task["repo_path"]) == stored
    assert contents(ada.ready(repo=given)) == ["task"]
    assert not ada.update(task["id"], repo=task["repo"])["changed"]


@pytest.mark.parametrize("given", ["my repo", "a//b", "../api", "./api", "/", "a|", "a/b c", "https://u:s3cret@h/a"])
def test_what_is_no_name_or_path_is_refused_without_repeating_a_password(ada, given):
    with pytest.raises(Invalid) as refusal:
        ada.add("task", repo=given)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("here", "expected"),
    [
        ("acme/api", ["acme", "named"]),
        ("ACME/Api", ["acme", "named"]),
        ("api", ["acme", "zenith", "named"]),
        ("other/api", ["named"]),
        ("/api", ["named"]),
        ("acme/web|api", ["named", "web"]),
        ("acme/web|zenith/api", ["zenith", "named", "web"]),
    ],
)
def test_paths_match_paths_and_a_name_matches_by_name(ada, namesakes, here, expected):
    assert contents(ada.list(repo=here)) == contents(ada.board(repo=here)["columns"][0]) == expected
    takeable = [*expected, "anywhere"]
    assert contents(ada.ready(repo=here)) == contents(ada.brief(here)["ready"]) == takeable
    assert contents(ada.call("task_claim_many", {"repo": here})) == takeable
    brief = ada.brief(here)
    assert (brief["in_progress"]["total"], brief["in_progress_elsewhere"]) == (len(takeable), 0)


@pytest.mark.parametrize("takers", [{}, {"allowed_profiles": ["ada", "bob"]}, {"scope": "fleet"}, {"team": "web"}])
def test_a_claim_passes_over_a_namesakes_task_whoever_it_is_for(ada, admin, takers):
    admin.call("team_add", {"name": "web", "members": ["ada"]})
    task = ada.add("task", repo="zenith/api", **takers)["id"]
    assert ada.claim(repo="acme/api") is None
    with pytest.raises(Conflict, match="filters"):
        ada.claim(task, repo="acme/api")
    assert ada.claim(repo="zenith/api")["id"] == task


def test_slices_and_continuations_keep_the_path(ada):
    story = ada.add("story", kind="story", repo="acme/api")["id"]
    assert ada.add("slice", parent_id=story, default_repo="zenith/api")["repo_path"] == "acme/api"
    task = ada.add("first", repo="acme/api", type="freeform", input={"brief": "b"})["id"]
    ada.claim(task, start=True)
    ada.submit(task, summary="s")
    assert ada.continue_task(task)["repo_path"] == "acme/api"


def test_a_move_to_a_namesake_is_an_edit_with_an_event(ada):
    task = ada.add("task", repo="acme/api")["id"]
    ada.update(task, repo="zenith/api")
    assert ada.show(task)["events"][-1]["changes"] == {"repo_path": {"old": "acme/api", "new": "zenith/api"}}
    assert contents(ada.ready(repo="acme/api")) == []
    assert ada.update(task, repo="")["repo_path"] is None


def test_the_fleet_reads_no_path_and_still_tells_namesakes_apart(ada, bob):
    added = ada.add("added", scope="fleet", default_repo="home/ada/client/api")["id"]
    moved = ada.update(ada.add("moved", repo="home/ada/client/api")["id"], scope="fleet")["id"]
    assert "client" not in str([bob.show(added), bob.show(moved)])
    assert contents(bob.ready(repo="home/ada/client/api")) == ["added", "moved"]
    assert contents(bob.ready(repo="zenith/api")) == []


def test_a_namesakes_open_tasks_are_counted_for_their_taker_alone(store, ada, bob, namesakes):
    ada.claim(ada.add("held", repo="zenith/api")["id"])
    ada.done(ada.add("done", repo="zenith/api")["id"])
    bob.add("private", repo="zenith/api")
    role = store.value("SELECT role_name FROM tasks_internal.profiles WHERE name = 'ada'")
    store.sql(
        "CREATE FUNCTION tasks.counted(args jsonb) RETURNS jsonb LANGUAGE sql SECURITY DEFINER "
        "AS $$ SELECT to_jsonb(tasks_internal.count_namesake_tasks(args ->> 'repo')) $$;"
        f'GRANT EXECUTE ON FUNCTION tasks.counted TO "{role}"'
    )
    counts = [ada.call("counted", {"repo": here}) for here in ("acme/api", "zenith/api", "api", "acme/web", None)]
    assert counts == [2, 1, 0, 0, 0]
